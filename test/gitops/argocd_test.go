package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var healthChecks = filepath.Join(cluster.Root(), "config", "argocd", "argocd-cm.yaml")

// argoHealth runs the shipped script on an object, and returns "Status: message". Like
// Argo CD, it opens Lua's base library and lets the script require the clock.
func argoHealth(t *testing.T, object *unstructured.Unstructured) string {
	t.Helper()
	patch, err := os.ReadFile(healthChecks)
	expect.NoError(t, err)
	var configMap corev1.ConfigMap
	expect.NoError(t, yaml.UnmarshalStrict(patch, &configMap))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase} {
		expect.NoError(t, state.CallByParam(lua.P{Fn: state.NewFunction(open), Protect: true}))
	}
	state.PreloadModule(lua.OsLibName, lua.OpenOs)
	state.SetGlobal("obj", toLua(state, object.Object))
	expect.NoError(t, state.DoString(configMap.Data["resource.customizations.health."+cluster.Group+"_"+object.GetKind()]))
	result := state.CheckTable(-1)
	return fmt.Sprintf("%s: %s", result.RawGetString("status"), result.RawGetString("message"))
}

// health is argoHealth of a stored object.
func (tm team) health(kind, name string) string {
	tm.t.Helper()
	object := cluster.Object(kind, tm.namespace, name)
	expect.NoError(tm.t, shared.Client.Get(tm.t.Context(), client.ObjectKeyFromObject(object), object))
	return argoHealth(tm.t, object)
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
	expect.NoError(tm.t, shared.Kubectl(tm.t.Context(), "", args...).Err)
}

func TestHealthChecksPatchIntoArgoCDsConfigMap(t *testing.T) {
	tm := newTeam(t)
	expect.NoError(t, shared.Apply(t.Context(), tm.namespace, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {other: kept}}").Err)
	tm.patch("configmap/argocd-cm", "--patch-file", healthChecks)
	expect.Contains(t, tm.field("configmap/argocd-cm", ".data"), `"other":"kept"`, `_MCPServerEntry":"local spec`)
}

func TestDriftShowsEverywhereAndClears(t *testing.T) {
	tm := newTeam(t)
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
			text, err := cluster.Get(t.Context(), auditor.MetricsURL+"/metrics")
			expect.NoError(t, err)
			return expect.Missing(text, wants...)
		})
	}

	tm.waitHealth("Healthy: ", "[unverified]")
	expect.Contains(t, tm.health(cluster.MCPServer, "files"), "Progressing: ")
	tm.markReady()
	expect.Contains(t, tm.health(cluster.MCPServer, "files"), "Healthy: ")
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

// objectWith is an object at generation 2, with more fields as YAML.
func objectWith(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	object := cluster.Object(kind, "default", "a")
	expect.NoError(t, utilyaml.Unmarshal([]byte(fields), &object.Object))
	object.SetGeneration(2)
	return object
}

// verified is a ToolsVerified condition, as YAML.
func verified(status string, generation int) string {
	return fmt.Sprintf("{type: ToolsVerified, status: %q, observedGeneration: %d, message: M}", status, generation)
}

// unknownFor is a current ToolsVerified condition that is Unknown for a reason, as YAML.
func unknownFor(reason string) string {
	return "{type: ToolsVerified, status: Unknown, observedGeneration: 2, message: M, reason: " + reason + "}"
}

func TestArgoHealthOfEachState(t *testing.T) {
	const (
		unchecked = "Healthy: vmcp-guard has not checked this spec yet."
		unseen    = "Progressing: Waiting for ToolHive to see this spec."
		stuck     = "Degraded: It has made no progress for ten minutes. "
	)
	ago := func(age time.Duration) string { return strconv.Quote(time.Now().Add(-age).UTC().Format(time.RFC3339)) }
	lately, longAgo := ago(time.Minute), ago(11*time.Minute)
	old := "metadata: {creationTimestamp: " + longAgo + "}\n"

	for _, test := range []struct{ kind, fields, want string }{
		{kindVMCP, "spec: {}", unchecked},
		{kindVMCP, "status: {conditions: [{type: Ready, status: 'False', observedGeneration: 2}]}", unchecked},
		{kindVMCP, "status: {conditions: [" + verified("False", 1) + "]}", unchecked},
		{kindVMCP, "status: {conditions: [" + verified("False", 2) + "]}", "Degraded: M"},
		{kindVMCP, "status: {conditions: [" + verified("Unknown", 2) + "]}", "Healthy: M"},
		{kindVMCP, "status: {phase: Pending, conditions: [" + unknownFor("ToolHivePending") + "]}", "Healthy: M"},
		{kindVMCP, "status: {phase: Ready, conditions: [" + unknownFor("ToolHiveFailed") + "]}", "Degraded: M"},
		{kindVMCP, "status: {phase: Pending, conditions: [" + verified("True", 2) + "]}", "Healthy: M"},
		{kindVMCP, "status: {phase: Degraded, conditions: [" + verified("True", 2) + "]}", "Degraded: ToolHive reports Degraded."},
		{kindVMCP, "status: {phase: Failed, observedGeneration: 1, message: why}", "Degraded: why"},

		{cluster.MCPServer, "metadata: {creationTimestamp: " + lately + "}", unseen},
		{cluster.MCPServer, "status: {phase: Ready, observedGeneration: 1}", unseen},
		{cluster.MCPServer, "status: {phase: Stopped, observedGeneration: 1}", unseen},
		{cluster.MCPServer, "status: {phase: Pending, observedGeneration: 2}", "Progressing: ToolHive reports Pending."},
		{cluster.MCPServer, old + "status: {phase: Ready, observedGeneration: 2}", "Healthy: ToolHive reports Ready."},
		{cluster.MCPServer, "status: {phase: Stopped, observedGeneration: 2}", "Healthy: ToolHive reports Stopped."},
		{cluster.MCPServer, "status: {phase: Failed, observedGeneration: 1}", "Degraded: ToolHive reports Failed."},
		{cluster.MCPServer, "spec: {backendReplicas: 0}\nstatus: {phase: Pending}", "Healthy: It is scaled to zero."},
		{cluster.MCPRemoteProxy, "spec: {replicas: 0}\nstatus: {phase: Pending}", "Healthy: It is scaled to zero."},
		{cluster.MCPRemoteProxy, "status: {phase: Ready}", "Healthy: ToolHive reports Ready."},
		{cluster.MCPServerEntry, "status: {phase: Valid}", "Healthy: ToolHive reports Valid."},

		{cluster.MCPServer, old, stuck + "Waiting for ToolHive to see this spec."},
		{cluster.MCPServer, old + "status: {phase: Pending}", stuck + "ToolHive reports Pending."},
		{cluster.MCPServer, old + "status: {conditions: [{lastTransitionTime: " + lately + "}]}", unseen},
		{cluster.MCPServer, "metadata: {creationTimestamp: " + longAgo + ", managedFields: [{time: " + lately + "}, {}]}", unseen},
	} {
		if got := argoHealth(t, objectWith(t, test.kind, test.fields)); got != test.want {
			t.Errorf("%s with %s: got %q, want %q", test.kind, test.fields, got, test.want)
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
