//go:build linux

package install_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	yamlv3 "go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func render(t *testing.T, values string, flags ...string) (string, error) {
	return cluster.Run(t.Context(), "helm", values, append([]string{"template", name, chart, "--namespace", name, "--values", "-"}, flags...)...)
}

// rendered decodes the one object that a template renders.
func rendered[T any](t *testing.T, template, values string) (object T) {
	t.Helper()
	text, err := render(t, values, "--show-only", "templates/"+template)
	expect.NoError(t, err)
	expect.NoError(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	expect.NoError(t, err)
	return content
}

func TestChartLintsAndRendersTheSameTwice(t *testing.T) {
	const everything = "{monitoring: {serviceMonitor: true, alerts: true, dashboard: true}, certificates: {mode: cert-manager}}"
	for _, values := range []string{"", everything} {
		_, err := cluster.Run(t.Context(), "helm", values, "lint", "--strict", chart, "--values", "-")
		expect.NoError(t, err)
		first, err := render(t, values)
		expect.NoError(t, err)
		second, err := render(t, values)
		expect.NoError(t, err)
		if first != second {
			t.Errorf("with values %q, two renderings differ", values)
		}
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	const (
		secrets    = "secretNamespaces: [a]\n"
		restricted = "first restrict who can call it"
	)
	for values, want := range map[string]string{
		"warnonly: true":                                      "warnonly",
		"image: {repo: a}":                                    "repo",
		"image: {repository: 'a/b:1'}":                        "repository",
		"rules: {step-unresolvd: warn}":                       "step-unresolvd",
		"rules: {step-unresolved: true}":                      "step-unresolved",
		"warnOnlyNamespaces: ['a,b']":                         "warnOnlyNamespaces",
		"allowCIDRs: [10.0.0.1]":                              "allowCIDRs",
		"auditInterval: 5":                                    "auditInterval",
		"toolhiveVersion: latest":                             "toolhiveVersion",
		"egressProxy: proxy.example.com":                      "egressProxy",
		`guardrails: ""`:                                      "guardrails",
		`guardrails: "# - name: none yet\n"`:                  "guardrails",
		"guardrails: [{name: a, tools: 'true'}]":              "guardrails",
		"deadline: 29s":                                       "deadline can be at most 28s",
		"hostNetwork: true":                                   "the kubelet has port 10250",
		"ports: {health: 8080}":                               "must differ",
		"clientAuth: {names: [a]}":                            "clientAuth.names needs clientAuth.caBundle",
		"clientAuth: {caBundle: LS0tLS1C}":                    "caBundle",
		"certificates: {mode: secret}":                        "needs certificates.secret.name",
		"certificates: {mode: secret, secret: {name: a}}":     "needs certificates.secret.caBundle",
		"certificates: {secret: {name: a}}":                   "needs certificates.mode=secret",
		"certificates: {certManager: {issuerRef: {name: a}}}": "needs certificates.mode=cert-manager",

		secrets: restricted,
		secrets + "networkPolicy: {enabled: false, apiServerCIDRs: [10.0.0.1/32]}":                            restricted,
		secrets + "networkPolicy: {apiServerCIDRs: [10.0.0.1/32]}\nhostNetwork: true\nports: {webhook: 9443}": restricted,
		secrets + "networkPolicy: {apiServerFrom: [{namespaceSelector: {}, podSelector: {matchLabels: {}}}]}": "apiServerFrom",
		secrets + "networkPolicy: {apiServerCIDRs: [0.0.0.0/0]}":                                              "apiServerCIDRs",
	} {
		_, err := render(t, values)
		if err := expect.Missing(fmt.Sprint(err), want); err != nil {
			t.Errorf("%s: %v", values, err)
		}
	}
}

func TestValuesBecomeFlags(t *testing.T) {
	container := rendered[appsv1.Deployment](t, "deployment.yaml", `
image: {repository: "registry.example.com:5000/guard", digest: "sha256:`+strings.Repeat("a", 64)+`"}
rules: {tool-name: off, exposure: "off", unverified: deny}
warnOnly: true
warnOnlyNamespaces: [a, b]
waiverNamespaces: [c]
secretNamespaces: [d, e]
networkPolicy: {apiServerCIDRs: [10.0.0.1/32]}
gitopsManagers: []
orderedManagers: [helm, mine]
toolhiveVersion: v0.40.1
controlPlaneNamespaces: [kube-system, tunnel]
egressProxy: http://proxy.example.com:3128
allowCIDRs: [10.1.0.0/16, "fd00::/8"]
deadline: 2500ms
maxAge: 1m
auditInterval: 0
resources: {limits: {memory: 1.5Gi}}
`).Spec.Template.Spec.Containers[0]
	for _, want := range []string{
		"--rule=tool-name=off", "--rule=exposure=off", "--rule=unverified=deny", "--warn-only", "--warn-only-namespaces=a,b",
		"--waiver-namespaces=c", "--secret-namespaces=d,e", "--gitops-managers=", "--allow-cidr=10.1.0.0/16", "--allow-cidr=fd00::/8",
		"--control-plane-namespaces=kube-system,tunnel", "--egress-proxy=http://proxy.example.com:3128",
		"--ordered-managers=helm,mine", "--toolhive-version=v0.40.1", "--deadline=2500ms", "--max-age=1m", "--audit-interval=0",
	} {
		if !slices.Contains(container.Args, want) {
			t.Errorf("want %s in %q", want, container.Args)
		}
	}
	expect.Contains(t, container.Image, "registry.example.com:5000/guard:", "@sha256:aaaa")
	if want := []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: "1152MiB"}}; !slices.Equal(container.Env, want) {
		t.Errorf("got environment %v, want %v", container.Env, want)
	}
	if env := rendered[appsv1.Deployment](t, "deployment.yaml", "resources: null").Spec.Template.Spec.Containers[0].Env; env != nil {
		t.Errorf("with no memory limit, got environment %v", env)
	}
}

