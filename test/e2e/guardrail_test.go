package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

func guardrailsFlag(t *testing.T, guardrails string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "guardrails.yaml")
	expect.NoError(t, os.WriteFile(file, []byte(guardrails), 0o600))
	return "--guardrails=" + file
}

func TestAGuardrailHoldsAtAdmissionAndInTheAudit(t *testing.T) {
	s := auditedSpace(t)
	files := s.auditedBackend()
	flag := guardrailsFlag(t, "[{name: reads-only, tool: tool.readOnly, message: Only read.}]")
	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{flag, longDeadline, "--audit-interval=1s", "--max-age=1s"}}), 0)

	s.try(vmcp(allowAll), denied("guardrail").saying("reads-only", "files_write", "Only read."))
	s.try(vmcp(allowAll).waiving("guardrail: we need it"), denied("guardrail").saying("not honoured"))
	gateway := vmcp(allow("tools: [{workload: files, toolConfigRef: {name: tools}}]"))
	s.given(toolConfig("toolsFilter: [read]"))
	s.apply(gateway, silent)
	s.try(toolConfig("toolsFilter: [read, write]"), denied("guardrail").saying("split the commit"), "--field-manager=helm")

	files.SetTools(mcpserver.Tool("read", mcpserver.Destructive))
	s.waitVerified(gateway, metav1.ConditionFalse, "guardrail")
	s.apply(gateway.withSpec("serviceType: NodePort"), warned("guardrail"))
}

func TestABadGuardrailStopsTheWebhookAtStart(t *testing.T) {
	t.Parallel()
	program, err := cluster.Build(t.Context(), "./cmd/webhook")
	expect.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), program, guardrailsFlag(t, "- name: reads-only\n  tool: tool.readonly")).CombinedOutput()
	if err == nil {
		t.Error("the webhook started")
	}
	expect.Contains(t, string(output), `"reads-only"`, "line 2", "1:5", "readonly")
}
