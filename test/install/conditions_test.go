//go:build linux

package install_test

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// What happens to a request while the webhook is down.
const (
	blocked    = "blocked"
	failedOpen = "failed open"
	notSent    = "not sent"
)

const failOpenCount = "apiserver_admission_webhook_fail_open_count"

// outcome sends a request, and tells from the API server's own metrics whether it tried to call.
func (r *release) outcome(t *testing.T, manifest string, args ...string) string {
	t.Helper()
	count := func() float64 {
		metrics, err := r.APIServerMetrics(t.Context(), failOpenCount)
		expect.NoError(t, err)
		return metrics.Sum(failOpenCount, nil)
	}
	before := count()
	result := r.Kubectl(t.Context(), manifest, args...)
	switch {
	case strings.Contains(result.Stderr, `failed calling webhook "validate.vmcp-guard.dev"`):
		return blocked
	case result.Err != nil:
		return result.Err.Error()
	case count() != before:
		return failedOpen
	}
	return notSent
}

// vmcp is a manifest with more lines of metadata, and with spec.config.
func vmcp(objectName, metadata, config string) string {
	return fmt.Sprintf(`
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: %s
  %s
spec:
  groupRef: {name: tools}
  incomingAuth: {type: anonymous}
  config: {%s}
`, objectName, metadata, config)
}

