//go:build linux

package install_test

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// A finalizerCase is an update of one stored object while the webhook is down.
type finalizerCase struct {
	name, kind string
	deleting   bool
	// The finalizers and the spec, before and after, are YAML. An empty spec is left out.
	finalizers, newFinalizers string
	spec, newSpec             string
	want                      string
}

func finalizerCases() []finalizerCase {
	const (
		toolConfig = "MCPToolConfig"
		definition = "VirtualMCPCompositeToolDefinition"
		server     = "VirtualMCPServer"
		policies   = "MCPAuthzConfig"

		none = "[]"
		one  = "[example.com/a]"
		two  = "[example.com/a, example.com/b]"

		empties   = `{toolsFilter: [], toolsOverride: {a: {name: "", description: d}, b: {name: c, description: "", annotations: {}}}}`
		noEmpties = `{toolsOverride: {a: {description: d}, b: {name: c, annotations: {}}}}`

		permits = `{type: cedarv1, config: {policies: ["permit(principal, action, resource);"]}}`
		forbids = `{type: cedarv1, config: {policies: ["forbid(principal, action, resource);"]}}`

		steps        = `{name: a, description: d, timeout: 90s, steps: [{id: a, tool: a, dependsOn: []}]}`
		stepsFromGo  = `{name: a, description: d, timeout: 1m30s, steps: [{id: a, tool: a}]}`
		serves       = `{groupRef: {name: a}, incomingAuth: {type: anonymous}, config: {aggregation: {excludeAllTools: false, tools: []}}}`
		servesFromGo = `{groupRef: {name: a}, incomingAuth: {type: anonymous}, config: {aggregation: {}}}`
	)
	overrides := func(count int, description string) string {
		var entries []string
		for i := range count {
			entries = append(entries, fmt.Sprintf("tool%d: {name: %s, annotations: {readOnlyHint: true}%s}", i, strings.Repeat("n", 200), description))
		}
		return "{toolsOverride: {" + strings.Join(entries, ", ") + "}}"
	}
	hint := func(value string) string { return "{toolsOverride: {a: {annotations: {" + value + "}}}}" }

	return []finalizerCase{
		{"remove the last, dropping an empty map", toolConfig, true, one, none, "{toolsOverride: {}}", "{}", failedOpen},
		{"remove one of two, dropping empty values", toolConfig, true, two, one, empties, noEmpties, failedOpen},
		{"add one, dropping empty values", toolConfig, false, none, one, empties, noEmpties, failedOpen},
		{"add one, and an empty spec", toolConfig, false, none, one, "", "{}", failedOpen},
		{"apply the empty values again", toolConfig, false, one, one, noEmpties, empties, failedOpen},
		{"add one to the largest that is compared", toolConfig, false, none, one, overrides(1000, `, description: ""`), overrides(1000, ""), failedOpen},
		{"remove the last from a larger one", toolConfig, true, one, none, overrides(1001, `, description: ""`), overrides(1001, ""), failedOpen},
		{"remove the last from a definition", definition, true, one, none, steps, stepsFromGo, failedOpen},
		{"remove one of two from a definition", definition, true, two, one, steps, stepsFromGo, failedOpen},
		{"remove one of two from a vMCP", server, true, two, one, serves, servesFromGo, failedOpen},
		{"remove the last from policies, and edit them", policies, true, one, none, permits, forbids, failedOpen},

		{"remove one of two, and edit policies", policies, true, two, one, permits, forbids, blocked},
		{"edit policies", policies, false, one, one, permits, forbids, blocked},
		{"edit a filter while deleting", toolConfig, true, one, one, "{toolsFilter: [a]}", "{toolsFilter: [b]}", blocked},
		{"remove one of two, and empty a filter", toolConfig, true, two, one, "{toolsFilter: [a]}", "{toolsFilter: []}", blocked},
		{"remove one of two, and drop an override", toolConfig, true, two, one, noEmpties, "{toolsOverride: {}}", blocked},
		{"add an override", toolConfig, false, one, one, "{}", "{toolsOverride: {a: {}}}", blocked},
		{"empty a name", toolConfig, false, one, one, "{toolsOverride: {a: {name: b}}}", `{toolsOverride: {a: {name: ""}}}`, blocked},
		{"drop a false hint", toolConfig, false, one, one, hint("readOnlyHint: false"), hint(""), blocked},
		{"drop an empty title", toolConfig, false, one, one, hint(`title: ""`), hint(""), blocked},
		{"edit a definition while deleting", definition, true, one, one, steps, stepsFromGo, blocked},
		{"remove one from a vMCP that stays", server, false, one, none, serves, servesFromGo, blocked},
	}
}

func (c finalizerCase) manifest(index int, finalizers, spec string) string {
	manifest := fmt.Sprintf("---\napiVersion: toolhive.stacklok.dev/v1beta1\nkind: %s\nmetadata: {name: case-%d, finalizers: %s, labels: {deleting: '%t'}}\n",
		c.kind, index, finalizers, c.deleting)
	if spec == "" {
		return manifest
	}
	return manifest + "spec: " + spec + "\n"
}

// storeFinalized stores each case's object. It must run before the webhook is registered.
func storeFinalized(t *testing.T, r *release) {
	t.Helper()
	var manifests strings.Builder
	for i, c := range finalizerCases() {
		manifests.WriteString(c.manifest(i, c.finalizers, c.spec))
	}
	expect.NoError(t, r.Kubectl(t.Context(), manifests.String(), "create", "-f", "-").Err)
	r.kubectl("delete", "mcptoolconfigs,mcpauthzconfigs,virtualmcpservers,virtualmcpcompositetooldefinitions", "--selector=deleting=true", "--wait=false")
}

// testFinalizersWhileDown replaces each object whole, as a controller's Update does.
func testFinalizersWhileDown(t *testing.T, r *release) {
	for i, c := range finalizerCases() {
		t.Run(c.name, func(t *testing.T) {
			if got := r.outcome(t, c.manifest(i, c.newFinalizers, c.newSpec), "replace", "-f", "-"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	if left := r.kubectl("get", "mcptoolconfig", "case-0", "--ignore-not-found"); left != "" {
		t.Errorf("the tool config that lost its last finalizer is still there:\n%s", left)
	}
}
