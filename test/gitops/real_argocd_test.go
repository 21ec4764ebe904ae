package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/controllers"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var inWaveOne = server{annotations: `argocd.argoproj.io/sync-wave: "1"`}

// An argoSite is a namespace that the shipped Application manages. Each try is a new commit, and one sync of it.
type argoSite struct {
	*site
	app controllers.Application
}

func newArgoSite(t *testing.T, tries int) argoSite {
	t.Helper()
	s := argoSite{site: newSite(t, applier{name: "real Argo CD", tries: tries}, instantRollouts)}
	ours := strings.NewReplacer("name: tools", "name: "+s.namespace, "namespace: tools", "namespace: "+s.namespace)
	s.app = controllers.NewApplication(t, shared, ours.Replace(controllers.Shipped(t, "argocd/tools.yaml")))
	s.app.Patch("spec: {syncPolicy: {automated: {enabled: false}}}")
	s.applier.try = func(_ *site, next state) error { return s.app.Sync(s.commit(next.manifests())) }
	return s
}

func (s argoSite) commit(manifests string) string {
	return s.app.Commit(map[string]string{"tools/all.yaml": manifests})
}

// expectHealth waits for the Application to be in sync and to have a health, and for an object's health to hold some words.
func (s argoSite) expectHealth(health, words string) {
	s.t.Helper()
	expect.Eventually(s.t, func() error { return expect.Missing(fmt.Sprint(s.app.Expect("Synced", health).Resources), words) })
}

func TestRealArgoCD(t *testing.T) {
	controllers.StartArgoCD(t, shared)

	inParallel(t, "mistakes", func(t *testing.T) {
		s := newArgoSite(t, 1)
		s.checkMistakes(server{})
		s.expectHealth("Healthy", "[visibility-missing]")
	})
	inParallel(t, "coupled commits in one wave", func(t *testing.T) {
		s := newArgoSite(t, 3)
		s.checkCoupledCommits(server{})
		expect.Contains(t, s.tryOnce(withTeam(s.current.servers["team"], "files-opne")), "denied the request", "[step-unresolved] spec.steps[0].tool")
	})
	inParallel(t, "coupled commits in two waves", func(t *testing.T) { newArgoSite(t, 2).checkCoupledCommits(inWaveOne) })
	inParallel(t, "a first sync with a typo, in two waves", func(t *testing.T) {
		expect.Contains(t, newArgoSite(t, 1).tryOnce(withTypo(inWaveOne)), "denied the request", "[step-unresolved]")
	})
	inParallel(t, "drift", func(t *testing.T) {
		s := newArgoSite(t, 1)
		s.land(withTeam(server{}, "files_open"))
		s.drift(true)
		s.expectHealth("Degraded", "[annotation-contradiction]")
		s.drift(false)
		s.expectHealth("Healthy", "Every check passed.")
	})
	inParallel(t, "Force and Replace", checkForcedReplace)
	inParallel(t, "a fix ends the retries of a typo", checkRetries)
	inParallel(t, "ServerSideDiff", checkServerSideDiff)
	inParallel(t, "PruneLast", checkPruneLast)
	inParallel(t, "the examples stay in sync under ServerSideApply", checkExamples)
}

func checkForcedReplace(t *testing.T) {
	s := newArgoSite(t, 1)
	tm := team{t: t, namespace: s.namespace}
	forced := server{annotations: `argocd.argoproj.io/sync-options: "Force=true,Replace=true"`}
	s.land(withTeam(forced, "files_open"))
	uid := tm.field("virtualmcpserver/team", ".metadata.uid")

	expect.NoError(t, s.apply(withTypo(forced)))
	if now := tm.field("virtualmcpserver/team", ".metadata.uid"); now == uid || now == "" {
		t.Fatalf("the vMCP was not replaced: its uid was %q, and is %q", uid, now)
	}
	s.expectHealth("Degraded", "[step-unresolved]")

	another := withTeam(forced, "files_open")
	another.servers["new"] = withTypo(forced).servers["team"]
	expect.Contains(t, s.tryOnce(another), "denied the request", `VirtualMCPServer "new" has 1 problem`)
}

func checkRetries(t *testing.T) {
	s := newArgoSite(t, 1)
	s.land(withTeam(server{}, "files_open"))
	s.commit(withTypo(server{}).manifests())
	s.app.Patch("spec: {syncPolicy: {automated: {enabled: true}}}")
	expect.Eventually(t, func() error {
		return expect.Missing(s.app.Refresh().OperationState.Message, "[step-unresolved]", "Retrying")
	})
	// All ten retries would take longer than Expect waits.
	fixed := withComposite(server{}, newComposite("extra", false, "files_open"))
	s.commit(fixed.manifests())
	s.app.Expect("Synced", "Healthy")
	s.expectStored(fixed)
}

func checkServerSideDiff(t *testing.T) {
	s := newArgoSite(t, 3)
	s.app.Patch("metadata: {annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=true}}")
	s.checkCoupledCommits(server{})

	// No other object can cure a composite's own text, so its dry run is denied.
	v := s.current.servers["team"]
	v.composites = []composite{{Name: "undescribed", Steps: v.composites[0].Steps}}
	s.current.servers["team"] = v
	s.commit(s.current.manifests())
	status := s.app.Expect("Unknown", "Healthy")
	expect.Contains(t, fmt.Sprint(status.Conditions), "ComparisonError", "[invalid-config]")
	expect.Contains(t, status.OperationState.Phase, "Succeeded")
}

// Argo CD deletes first, so the commit that Flux and Helm cannot land does land, unless PruneLast is set.
func checkPruneLast(t *testing.T) {
	both, _, unprefixed := collidingBackends()
	s := newArgoSite(t, 2)
	s.land(both)
	s.app.Patch("spec: {syncPolicy: {syncOptions: [PruneLast=true]}}")
	expect.Contains(t, fmt.Sprint(s.apply(unprefixed)), "[tool-collision]", "delete it in an earlier commit")
	// Argo CD's default way to delete waits for the garbage collector, which does not run here.
	s.app.Patch("spec: {syncPolicy: {syncOptions: [PrunePropagationPolicy=background]}}")
	s.land(unprefixed)
}

// With no backend, even the examples of mistakes are stored. Only ToolHive's own CRDs have the defaults that matter here.
func checkExamples(t *testing.T) {
	s := newArgoSite(t, 1)
	s.app.Patch("spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}")
	var manifests []string
	for _, name := range []string{"sound", "no-visibility", "mistyped-step", "contradiction", "collision"} {
		text, err := os.ReadFile(filepath.Join(cluster.Root(), "examples", name+".yaml"))
		expect.NoError(t, err)
		manifests = append(manifests, string(text))
	}
	expect.NoError(t, s.app.Sync(s.commit(strings.Join(manifests, "---\n"))))
	s.app.Expect("Synced", "Healthy")
}
