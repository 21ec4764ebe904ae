package judge

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// gateway is sound once it has its labels and its issuer. Its one tool is not read-only.
const gateway = `{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPGroup, metadata: {name: team}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: notes
  annotations: {toolhive.stacklok.dev/tool-definitions: '[{"name": "erase"}]'}
spec: {image: x, groupRef: {name: team}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: gateway, labels: {%s}}
spec:
  groupRef: {name: team}
  incomingAuth: {type: oidc, oidcConfigRef: {name: login, audience: gateway}}
  config: {aggregation: {defaultToolVisibility: allow}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPOIDCConfig
metadata: {name: login}
spec: {type: inline, inline: {issuer: '%s'}}
`

// verdict returns the levels and rules of the findings in some manifests, each once.
func verdict(t *testing.T, manifests, namespace string, guardrails *guardrail.Set) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "all.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(manifests), 0o600))
	lists, err := toolsource.New(toolsource.Options{Timeout: time.Second})
	expect.NoError(t, err)
	defer lists.Close()
	g := &Judge{Lists: lists, Guardrails: guardrails}
	result, err := g.Check(t.Context(), workspace.Source{Paths: []string{path}, Files: manifest.Options{Namespace: namespace}})
	expect.NoError(t, err)
	var found []string
	for _, f := range result.Findings {
		found = append(found, fmt.Sprint(f.Level, " ", f.Rule))
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ", ")
}

func TestPlaceholderInAnObjectThatTheServerRefersTo(t *testing.T) {
	for issuer, want := range map[string]string{
		"https://login.example.com/${REALM}": "",
		"https://login.${DOMAIN}":            "",
		"https://${HOST}":                    "warn unverified",
		"${ISSUER}":                          "warn unverified",
		"http://login.${DOMAIN}":             "warn unverified",
		"https://#{HOST}#":                   "warn unverified",
		"https://%HOST%/realm":               "warn unverified",
		"https://{{ .Values.host }}":         "warn unverified",
		"https://${{ vars.HOST }}":           "warn unverified",
		"<issuer-url>":                       "warn unverified",
		"http://%HOST%/realm":                "deny invalid-config",
		"login.example.com":                  "deny invalid-config",
	} {
		if got := verdict(t, fmt.Sprintf(gateway, "", issuer), "team", nil); got != want {
			t.Errorf("%s: got %q, want %q", issuer, got, want)
		}
	}
}

func TestPlaceholderInAnotherFieldThanTheFault(t *testing.T) {
	plainHTTP := fmt.Sprintf(gateway, "", "http://login.example.com")
	limited := strings.Replace(fmt.Sprintf(gateway, "", "https://login.example.com"),
		"config: {", "sessionStorage: {provider: HERE, address: 'redis:6379'}\n  config: {rateLimiting: {shared: {maxTokens: 1, refillPeriod: 1m}}, ", 1)
	for manifests, want := range map[string]string{
		strings.Replace(plainHTTP, "issuer:", "insecureAllowHTTP: '${INSECURE}', issuer:", 1): "warn unverified",
		strings.Replace(plainHTTP, "issuer:", "jwksAllowPrivateIP: '${PRIVATE}', issuer:", 1): "deny invalid-config",
		strings.Replace(limited, "HERE", "__STORE__", 1):                                      "warn unverified",
		strings.Replace(limited, "HERE", "memory, keyPrefix: __PREFIX__", 1):                  "deny invalid-config",
	} {
		if got := verdict(t, manifests, "team", nil); got != want {
			t.Errorf("got %q, want %q, for:\n%s", got, want, manifests)
		}
	}
}

func TestGuardrailThatReadsAPlaceholder(t *testing.T) {
	for _, test := range []struct{ match, namespace, labels, want string }{
		{`server.namespace != "sandbox"`, "team", "", "deny guardrail"},
		{`server.namespace != "sandbox"`, "${NAMESPACE}", "", "warn unverified"},
		{`server.namespace != "sandbox"`, "team", `tier: "${TIER}"`, "deny guardrail"},
		{`server.labels.tier != "dev"`, "team", `tier: "${TIER}"`, "warn unverified"},
		{`server.labels.tier != "dev"`, "team", `tier: prod, build: "${BUILD}"`, "deny guardrail, warn unverified"},
	} {
		guardrails, err := guardrail.Parse(fmt.Appendf(nil, "- {name: reads, match: '%s', tool: tool.readOnly}", test.match))
		expect.NoError(t, err)
		if got := verdict(t, fmt.Sprintf(gateway, test.labels, "https://example.com"), test.namespace, guardrails); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
