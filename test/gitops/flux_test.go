package gitops_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/clusterreader"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	"github.com/fluxcd/pkg/runtime/cel"
	"github.com/fluxcd/pkg/ssa"
	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// fluxManager is kustomize-controller's apply engine, with the shipped health checks.
func fluxManager(t *testing.T) *ssa.ResourceManager {
	t.Helper()
	reader, err := cel.NewStatusReader(fluxHealthChecks(t))
	expect.NoError(t, err)
	mapper := shared.Client.RESTMapper()
	poller := polling.NewStatusPoller(shared.Client, mapper, polling.Options{
		CustomStatusReaders:  []engine.StatusReader{reader(mapper)},
		ClusterReaderFactory: engine.ClusterReaderFactoryFunc(clusterreader.NewDirectClusterReader),
	})
	return ssa.NewResourceManager(shared.Client, poller, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
}

func readObjects(t *testing.T, namespace, manifests string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := utils.ReadObjects(strings.NewReader(manifests))
	expect.NoError(t, err)
	for _, object := range objects {
		object.SetNamespace(namespace)
	}
	return objects
}

// fluxApply applies manifests once, as kustomize-controller does each interval. It
// forces, the setting under which a careless denial makes Flux delete the live object.
func fluxApply(t *testing.T, namespace, manifests string) error {
	t.Helper()
	options := ssa.DefaultApplyOptions()
	options.Force = true
	_, err := fluxManager(t).ApplyAllStaged(t.Context(), readObjects(t, namespace, manifests), options)
	return err
}

func (tm team) reconcile(manifests string) error {
	tm.t.Helper()
	return fluxApply(tm.t, tm.namespace, manifests)
}

// land applies a first commit, which must go in at the first try, and brings its backend up.
func land(t *testing.T) team {
	t.Helper()
	tm := newTeam(t)
	expect.NoError(t, tm.reconcile(commit(1, "files_read")))
	tm.waitVerified("Unknown", "[unverified]")
	tm.markReady()
	tm.waitVerified("True", "Every check passed.")
	return tm
}

func (tm team) wantStored(backendVersion int, tool string) {
	tm.t.Helper()
	got := tm.field("mcpserver/files", ".spec.image") + " " + tm.field("virtualmcpserver/team", ".spec.config.compositeTools[0].steps[0].tool")
	if want := fmt.Sprintf("registry.example.com/files:%d %s", backendVersion, tool); got != want {
		tm.t.Fatalf("stored %q, want %q", got, want)
	}
}

func TestFluxLandsOneCommit(t *testing.T) {
	land(t).wantStored(1, "files_read")
}

func TestFluxConvergesOnAnUpgradeAndItsNewTool(t *testing.T) {
	tm := land(t)
	upgrade := commit(2, "files_search")

	// The dry run meets the old backend. Failing there would keep the new one out for good.
	err := tm.reconcile(upgrade)
	if _, failed := errors.AsType[*ssaerrors.DryRunErr](err); failed {
		t.Fatal(err)
	}
	t.Logf("first attempt: %v", err)
	expect.Contains(t, tm.field("mcpserver/files", ".spec.image"), "files:2")

	tm.files.SetTools(readTool, searchTool)
	tm.markReady()
	expect.NoError(t, tm.reconcile(upgrade))
	tm.wantStored(2, "files_search")
	tm.waitVerified("True", "Every check passed.")
}

func TestFluxFailsABadCommit(t *testing.T) {
	tm := land(t)
	uid := tm.field("virtualmcpserver/team", ".metadata.uid")
	for _, test := range []struct {
		tool   string
		dryRun bool
		wants  []string
	}{
		// Another object could cure this, so it passes the dry run and fails the real write.
		{"files_raed", false, []string{"[step-unresolved]", "files_read"}},
		// Nothing could cure this. Its words would make a forcing Flux recreate the object.
		{"field is immutable", true, []string{"[invalid-config]"}},
	} {
		err := tm.reconcile(commit(1, test.tool))
		t.Log(err)
		expect.Contains(t, fmt.Sprint(err), test.wants...)
		if _, dryRun := errors.AsType[*ssaerrors.DryRunErr](err); dryRun != test.dryRun {
			t.Errorf("%s: failed in the dry run: %v, want %v", test.tool, dryRun, test.dryRun)
		}
		tm.wantStored(1, "files_read")
		if tm.field("virtualmcpserver/team", ".metadata.uid") != uid {
			t.Fatalf("%s: Flux recreated the vMCP", test.tool)
		}
	}
}

func TestFluxGoesOnAfterDrift(t *testing.T) {
	tm := land(t)
	tm.files.SetTools(harmfulRead)
	tm.waitVerified("False", "[annotation-contradiction]")

	expect.NoError(t, tm.reconcile(commit(1, "files_read")))
	// Other edits land too, even to the broken composite.
	expect.NoError(t, tm.reconcile(strings.Replace(commit(1, "files_read"), "Reads the files.", "Reads them all.", 1)))
	expect.NoError(t, tm.reconcile(commit(2, "files_read")))
	tm.wantStored(2, "files_read")
}
