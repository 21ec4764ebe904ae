package snapshot

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func backendIn(t *testing.T, document string) *resolve.Backend {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	expect.NoError(t, err)
	obj, err := toolhive.Decode(data)
	expect.NoError(t, err)
	return &resolve.Backend{Namespace: "default", Name: obj.GetName(), Workload: obj.(toolhive.Workload), Place: toolhive.Place{Object: toolhive.RefTo(obj)}}
}

// specDigest returns the digest of an MCPServer with some fields, in which @@ stands for a value.
func specDigest(t *testing.T, fields, value string) string {
	t.Helper()
	document := "{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPServer, spec: {image: x, " + strings.ReplaceAll(fields, "@@", value) + "}}"
	return IdentityOfWorkload(backendIn(t, document).Workload).spec.sum
}

// places are the ways to give a setting NAME the value @@.
var places = []string{
	`env: [{name: NAME, value: "@@"}]`,
	`args: [--NAME, "@@"]`,
	`args: ["--NAME=@@"]`,
	`args: [-e, "NAME=@@"]`,
	`args: ["--set=NAME=@@"]`,
	`args: [sh, -c, "serve --NAME @@ --verbose"]`,
	`args: [sh, -c, "TOKEN=x NAME=@@ serve"]`,
	`args: [sh, -c, "serve --token x --NAME='@@'"]`,
	`args: ['{"token": "x", "NAME": "@@"}']`,
	`env: [{name: CONFIG, value: "password: x\nNAME: @@\n"}]`,
	`env: [{name: CONFIG, value: "[server]\nNAME = @@\n"}]`,
	`remoteUrl: "https://example.com/mcp?token=x&NAME=@@&b=c"`,
	`headerForward: {addPlaintextHeaders: {X-NAME: "@@"}}`,
	`podTemplateSpec: {spec: {containers: [{name: mcp, env: [{name: NAME, value: "@@"}]}]}}`,
	`podTemplateSpec: {spec: {containers: [{name: mcp, args: [--NAME, "@@"]}]}}`,
	`podTemplateSpec: {spec: {initContainers: [{name: init, command: [setup, "--NAME=@@"]}]}}`,
	`podTemplateSpec: {metadata: {annotations: {example.com/NAME: "@@"}}}`,
	`resourceOverrides: {proxyDeployment: {env: [{name: NAME, value: "@@"}]}}`,
	`fieldOfALaterRelease: {NAME: "@@"}`,
}

func TestASettingCountsWhereverItIs(t *testing.T) {
	for _, setting := range [][3]string{
		{"ENABLE_CODE_EXECUTION", "true", "false"}, {"ALLOW_SECRETS", "1", "0"}, {"private", "on", "off"},
		{"ALLOW_SECRETS", "read", "write"}, {"SECRET_ACCESS", "readonly", "readwrite"},
		{"TOOLSETS", "repos", "issues"}, {"AUTH_MODE", "reader", "admin"}, {"token-scopes", "read", "write"},
		{"CONNECTORS", "jira", "slack"}, {"KEYCLOAK_REALM", "a", "b"}, {"CODE_LANGUAGES", "go", "sh"}, {"designSystem", "a", "b"},
	} {
		for _, place := range places {
			fields := strings.ReplaceAll(place, "NAME", setting[0])
			if specDigest(t, fields, setting[1]) == specDigest(t, fields, setting[2]) {
				t.Errorf("a change goes unnoticed in %s", fields)
			}
		}
	}
	for _, fields := range []string{
		`secrets: [{name: "@@", key: token}]`, `secrets: [{name: a, key: "@@"}]`, `serviceAccount: "@@"`, `transport: "@@"`,
		`volumes: [{name: a, hostPath: "/@@", mountPath: /a}]`, `authzConfig: {inline: {policies: ["@@"]}}`, `args: [--no-auth, "/@@"]`,
		`args: [--token, x, "/@@"]`, `args: [--auth, "--@@"]`, `podTemplateSpec: {spec: {containers: [{name: mcp, image: "@@"}]}}`,
		`podTemplateSpec: {spec: {containers: [{name: mcp, envFrom: [{secretRef: {name: "@@"}}]}]}}`,
		`podTemplateSpec: {spec: {volumes: [{name: a, secret: {secretName: "@@"}}]}}`,
	} {
		if specDigest(t, fields, "one") == specDigest(t, fields, "two") {
			t.Errorf("a change goes unnoticed in %s", fields)
		}
	}
}

