package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"github.com/fluxcd/pkg/ssa"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func fluxHealthChecks(t *testing.T) []kustomize.CustomHealthCheck {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cluster.Root(), "config", "flux", "health-checks.yaml"))
	expect.NoError(t, err)
	var file struct {
		Spec struct{ HealthCheckExprs []kustomize.CustomHealthCheck }
	}
	expect.NoError(t, yaml.UnmarshalStrict(text, &file))
	return file.Spec.HealthCheckExprs
}

func TestFluxHealthOfEachState(t *testing.T) {
	evaluators := map[string]*cel.StatusEvaluator{}
	for _, check := range fluxHealthChecks(t) {
		evaluator, err := cel.NewStatusEvaluator(&check.HealthCheckExpressions)
		expect.NoError(t, err)
		evaluators[check.Kind] = evaluator
	}
	check := func(kind, fields string, want status.Status) {
		t.Helper()
		if !strings.HasPrefix(fields, "spec: ") {
			fields = "spec: {}\n" + fields
		}
		got, err := evaluators[kind].Evaluate(t.Context(), objectWith(t, kind, fields))
		expect.NoError(t, err)
		if got.Status != want {
			t.Errorf("%s with %s: got %s, want %s", kind, fields, got.Status, want)
		}
	}
	conditions := func(items ...string) string { return "status: {conditions: [" + strings.Join(items, ", ") + "]}" }
	const ready, unready = "{type: Ready, status: 'True'}", "{type: Ready, status: 'False'}"

	for _, kind := range []string{kindVMCP, kindDefinition} {
		check(kind, "status: {}", status.InProgressStatus)
		check(kind, conditions(ready), status.InProgressStatus)
		check(kind, conditions(verified("True", 1)), status.InProgressStatus)
		check(kind, conditions(verified("False", 1)), status.InProgressStatus)
		check(kind, conditions(verified("True", 2)), status.CurrentStatus)
		check(kind, conditions(ready, verified("Unknown", 2)), status.CurrentStatus)
		check(kind, conditions(ready, verified("False", 2)), status.FailedStatus)
		check(kind, conditions(ready, unknownFor("BackendStarting")), status.InProgressStatus)
		check(kind, conditions(ready, unknownFor("Unverified")), status.CurrentStatus)
	}
	check(kindVMCP, conditions(unready, verified("True", 2)), status.InProgressStatus)
	check(kindVMCP, conditions(unready, verified("False", 2)), status.FailedStatus)
	check(kindVMCP, conditions(ready, unknownFor("ToolHivePending")), status.InProgressStatus)
	check(kindVMCP, conditions(ready, unknownFor("ToolHiveFailed")), status.InProgressStatus)

	const none = "spec: {replicas: 0}\n"
	degraded := func(condition string) string {
		return "status: {phase: Degraded, conditions: [" + unready + ", " + condition + "]}"
	}
	check(kindVMCP, none+conditions(unready, verified("True", 2)), status.CurrentStatus)
	check(kindVMCP, none+conditions(unready, verified("False", 2)), status.FailedStatus)
	check(kindVMCP, none+conditions(unready, verified("True", 1)), status.InProgressStatus)
	check(kindVMCP, degraded(unknownFor("Unverified")), status.CurrentStatus)
	check(kindVMCP, degraded(verified("True", 2)), status.InProgressStatus)
	for _, kind := range []string{cluster.MCPServer, cluster.MCPRemoteProxy} {
		check(kind, conditions(ready), status.CurrentStatus)
		check(kind, conditions(unready), status.InProgressStatus)
		check(kind, none+conditions(unready), status.CurrentStatus)
		check(kind, none+"status: {observedGeneration: 1}", status.InProgressStatus)
	}
	check(cluster.MCPServer, "spec: {backendReplicas: 0}\n"+conditions(unready), status.CurrentStatus)
	check(cluster.MCPServer, "status: {phase: Stopped, conditions: ["+unready+"]}", status.CurrentStatus)
}

// fluxWait waits for the health of manifests, as a Kustomization with "wait: true" does.
func fluxWait(t *testing.T, namespace, manifests string, timeout time.Duration) error {
	t.Helper()
	options := ssa.WaitOptions{Interval: 100 * time.Millisecond, Timeout: timeout, FailFast: true}
	return fluxManager(t).Wait(readObjects(t, namespace, manifests), options)
}

func TestFluxHealthFollowsDrift(t *testing.T) {
	tm := newTeam(t)
	manifests := state{
		backends:    map[string]backend{"files": {}},
		definitions: map[string]composite{"first": newComposite("report", true, "files_read")},
		servers:     map[string]server{"team": {definitions: []string{"first"}}},
	}.manifests()
	wait := func() error { return fluxWait(t, tm.namespace, manifests, 2*time.Minute) }
	expect.NoError(t, tm.reconcile(manifests))
	tm.markReady()
	expect.NoError(t, wait())

	tm.files.SetTools(harmfulRead)
	expect.Eventually(t, func() error {
		return expect.Missing(fmt.Sprint(wait()), kindVMCP+"/"+tm.namespace+"/team status: 'Failed'", kindDefinition+"/"+tm.namespace+"/first status: 'Failed'")
	})

	tm.files.SetTools(readTool)
	expect.Eventually(t, wait)
}

// A HelmRelease looks only during an install or upgrade, so its first answer is its last.
func TestFluxHealthWaitsForTheVerdictOnAFirstSync(t *testing.T) {
	tm := newTeam(t)
	mistyped := commit(1, "files_raed")
	onlyVMCP, _, _ := strings.Cut(mistyped, "---")

	t.Log("A backend that is absent holds nothing up.")
	expect.NoError(t, tm.reconcile(onlyVMCP))
	expect.NoError(t, fluxWait(t, tm.namespace, onlyVMCP, 2*time.Minute))

	expect.NoError(t, tm.reconcile(mistyped))
	tm.waitVerified("Unknown", "BackendStarting")
	expect.Contains(t, fmt.Sprint(fluxWait(t, tm.namespace, onlyVMCP, time.Second)), "timeout waiting")
	tm.markReady()
	expect.Contains(t, fmt.Sprint(fluxWait(t, tm.namespace, mistyped, 2*time.Minute)), "team status: 'Failed'")
}