// No replica runs here, so every call fails.
func TestWhileTheWebhookIsDown(t *testing.T) {
	const (
		plain      = "aggregation: {conflictResolution: prefix}"
		shown      = "aggregation: {conflictResolution: prefix, defaultToolVisibility: deny, excludeAllTools: false}"
		pruned     = "aggregation: {conflictResolution: prefix, defaultVisibility: deny}"
		allowed    = "aggregation: {conflictResolution: prefix, defaultVisibility: allow}"
		topLevel   = "defaultToolVisibility: deny, agregation: {excludeAllTools: true}"
		oneTool    = "aggregation: {defaultToolVisibility: deny, tools: [{workload: a}]}"
		alsoInTool = "aggregation: {defaultToolVisibility: deny, tools: [{workload: a, defaultToolVisibility: deny}]}"
		label      = "labels: {team: a}"
		finalizer  = "finalizers: [example.com/hold]"
		waiver     = "annotations: {vmcp-guard.dev/waive: 'tool-name: agreed'}"
		prose      = `annotations: {note: 'set "defaultVisibility": "deny" one day'}`
	)
	// An object's annotations, last-applied among them, are limited to 256 KiB.
	largeConfig := "padding: " + strings.Repeat("x", 255<<10) + ", "
	const others = `---
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPGroup, metadata: {name: tools}, spec: {}}
---
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPToolConfig, metadata: {name: filter}, spec: {toolsFilter: [a]}}
---
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPServer, metadata: {name: files}, spec: {image: a}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPCompositeToolDefinition
metadata: {name: report}
spec: {name: report, steps: [{id: a, tool: a}]}
`
	r := newRelease(t, cluster.Options{})
	ctx := t.Context()
	expect.NoError(t, r.CreateNamespace(ctx, "trial", nil))
	expect.NoError(t, r.CreateNamespace(ctx, "exempt", nil))
	expect.NoError(t, r.Apply(ctx, "default", strings.Join([]string{
		others, vmcp("plain", "", plain), vmcp("shown", "", shown), vmcp("pruned", finalizer, pruned), vmcp("allowed", "", allowed),
		vmcp("one-tool", "", oneTool), vmcp("waived", waiver, plain), vmcp("large", "", largeConfig+pruned),
		vmcp("leaving", finalizer, pruned),
	}, "---"), "--validate=false").Err)
	r.kubectl("delete", "virtualmcpserver", "leaving", "--wait=false")
	expect.NoError(t, r.Kubectl(ctx, vmcp("created", "", shown)+"---"+vmcp("top-level", "", topLevel), "create", "--validate=false", "-f", "-").Err)

	const apply = "apply --validate=false -f -"
	send := func(t *testing.T, manifest, command string) string {
		t.Helper()
		return r.outcome(t, manifest, append(strings.Fields(command), "--dry-run=server")...)
	}
	create := vmcp("new", "", plain)
	createIs := func(want string) {
		t.Helper()
		expect.Eventually(t, func() error { return expect.Missing(send(t, create, apply), want) })
	}
	storeFinalized(t, r)
	r.apply("install", "{warnOnlyNamespaces: [trial], webhook: {excludeNamespaces: [exempt]}}")
	createIs(blocked)

	for _, test := range []struct{ name, manifest, command, want string }{
		{"create as v1alpha1", strings.Replace(create, "v1beta1", "v1alpha1", 1), apply, blocked},
		{"create in a warn-only namespace", create, apply + " -n trial", failedOpen},
		{"create in an excluded namespace", create, apply + " -n exempt", notSent},
		{"change a spec", vmcp("plain", "", shown), apply, blocked},
		{"change a tool config", "", `patch mcptoolconfig filter --type=merge -p {"spec":{"toolsFilter":["b"]}}`, blocked},
		{"change a definition", "", `patch virtualmcpcompositetooldefinition report --type=merge -p {"spec":{"name":"b"}}`, blocked},
		{"label a vMCP", "", "label virtualmcpserver plain team=b", failedOpen},
		{"label a definition", "", "label virtualmcpcompositetooldefinition report team=a", notSent},
		{"write status", "", `patch virtualmcpserver plain --subresource=status --type=merge -p {"status":{"phase":"Ready"}}`, notSent},
		{"server-side apply, unchanged", vmcp("shown", "", shown), "apply --server-side --field-manager=kustomize-controller -f -", notSent},
		{"apply, unchanged but for the version", strings.Replace(vmcp("shown", "", shown), "v1beta1", "v1alpha1", 1), apply, failedOpen},

		{"add a pruned field", vmcp("plain", "", pruned), apply, blocked},
		{"tighten a pruned field", vmcp("allowed", "", pruned), apply, blocked},
		{"repeat a field where it is pruned", vmcp("one-tool", "", alsoInTool), apply, blocked},
		{"add a pruned field to the largest annotation", vmcp("large", "", largeConfig+allowed), apply, blocked},
		{"label by apply, with the largest annotation", vmcp("large", label, largeConfig+pruned), apply, failedOpen},
		{"re-apply a pruned field", vmcp("pruned", finalizer, pruned), apply, notSent},
		{"remove a pruned field", vmcp("pruned", finalizer, plain), apply, failedOpen},
		{"remove a finalizer by apply, beside a pruned field", vmcp("pruned", "", pruned), apply, failedOpen},
		{"remove a finalizer by patch", "", `patch virtualmcpserver leaving --type=merge -p {"metadata":{"finalizers":null}}`, notSent},
		{"change a spec while deleting", vmcp("leaving", finalizer, shown), apply, blocked},
		{"label by apply, beside a stored field", vmcp("shown", label, shown), apply, failedOpen},
		{"first apply of a stored field", vmcp("created", "", shown), apply, failedOpen},
		{"first apply of a misplaced but stored field", vmcp("top-level", "", topLevel), apply, failedOpen},
		{"mention a field in text", vmcp("plain", prose, plain), apply, failedOpen},
		{"misspell a field", vmcp("plain", "", strings.Replace(pruned, "Visibility", "_visiblity", 1)), apply, failedOpen},

		{"add a waiver", "", "annotate virtualmcpserver plain vmcp-guard.dev/waive=tool-name:agreed", failedOpen},
		{"remove a waiver", "", "annotate virtualmcpserver waived vmcp-guard.dev/waive-", notSent},

		{"change a backend", "", `patch mcpserver files --type=merge -p {"spec":{"image":"b"}}`, failedOpen},
		{"declare a backend's tools", "", "annotate mcpserver files " + cluster.ToolDefinitions + "=[]", failedOpen},
		{"label a backend", "", "label mcpserver files team=a", notSent},
		{"delete a backend", "", "delete mcpserver files", failedOpen},
		{"delete a group", "", "delete mcpgroup tools", failedOpen},
		{"delete a tool config", "", "delete mcptoolconfig filter", failedOpen},
		{"delete a definition", "", "delete virtualmcpcompositetooldefinition report", failedOpen},
		{"delete a vMCP", "", "delete virtualmcpserver plain", failedOpen},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := send(t, test.manifest, test.command); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}

	t.Run("finalizers", func(t *testing.T) { testFinalizersWhileDown(t, r) })

	for _, values := range []string{"warnOnly: true", "webhook: {failurePolicy: Ignore}"} {
		r.apply("upgrade", values)
		createIs(failedOpen)
		r.apply("upgrade", "webhook: {enabled: false}")
		createIs(notSent)
	}
}
