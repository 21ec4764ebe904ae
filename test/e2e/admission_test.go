package e2e

import (
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

func TestEveryFindingComesAtOnce(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	broken := vmcp("compositeTools:",
		"- "+compositeTool("lies", readOnlyClaim, "files_write"),
		"- "+compositeTool("mistyped", "", "files_raed"),
		"- "+compositeTool("files_read", "", "files_write"))
	s.apply(broken, denied("annotation-contradiction", "step-unresolved", "composite-collision").warning("visibility-missing").saying(
		"spec.config.compositeTools[0].annotations.readOnlyHint",
		"spec.config.compositeTools[1].steps[0].tool",
		"spec.config.compositeTools[2].name",
	))
}

func TestServerMayBeAppliedBeforeItsGroupAndBackends(t *testing.T) {
	t.Parallel()
	s := emptySpace(t, shared)
	s.apply(vmcp(allowAll, readOnlyFlow("files_read")), warned("unverified").saying(team))

	expect.NoError(t, s.cluster.CreateGroup(t.Context(), s.namespace, team))
	s.backend("files", readTool)
	s.try(vmcp(allowAll, readOnlyFlow("files_read")).named("later"), silent)
}

func TestStepForAWorkloadOnItsWayIsUnverified(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool)
	s.try(vmcp(allowAll, flow("tickets_search")), warned("unverified").saying("tickets"))
	s.try(vmcp(allowAll, flow("read")), denied("step-unresolved").saying("files_read"))
	s.try(vmcp(allowAll, flow("file_read")), denied("step-unresolved").saying("files_read", "aggregation.tools"))
}

// On a 422 or 409, kubectl apply --force would delete the live object.
func TestForcedApplyOfADeniedChangeKeepsTheLiveObject(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	s.apply(vmcp(allowAll, readOnlyFlow("files_read")), silent)
	identity := func() string {
		return s.do("", "get", "virtualmcpserver/gateway", "--output", "jsonpath={.metadata.uid} {.metadata.generation}")
	}
	before := identity()

	s.apply(vmcp(allowAll, readOnlyFlow("files_write")), denied("annotation-contradiction"), "--force")
	if after := identity(); after != before {
		t.Errorf("UID and generation went from %s to %s", before, after)
	}
}

// drift stores m, which must be sound, and then has its backend lose "read".
func drift(s *space, m manifest) *mcpserver.Backend {
	s.t.Helper()
	files := s.backend("files", readTool, writeTool)
	s.apply(m, silent)
	files.SetTools(writeTool)
	s.try(m.named("copy"), denied("step-unresolved"))
	return files
}

func TestOnlyWhatARequestMakesWorseIsDenied(t *testing.T) {
	s := newSpace(t)
	s.guard(noCachedLists)
	drift(s, vmcp(allowAll, flow("files_read")))

	old := "- " + compositeTool("flow", "", "files_read")
	s.apply(vmcp(allowAll, "compositeTools:", "- "+compositeTool("first", "", "files_write"), old),
		warned("step-unresolved").saying("compositeTools[1]"))
	s.apply(vmcp(allowAll, "compositeTools:", "- "+compositeTool("first", "", "files_wirte"), old),
		denied("step-unresolved").warning("step-unresolved").saying("files_wirte"))
	s.apply(vmcp(allowAll, flow("files_write")), silent)
}

func TestDriftedServerCanBeLabelledAndDeleted(t *testing.T) {
	s := newSpace(t)
	s.guard(noCachedLists)
	held := vmcp(allowAll, flow("files_read"))
	held.Finalizers = []string{"example.com/hold"}
	files := drift(s, held)
	s.waitIdle(files)
	files.Hang()
	requests := files.Requests()

	s.run(silent, "label", "virtualmcpserver/gateway", "tier=gold")
	s.run(silent, "delete", "virtualmcpserver/gateway", "--wait=false")
	if got := files.Requests() - requests; got != 0 {
		t.Errorf("the backend got %d requests, want none", got)
	}

	// A deletion timestamp alone excuses nothing.
	files.Resume()
	s.run(denied("step-unresolved"), "patch", "virtualmcpserver/gateway", "--type=json",
		`--patch=[{"op": "replace", "path": "/spec/config/compositeTools/0/steps/0/tool", "value": "files_wirte"}]`)

	s.run(silent, "patch", "virtualmcpserver/gateway", "--type=merge", `--patch={"metadata": {"finalizers": null}}`)
	if left := s.do("", "get", "virtualmcpservers", "--output", "name"); left != "" {
		t.Errorf("still stored: %s", left)
	}
}

func TestGitOpsDryRunIsNotDeniedWhatAnotherObjectCouldCure(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool)
	flux := []string{"--server-side", "--field-manager=kustomize-controller"}
	needsUpgrade := vmcp(allowAll, flow("files_new_tool"))

	s.try(needsUpgrade, denied("step-unresolved"), "--server-side")
	s.try(needsUpgrade, warned("step-unresolved"), flux...)
	s.apply(needsUpgrade, denied("step-unresolved"), flux...)
	s.try(vmcp(allow("conflictResolution: priority")), denied("invalid-config"), flux...)
}

func TestV1alpha1IsJudgedAlike(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	old := func(m manifest) manifest {
		m.APIVersion = cluster.Group + "/v1alpha1"
		return m
	}
	s.apply(old(vmcp(allowAll, readOnlyFlow("files_write"))), denied("annotation-contradiction"))
	s.apply(old(definition(readOnlyClaim, "files_read")), silent)
	s.apply(old(vmcp(allowAll, usesDefinition)), silent)
	s.apply(old(definition(readOnlyClaim, "files_write")), denied("annotation-contradiction"))
	s.try(old(vmcp("aggregation: {defaultVisibility: deny}")).named("pruned"), visibilityIgnored, "--validate=false")
}

var visibilityIgnored = denied("visibility-ignored").tolerating("visibility-missing").saying("defaultToolVisibility")

func TestPrunedVisibilityIsDenied(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	const entry = "tools: [{workload: files, filter: [read]}]"

	s.apply(vmcp("aggregation: {"+entry+"}", "defaultToolVisibility: deny"), visibilityIgnored.saying("spec.config.aggregation"))
	s.apply(vmcp("aggregation: {"+entry+"}", "agregation: {defaultToolVisibility: deny}"), visibilityIgnored.saying("agregation"))

	// This update changes nothing but the last-applied annotation.
	s.given(vmcp("aggregation: {" + entry + "}"))
	s.apply(vmcp("aggregation: {defaultVisibility: deny, "+entry+"}"), visibilityIgnored.saying("defaultVisibility"), "--validate=false")
	s.apply(vmcp("aggregation: {defaultToolVisibility: deny, "+entry+"}"), silent)
}
