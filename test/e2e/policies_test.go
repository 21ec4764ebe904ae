package e2e

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// forbidding is YAML for Cedar's options, under which all but one tool is permitted.
func forbidding(tool string) string {
	return fmt.Sprintf(`{policies: ['permit(principal, action, resource);', 'forbid(principal, action, resource == Tool::"%s");']}`, tool)
}

// authorizedBy is vmcp with more fields in its incomingAuth.
func authorizedBy(fields, config string) manifest {
	return object("VirtualMCPServer", "gateway", "groupRef: {name: team}\nincomingAuth: {type: anonymous, "+fields+"}\nconfig: {"+config+"}")
}

func (s *space) putPolicyFile(content string) {
	s.t.Helper()
	s.do(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cedar"}, "data": {"authz.json": %q}}`, content), "apply", "-f", "-")
}

func policyFile(tool string) string {
	return `{version: "1.0", type: cedarv1, cedar: ` + forbidding(tool) + `}`
}

const fromConfigMap = "authzConfig: {type: configMap, configMap: {name: cedar}}"

func TestPoliciesInAConfigMap(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	gateway := authorizedBy(fromConfigMap, allowAll)
	s.try(gateway, warned("unverified").saying(`ConfigMap "cedar" does not exist`))

	s.putPolicyFile("password: [hunter2")
	s.try(gateway, verdict{denials: []string{"invalid-config"}, unsaid: []string{"hunter2"}})

	// The broken value was read a moment ago, and its repair must count at once.
	s.putPolicyFile(policyFile("files_write"))
	s.expectAtOnce(silent, gateway.text(t), applyArgs(nil)...)
	s.try(authorizedBy(fromConfigMap, allow(`conflictResolutionConfig: {prefixFormat: "x_"}`)), denied("restriction-ignored").saying(`"x_write"`))
}

func TestAuditFollowsPoliciesAndTheToolsThatTheyName(t *testing.T) {
	s := auditedSpace(t)
	files := s.auditedBackend()
	s.guard("--audit-interval=1s")
	s.putPolicyFile(policyFile("files_write"))
	gateway := authorizedBy(fromConfigMap, allowAll)
	s.given(gateway)
	s.waitVerified(gateway, metav1.ConditionTrue)

	s.putPolicyFile(policyFile("write"))
	s.waitVerified(gateway, metav1.ConditionFalse, "restriction-ignored")
	s.putPolicyFile(policyFile("files_write"))
	s.waitVerified(gateway, metav1.ConditionTrue)

	files.SetTools(readTool, mcpserver.Tool("store", mcpserver.NoHints))
	s.waitVerified(gateway, metav1.ConditionTrue, "policy-unmatched")
}

func TestAnMCPAuthzConfigIsJudgedThroughItsServers(t *testing.T) {
	s := auditedSpace(t)
	s.auditedBackend()
	s.guard("--audit-interval=1h")
	shared := func(tool string) manifest {
		return object("MCPAuthzConfig", "shared", "{type: cedarv1, config: "+forbidding(tool)+"}")
	}
	gateway := authorizedBy("authzConfigRef: {name: shared}", allowAll)
	s.given(shared("files_write"), gateway)
	s.waitVerified(gateway, metav1.ConditionTrue)

	s.try(shared("write"), denied("restriction-ignored").saying(`"files_write"`))
	s.apply(shared("write"), warned("restriction-ignored").saying("Flux and Helm"), "--field-manager=helm")
	s.waitVerified(gateway, metav1.ConditionFalse, "restriction-ignored")
}
