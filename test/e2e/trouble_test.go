package e2e

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// With an interval of an hour, only a watch can have prompted these audits.
func TestAuditFollowsToolHivesWord(t *testing.T) {
	s := auditedSpace(t)
	s.auditedBackend()
	server := vmcp(allowAll)
	s.given(server)
	s.guard("--audit-interval=1h")
	report := func(status string) {
		s.do("", "patch", "virtualmcpserver/gateway", "--subresource=status", "--type=merge", "--field-manager=operator", "--patch=status: "+status)
	}
	waitFailed := func(words string) {
		t.Helper()
		s.eventually(func() error {
			c := meta.FindStatusCondition(s.get(server).Status.Conditions, "ToolsVerified")
			return expect.Missing(fmt.Sprint(c), "Status:Unknown", "Reason:ToolHiveFailed", words)
		})
	}
	s.waitVerified(server, metav1.ConditionTrue)

	report(`{observedGeneration: 1, phase: Pending,
		conditions: [{type: Valid, status: "True", reason: Passed, message: "", lastTransitionTime: "2020-01-01T00:00:00Z"}]}`)
	waitFailed("made no Deployment")

	s.do(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: gateway, labels: {toolhive: "true", app: virtualmcpserver}},
		spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: vmcp, image: vmcp}]}}}}`, "apply", "-f", "-")
	s.waitVerified(server, metav1.ConditionTrue)

	report(`{phase: Failed, message: it broke}`)
	waitFailed(`"it broke"`)
}
