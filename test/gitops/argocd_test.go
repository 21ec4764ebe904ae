package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var healthChecks = filepath.Join(cluster.Root(), "config", "argocd", "argocd-cm.yaml")

// health runs the shipped script on a stored object, with no Lua library open,
// and returns "Status: message".
func (tm team) health(kind, name string) string {
	t := tm.t
	t.Helper()
	patch, err := os.ReadFile(healthChecks)
	expect.NoError(t, err)
	var configMap corev1.ConfigMap
	expect.NoError(t, yaml.UnmarshalStrict(patch, &configMap))
	object := cluster.Object(kind, tm.namespace, name)
	expect.NoError(t, tm.kube.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.SetGlobal("obj", toLua(state, object.Object))
	expect.NoError(t, state.DoString(configMap.Data["resource.customizations.health."+cluster.Group+"_"+kind]))
	result := state.CheckTable(-1)
	return fmt.Sprintf("%s: %s", result.RawGetString("status"), result.RawGetString("message"))
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(toLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	}
	return lua.LNil
}

func (tm team) waitHealth(wants ...string) {
	tm.t.Helper()
	expect.Eventually(tm.t, func() error { return expect.Missing(tm.health("VirtualMCPServer", "team"), wants...) })
}

func (tm team) patch(object string, flags ...string) {
	tm.t.Helper()
	args := append([]string{"patch", object, "--namespace", tm.namespace, "--type=merge"}, flags...)
	expect.NoError(tm.t, tm.kube.Kubectl(tm.t.Context(), "", args...).Err)
}

func TestHealthChecksPatchIntoArgoCDsConfigMap(t *testing.T) {
	tm := newTeam(t, shared)
	expect.NoError(t, shared.Apply(t.Context(), tm.namespace, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {other: kept}}").Err)
	tm.patch("configmap/argocd-cm", "--patch-file", healthChecks)
	expect.Contains(t, tm.field("configmap/argocd-cm", ".data"), `"other":"kept"`, `_MCPServerEntry":"local status`)
}

func TestDriftShowsEverywhereAndClears(t *testing.T) {
	tm := newTeam(t, shared)
	// The metric has no namespace label, so earlier tests' vMCPs must go.
	expect.NoError(t, shared.Kubectl(t.Context(), "", "delete", "virtualmcpservers", "--all", "--all-namespaces").Err)
	expect.NoError(t, shared.Apply(t.Context(), tm.namespace, commit(1, "files_read")).Err)
	waitEvent := func(reason, text string) {
		t.Helper()
		expect.Eventually(t, func() error {
			return expect.Missing(tm.field("events.events.k8s.io", fmt.Sprintf(`.items[?(@.reason==%q)].note`, reason)), text)
		})
	}
	waitMetrics := func(wants ...string) {
		t.Helper()
		expect.Eventually(t, func() error {
			text, err := cluster.Get(t.Context(), webhook.MetricsURL+"/metrics")
			expect.NoError(t, err)
			return expect.Missing(text, wants...)
		})
	}

	tm.waitHealth("Healthy: ", "[unverified]")
	tm.markReady()
	tm.waitHealth("Healthy: Every check passed.")

	tm.files.SetTools(harmfulRead)
	tm.waitVerified("False", "[annotation-contradiction]")
	tm.waitHealth("Degraded: ", "[annotation-contradiction] spec.config.compositeTools[0].annotations.readOnlyHint: ")
	t.Log(tm.health("VirtualMCPServer", "team"))
	waitEvent("FindingAppeared", "[annotation-contradiction]")
	waitEvent("ToolHintsChanged", "files_read")
	waitMetrics(`vmcp_guard_audit_findings{level="deny",rule="annotation-contradiction"} 1`, `vmcp_guard_audit_servers{status="False"} 1`)

	tm.files.SetTools(readTool)
	tm.waitHealth("Healthy: Every check passed.")
	waitEvent("FindingCleared", "[annotation-contradiction]")
	waitMetrics(`vmcp_guard_audit_servers{status="False"} 0`, `vmcp_guard_audit_servers{status="True"} 1`)

	tm.patch("virtualmcpserver/team", "--patch", "spec: {config: {aggregation: {defaultToolVisibility: null}}}")
	tm.waitHealth("Healthy: ", "[visibility-missing]")
}

// The audit would overwrite the states that this test stores, so it has a cluster with no webhook.
func TestHealthOfEachState(t *testing.T) {
	quiet, err := cluster.Start(t.Context(), cluster.Options{})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, quiet.Stop()) })
	tm := newTeam(t, quiet)
	expect.NoError(t, quiet.Apply(t.Context(), tm.namespace, commit(1, "files_read")).Err)
	for _, kind := range []string{cluster.MCPRemoteProxy, cluster.MCPServerEntry} {
		expect.NoError(t, quiet.CreateBackend(t.Context(), cluster.Backend{
			Kind: kind, Namespace: tm.namespace, Name: "files", Group: "tools", URL: tm.files.URL, Pending: true,
		}))
	}

	const (
		vmcp      = "VirtualMCPServer"
		unchecked = "Progressing: Waiting for vmcp-guard to check this spec."
		unseen    = "Progressing: Waiting for ToolHive to see this spec."
	)
	condition := func(kind, status string, generation int) string {
		return fmt.Sprintf(`status: {conditions: [{type: %s, status: %q, observedGeneration: %d, %s}]}`,
			kind, status, generation, `reason: R, message: M, lastTransitionTime: "2026-01-01T00:00:00Z"`)
	}
	// Each patch adds to those before it.
	for _, step := range []struct{ kind, patch, want string }{
		{vmcp, "{}", unchecked},
		{vmcp, condition("Ready", "True", 1), unchecked},
		{vmcp, condition("ToolsVerified", "False", 1), "Degraded: M"},
		{vmcp, "spec: {config: {compositeTools: null}}", unchecked},
		{vmcp, condition("ToolsVerified", "Unknown", 2), "Healthy: M"},
		{vmcp, condition("ToolsVerified", "True", 2), "Healthy: M"},
		{vmcp, "status: {phase: Failed, observedGeneration: 1}", unseen},
		{vmcp, "status: {phase: Failed, observedGeneration: 2}", "Degraded: ToolHive reports Failed."},

		{cluster.MCPServer, "{}", unseen},
		{cluster.MCPServer, "status: {phase: Pending, observedGeneration: 1}", "Progressing: ToolHive reports Pending."},
		{cluster.MCPServer, "status: {phase: Ready}", "Healthy: ToolHive reports Ready."},
		{cluster.MCPServer, "spec: {image: other}", unseen},
		{cluster.MCPServer, "status: {phase: Failed, observedGeneration: 2}", "Degraded: ToolHive reports Failed."},
		{cluster.MCPServer, "status: {phase: Stopped}", "Suspended: ToolHive reports Stopped."},
		{cluster.MCPRemoteProxy, "{}", "Progressing: ToolHive reports Pending."},
		{cluster.MCPRemoteProxy, "status: {phase: Ready}", "Healthy: ToolHive reports Ready."},
		{cluster.MCPServerEntry, "{}", "Progressing: ToolHive reports Pending."},
		{cluster.MCPServerEntry, "status: {phase: Valid}", "Healthy: ToolHive reports Valid."},
	} {
		name, flags := "files", []string{"--patch", step.patch}
		if step.kind == vmcp {
			name = "team"
		}
		if strings.HasPrefix(step.patch, "status:") {
			flags = append(flags, "--subresource=status")
		}
		tm.patch(step.kind+"/"+name, flags...)
		if got := tm.health(step.kind, name); got != step.want {
			t.Errorf("%s after %s: got %q, want %q", step.kind, step.patch, got, step.want)
		}
	}
}

// Argo CD deletes from "map[" to the last "]" of its line, to drop the object that kubectl dumps.
var argoCleaning = regexp.MustCompile(`map\[.*\]`)

func TestDenialSurvivesArgoCDsCleaning(t *testing.T) {
	tm := land(t)
	// The user's own text opens a "map[", and the next finding's path would close it.
	bad := strings.Replace(commit(1, "files_raed"), "name: report", `name: "map[report"`, 1)
	bad = strings.Replace(bad, "steps: [", "steps: [{id: other, tool: files_wrte}, ", 1)
	result := shared.Apply(t.Context(), tm.namespace, bad, "--field-manager=argocd-controller")
	t.Log(result.Denial())
	expect.Contains(t, result.Denial(), "steps[0].tool", "steps[1].tool", "files_read")

	oneLine := strings.Join(strings.Fields(result.Denial()), " ")
	expect.Contains(t, argoCleaning.ReplaceAllString(result.Stderr, ""), result.Denial())
	expect.Contains(t, argoCleaning.ReplaceAllString(oneLine, ""), oneLine)
}
