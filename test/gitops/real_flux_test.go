package gitops_test

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/controllers"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

type newDeployer func(*testing.T, *cluster.Cluster, string) *controllers.Deployer

// newFluxSite returns a site at which each try is a new commit.
func newFluxSite(t *testing.T, create newDeployer, pace pace) (*site, *controllers.Deployer) {
	t.Helper()
	s := newSite(t, applier{name: "real Flux", tries: 2}, pace)
	deployer := create(t, shared, s.namespace)
	s.applier.try = func(_ *site, next state) error {
		deployer.Push(next.manifests())
		return deployer.Outcome()
	}
	return s, deployer
}

func TestRealFlux(t *testing.T) {
	controllers.StartFlux(t, shared)
	for kind, create := range map[string]newDeployer{"Kustomization": controllers.NewKustomization, "HelmRelease": controllers.NewHelmRelease} {
		inParallel(t, kind+"/mistakes", func(t *testing.T) {
			s, _ := newFluxSite(t, create, instantRollouts)
			s.checkMistakes(server{})
		})
		inParallel(t, kind+"/coupled commits", func(t *testing.T) {
			s, _ := newFluxSite(t, create, instantRollouts)
			s.checkCoupledCommits(server{})
		})
		inParallel(t, kind+"/a first sync with a typo", func(t *testing.T) { checkFirstSync(t, create) })
		inParallel(t, kind+"/scaled to zero", func(t *testing.T) { checkScaledToZero(t, create) })
	}
	inParallel(t, "Kustomization/drift", func(t *testing.T) {
		s, _ := newFluxSite(t, controllers.NewKustomization, instantRollouts)
		s.land(withTeam(server{}, "files_open"))
		s.drift(true)
		expect.Contains(t, s.tryOnce(s.current), "health check failed", "status: 'Failed'")
		s.drift(false)
		s.land(s.current)
	})
}

func checkFirstSync(t *testing.T, create newDeployer) {
	s, deployer := newFluxSite(t, create, pace{})
	deployer.Push(withTypo(server{}).manifests())
	tm := team{t: t, namespace: s.namespace}
	expect.Eventually(t, func() error {
		return expect.Missing(tm.field("virtualmcpserver/team", ".status.conditions[*].reason"), "BackendStarting")
	})
	s.operator.settle()
	expect.Contains(t, fmt.Sprint(deployer.Outcome()), "team status: 'Failed'")
}

func checkScaledToZero(t *testing.T, create newDeployer) {
	tm := newTeam(t)
	deployer := create(t, shared, tm.namespace)
	stopped := strings.ReplaceAll(commit(1, "files_read"), "  groupRef:", "  replicas: 0\n  groupRef:")
	deployer.Push(stopped)
	// This is what ToolHive's operator reports of the two.
	for object, phase := range map[string]string{"mcpserver/files": "Stopped", "virtualmcpserver/team": "Pending"} {
		expect.Eventually(t, func() error { return expect.Missing(tm.field(object, ".spec.replicas"), "0") })
		tm.patch(object, "--subresource=status", "--patch", `status: {phase: `+phase+`, conditions: [
  {type: Ready, status: "False", reason: NotReady, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)
	}
	expect.NoError(t, deployer.Outcome())

	// The first answer may have come before the vMCP's phase did.
	tm.waitVerified("Unknown", `"reason":"Unverified"`)
	deployer.Push(stopped)
	expect.NoError(t, deployer.Outcome())
}