func TestNoSecretGoesIntoTheDigest(t *testing.T) {
	fields := []string{
		`args: [-p, "@@"]`, `args: [-H, "X-Custom: @@"]`, `args: ["postgres://me:@@@db/notes"]`, `args: ["--db=redis://:@@@db"]`,
		`args: [sh, -c, "curl -u me:@@ -H 'Authorization: Basic @@==' example.com"]`, `args: [sh, -c, "serve --password 'my @@ phrase'"]`,
		`env: [{name: DATABASE, value: "Server=db;User Id=me;Password=@@;"}]`, `env: [{name: CONFIG, value: "password: |\n  @@\n"}]`,
		`args: ['[{"token":"@@"}]']`, `args: ['{"pin": @@}']`, `args: ["--auth", "-@@"]`, `remoteUrl: "https://example.com/#access_token=@@"`,
	}
	for _, name := range []string{
		"GITHUB_TOKEN", "PGPASSWORD", "DB_PASS", "MYSQL_PWD", "api-key", "APIKey", "clientSecret", "KEY_2", "AUTH_HEADER", "Authorization",
		"PIN", "ACCESS_CODE", "SESSION_ID", "CONNECTION_STRING", "SENTRY_DSN", "ADO_PAT", "LICENSE", "PRIVATE_KEY_PEM", "sig",
	} {
		for _, place := range places {
			fields = append(fields, strings.ReplaceAll(place, "NAME", name))
		}
	}
	for _, written := range fields {
		if specDigest(t, written, "1234") != specDigest(t, written, "5678") {
			t.Errorf("the digest depends on the secret in %s", written)
		}
	}
}

func TestWhatHasNoBearingLeavesTheDigest(t *testing.T) {
	const env = `env: [{name: A, value: a}, {name: B, value: b}]`
	for _, fields := range []string{
		`env: [{value: b, name: B}, {name: A, value: a}], args: [], secrets: null`,
		env + `, groupRef: {name: other}, replicas: 3, resources: {limits: {cpu: "1"}}, toolConfigRef: {name: few}`,
		env + `, podTemplateSpec: {metadata: {creationTimestamp: null}, spec: {nodeSelector: {disk: ssd}}}`,
	} {
		if specDigest(t, fields, "") != specDigest(t, env, "") {
			t.Errorf("the digest changes with %s", fields)
		}
	}
}

// The digest is stored in users' files, so this value must hold for as long as version 3 is read.
func TestTheDigestOfVersion3IsFixed(t *testing.T) {
	fields := strings.NewReplacer("NAME", "MODE", "@@", "x").Replace(strings.Join(places[10:14], ", "))
	if got, want := specDigest(t, fields+", args: [--token, x, -v]", ""), "a74b2fe1501452d77a83b793"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var scalarField = regexp.MustCompile(`":[^{\[]`)

// Only ToolHive's own CRDs have defaults: see TOOLHIVE_CRDS.
func TestNoDefaultOfTheCRDsChangesTheDigest(t *testing.T) {
	for _, kind := range []toolhive.Kind{toolhive.KindMCPServer, toolhive.KindRemoteProxy, toolhive.KindServerEntry} {
		resource, _ := toolhive.ResourceOf(toolhive.Group, kind)
		var definition apiextensionsv1.CustomResourceDefinition
		expect.NoError(t, yaml.Unmarshal([]byte(readText(t, filepath.Join(cluster.CRDDir(), resource.Group+"_"+resource.Plural+".yaml"))), &definition))
		for _, version := range definition.Spec.Versions {
			spec := defaultsOf(version.Schema.OpenAPIV3Schema.Properties["spec"])
			if got := settingsOf(kind, []byte(spec)); scalarField.MatchString(got) {
				t.Errorf("%s %s: these defaults count: %s", kind, version.Name, got)
			}
		}
	}
}

// defaultsOf returns the JSON of an object that has each of its schema's fields at its default.
func defaultsOf(schema apiextensionsv1.JSONSchemaProps) string {
	if schema.Default != nil {
		return string(schema.Default.Raw)
	}
	if schema.Items != nil {
		return "[" + defaultsOf(*schema.Items.Schema) + "]"
	}
	var fields []string
	for name, inner := range schema.Properties {
		fields = append(fields, strconv.Quote(name)+":"+defaultsOf(inner))
	}
	return "{" + strings.Join(fields, ",") + "}"
}
