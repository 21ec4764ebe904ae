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
	}
	check(kindVMCP, conditions(unready, verified("True", 2)), status.InProgressStatus)
	check(kindVMCP, conditions(unready, verified("False", 2)), status.FailedStatus)
	check(kindVMCP, conditions(ready, unknownFor("ToolHivePending")), status.InProgressStatus)
	check(kindVMCP, conditions(ready, unknownFor("ToolHiveFailed")), status.InProgressStatus)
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
	expect.NoError(t, wait())

	tm.files.SetTools(harmfulRead)
	tm.markReady()
	expect.Eventually(t, func() error {
		return expect.Missing(fmt.Sprint(wait()), kindVMCP+"/"+tm.namespace+"/team status: 'Failed'", kindDefinition+"/"+tm.namespace+"/first status: 'Failed'")
	})

	tm.files.SetTools(readTool)
	expect.Eventually(t, wait)
}
