package e2e

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var (
	contradiction = vmcp(allowAll, readOnlyFlow("files_write"))
	mistypedStep  = vmcp(allowAll, flow("files_raed"))
)

func TestEachRuleHasItsOwnSeverity(t *testing.T) {
	s := newSpace(t)
	s.guard("--rule", "annotation-contradiction=warn", "--rule", "composite-collision=off", "--rule", "visibility-missing=deny")
	s.backend("files", readTool, writeTool)
	s.try(mistypedStep, denied("step-unresolved"))
	s.try(contradiction, warned("annotation-contradiction"))
	s.try(vmcp(allowAll, composite("files_read", "", "files_write")), silent)
	s.try(vmcp(flow("files_read")), denied("visibility-missing"))
}

func TestWarnOnly(t *testing.T) {
	s := newSpace(t)
	s.guard("--warn-only")
	s.backend("files", readTool, writeTool)
	s.apply(contradiction, warned("annotation-contradiction"))
	s.apply(vmcp(allow("conflictResolution: priority")), warned("invalid-config"))
}

func TestWarnOnlyHoldsInListedNamespacesAlone(t *testing.T) {
	lenient := newSpace(t)
	strict := spaceIn(t, shared)
	strict.routeTo(lenient.guard("--warn-only-namespaces", "elsewhere,"+lenient.namespace), 0)
	lenient.backend("files", readTool, writeTool)
	strict.backend("files", readTool, writeTool)

	lenient.apply(contradiction, warned("annotation-contradiction"))
	strict.apply(contradiction, denied("annotation-contradiction"))
}

func TestWaiverHoldsInListedNamespacesAlone(t *testing.T) {
	allowed := newSpace(t)
	other := spaceIn(t, shared)
	other.routeTo(allowed.guard("--waiver-namespaces", allowed.namespace), 0)
	allowed.backend("files", readTool, writeTool)
	other.backend("files", readTool, writeTool)
	const waiver = "annotation-contradiction: the backend's hints are wrong"

	other.apply(contradiction.waiving(waiver), denied("annotation-contradiction").saying("waiver", "not honoured"))
	allowed.try(mistypedStep.waiving(waiver), denied("step-unresolved"))
	allowed.apply(contradiction.waiving("step-unresolved: another\n"+waiver), warned("annotation-contradiction").saying("waive"))

	got := allowed.kubectl(contradiction.named("typo").waiving("annotations-contradiction: typo").text(t), applyArgs(nil)...)
	expect.NoError(t, listsRules(got.Stderr))
}

func TestMistypedRuleStopsTheWebhookFromStarting(t *testing.T) {
	t.Parallel()
	w, err := shared.StartWebhook(t.Context(), cluster.WebhookOptions{Flags: []string{noAudit, "--rule", "annotations-contradiction=warn"}})
	if err == nil || w == nil {
		t.Fatalf("got %v, want the process to exit", err)
	}
	if w.Stop() == nil {
		t.Error("it exited with 0")
	}
	expect.NoError(t, listsRules(w.Logs()))
}

// listsRules checks the complaint about "annotations-contradiction".
func listsRules(message string) error {
	for _, id := range []string{"annotations-contradiction", "annotation-contradiction", "step-unresolved", "exposure"} {
		if !strings.Contains(message, id) {
			return fmt.Errorf("want %s in: %s", id, message)
		}
	}
	return nil
}
