package gitops_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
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
}