func TestChangedGuardrailsRestartThePods(t *testing.T) {
	checksum := func(limit string) string {
		values := "guardrails: [{name: small, server: size(tools) <= " + limit + "}]"
		return rendered[appsv1.Deployment](t, "deployment.yaml", values).Spec.Template.Annotations["vmcp-guard.dev/guardrails-checksum"]
	}
	if checksum("40") == checksum("41") {
		t.Error("the pods' template stays the same")
	}
}

func TestGuardrailsMayBeAListOrTheTextOfAFile(t *testing.T) {
	for _, values := range []string{
		`guardrails: [{name: reads, tool: "!tool.destructive", trustOverrides: true}]`,
		`guardrails: "# Ours.\r\n- name: reads\r\n  tool: '!tool.destructive'\r\n"`,
	} {
		file := rendered[corev1.ConfigMap](t, "guardrails.yaml", values).Data["guardrails.yaml"]
		if set, err := guardrail.Parse([]byte(file)); err != nil || set == nil {
			t.Errorf("%s: got %q, with the error %v", values, file, err)
		}
	}
}

func TestEveryRuleCanBeSet(t *testing.T) {
	var levels []string
	for _, rule := range policy.Rules() {
		levels = append(levels, string(rule.ID)+": warn")
	}
	if _, err := render(t, "rules: {"+strings.Join(levels, ", ")+"}"); err != nil {
		t.Errorf("run `make generate`: %v", err)
	}
}

func TestTimeoutLeavesRoomForTheDeadline(t *testing.T) {
	for deadline, want := range map[string]string{"3s": "5", "2500ms": "5", "1ms": "3", "28s": "30"} {
		text, err := render(t, "deadline: "+deadline, "--show-only", "templates/webhook.yaml")
		expect.NoError(t, err)
		expect.Contains(t, text, "timeoutSeconds: "+want+"\n")
	}
}

// The manual sends users to values.yaml for the meaning of each value.
func TestEveryValueHasAComment(t *testing.T) {
	var values yamlv3.Node
	expect.NoError(t, yamlv3.Unmarshal(readFile(t, chart, "values.yaml"), &values))
	var walk func(path string, mapping *yamlv3.Node)
	walk = func(path string, mapping *yamlv3.Node) {
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := pair[0], pair[1]
			switch {
			case key.HeadComment != "":
			case value.Kind == yamlv3.MappingNode && len(value.Content) > 0:
				walk(path+key.Value+".", value)
			default:
				t.Errorf("values.yaml has no comment above %s%s", path, key.Value)
			}
		}
	}
	walk("", values.Content[0])
}

func TestAlerts(t *testing.T) {
	if _, err := cluster.Tool(t.Context(), "promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	dir := t.TempDir()
	rules, tests := filepath.Join(dir, "alerts.yaml"), filepath.Join(dir, "tests.yaml")
	writeFile(t, rules, rendered[struct{ Spec json.RawMessage }](t, "monitoring.yaml", "monitoring: {alerts: true}").Spec, 0o600)
	writeFile(t, tests, readFile(t, "testdata", "alerts_test.yaml"), 0o600)
	_, err := cluster.Run(t.Context(), "promtool", "", "check", "rules", rules)
	expect.NoError(t, err)
	_, err = cluster.Run(t.Context(), "promtool", "", "test", "rules", tests)
	expect.NoError(t, err)

	t.Run("the suggested helm test is of this release", func(t *testing.T) {
		out, err := cluster.Run(t.Context(), "helm", "", "template", "guard", chart, "--namespace", "platform", "--set", "monitoring.alerts=true")
		expect.NoError(t, err)
		expect.Contains(t, out, "run: helm test guard --namespace platform --logs")
	})

	t.Run("the dashboard's queries parse", func(t *testing.T) {
		configMap := rendered[corev1.ConfigMap](t, "monitoring.yaml", "monitoring: {dashboard: true}")
		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		expect.NoError(t, json.Unmarshal([]byte(configMap.Data["vmcp-guard.json"]), &dashboard))
		var queries []string
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				expr := strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")
				queries = append(queries, fmt.Sprintf("{record: query%d, expr: %q}", len(queries), expr))
			}
		}
		writeFile(t, rules, []byte("groups: [{name: dashboard, rules: ["+strings.Join(queries, ",")+"]}]"), 0o600)
		out, err := cluster.Run(t.Context(), "promtool", "", "check", "rules", rules)
		expect.NoError(t, err)
		expect.Contains(t, out, "14 rules found")
	})
}

// The scheduler ignores all of a pod's spread constraints on a node that lacks one of their keys.
func TestTheSpreadNeedsNoZoneLabel(t *testing.T) {
	spec := rendered[appsv1.Deployment](t, "deployment.yaml", "affinity: {nodeAffinity: {}}").Spec.Template.Spec
	if constraints := spec.TopologySpreadConstraints; len(constraints) != 1 || constraints[0].TopologyKey != corev1.LabelHostname {
		t.Errorf("the constraints are %+v", constraints)
	}
	preferred := spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	if spec.Affinity.NodeAffinity == nil || len(preferred) != 1 || preferred[0].PodAffinityTerm.TopologyKey != corev1.LabelTopologyZone {
		t.Errorf("the affinity is %+v", spec.Affinity)
	}
}
