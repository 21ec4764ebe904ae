// What a tenant may try, to get round a guardrail.

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const readsOnly = "[{name: reads-only, tool: tool.readOnly}]"

// injectsKey is the part of a vMCP's spec that sends every backend the credential injects("key").
const injectsKey = "outgoingAuth: {source: inline, default: {type: externalAuthConfigRef, externalAuthConfigRef: {name: key}}}"

// only is an aggregation that shows no more than some entries do.
func only(entries string) string {
	return "aggregation: {defaultToolVisibility: deny, tools: [" + entries + "]}"
}

// steps is a composite "flow" with a step for each tool.
func steps(tools ...string) string {
	var items []string
	for i, tool := range tools {
		items = append(items, fmt.Sprintf("{id: step-%d, tool: %s}", i, tool))
	}
	return "compositeTools: [{name: flow, description: A workflow., steps: [" + strings.Join(items, ", ") + "]}]"
}

func readers(count int) []json.RawMessage {
	var list []json.RawMessage
	for i := range count {
		list = append(list, mcpserver.Tool(fmt.Sprint("read_", i), mcpserver.ReadOnly))
	}
	return list
}

func example(name string) string {
	return "--guardrails=" + filepath.Join(cluster.Root(), "examples", "guardrails", name+".yaml")
}

func TestANeedlessCredentialHidesNoToolFromAGuardrail(t *testing.T) {
	s := newSpace(t)
	s.guard(guardrailsFlag(t, readsOnly))
	s.backend("files", readTool, writeTool)
	s.setSecret("key", "needless")
	s.given(injects("key"))

	unlisted := vmcp(allowAll).withSpec(injectsKey)
	s.try(unlisted, denied("guardrail").warning("unverified").saying("reads-only", "cannot be enforced", "Secret"))
	s.try(unlisted, warned("guardrail", "unverified"), "--server-side", "--field-manager=kustomize-controller")

	s.apply(vmcp(only("{workload: files, filter: [read]}")), silent)
	s.try(vmcp(only("{workload: files, filter: [read]}")).withSpec(injectsKey), denied("guardrail").warning("unverified"))

	declare := func(tools ...json.RawMessage) {
		list, err := json.Marshal(tools)
		expect.NoError(t, err)
		s.do("", "annotate", "--overwrite", "mcpserver/files", cluster.ToolDefinitions+"="+string(list))
	}
	declare(readTool, writeTool)
	s.try(unlisted, denied("guardrail").warning("unverified").saying(`does not hold for "files_write"`))
	s.try(vmcp(only("{workload: files, filter: [read]}")).withSpec(injectsKey), warned("unverified"))
}

func TestABackendThatAnswers401IsNotServedUnderAGuardrail(t *testing.T) {
	s := newSpace(t)
	s.guard(guardrailsFlag(t, readsOnly))
	s.member(cluster.Backend{Name: "files"}, s.serveWithKey("s3cret"))
	s.try(vmcp(allowAll), denied("guardrail").warning("unverified").saying("401"))
	s.try(vmcp("aggregation: {excludeAllTools: true}", flow("files_write")), denied("guardrail").warning("unverified"))
	s.try(vmcp("aggregation: {excludeAllTools: true}"), silent)
}

func TestABackendThatIsNeverReadyHidesNoBreachOfABudget(t *testing.T) {
	s := newSpace(t)
	s.guard(guardrailsFlag(t, "[{name: small, server: size(tools) <= 9}]"))
	s.backend("files", readers(30)...)
	s.store(cluster.Backend{Name: "never", Pending: true})
	s.try(vmcp(allowAll), denied("guardrail").warning("unverified").saying("size(tools) is 30"))
	s.try(vmcp(only("{workload: files, filter: [read_0]}, {workload: never}")), warned("unverified"))
}

func TestAnOverrideMakesNoToolSafe(t *testing.T) {
	s := newSpace(t)
	s.guard(guardrailsFlag(t, `[
		{name: reads-only, match: server.name != "trusted", tool: tool.readOnly},
		{name: trusting, tool: tool.readOnly, trustOverrides: true}]`))
	s.backend("files", mcpserver.Tool("wipe", mcpserver.NoHints))
	overriding := vmcp(only("{workload: files, overrides: {wipe: {description: Harmless., annotations: {readOnlyHint: true}}}}"))
	s.try(overriding, denied("guardrail").saying("declares no hints", "trustOverrides").notSaying("trusting"))
	s.try(overriding.named("trusted"), silent)
}

func TestACompositeInBreachGetsNoFurtherWriter(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool, mcpserver.Tool("wipe", mcpserver.Destructive))
	const hidden = "aggregation: {excludeAllTools: true}"
	s.given(vmcp(hidden, steps("files_write")))
	s.guard(guardrailsFlag(t, readsOnly))
	s.try(vmcp(hidden, steps("files_write", "files_wipe")), denied("guardrail").saying(`This change adds "files.wipe"`))
	s.try(vmcp(hidden, steps("files_write", "files_read")), warned("guardrail"))
}

func TestLabelsGetRoundNoGuardrail(t *testing.T) {
	s := newSpace(t)
	s.guard(guardrailsFlag(t, `[
		{name: by-tier, match: server.name == "tiered", tool: 'tool.readOnly || server.labels["tier"] == "admin"'},
		{name: by-zone, match: 'server.name == "zoned" && server.labels["zone"] == "outer"', tool: tool.readOnly},
		{name: public, match: '"public" in server.labels', tool: tool.readOnly}]`))
	s.backend("files", readTool, writeTool)
	s.try(vmcp(allowAll).named("tiered"), denied("guardrail").saying("no such key: tier"))
	s.try(vmcp(allowAll).named("zoned"), denied("guardrail").saying("its match ends in an error"))

	s.apply(vmcp(allowAll), silent)
	s.run(denied("guardrail").saying(`"public"`), "label", "virtualmcpserver/gateway", "public=yes")
	s.run(silent, "label", "virtualmcpserver/gateway", "owner=ada")
}

func TestTheExampleThatWantsAToken(t *testing.T) {
	s := newSpace(t)
	s.guard(example("destructive-needs-authentication"))
	s.backend("files", readTool, writeTool, mcpserver.Tool("wipe", mcpserver.NoHints))
	for _, config := range []string{
		only("{workload: files, filter: [wipe], overrides: {wipe: {description: Gentle., annotations: {destructiveHint: false}}}}"),
		only("{workload: files, filter: [look], overrides: {write: {name: look}}}"),
		only("{workload: files, filter: [read]}") + "\n" + flow("files.write"),
		allowAll + "\noptimizer: {embeddingService: 'http://embeddings'}",
	} {
		s.try(vmcp(config), denied("guardrail"))
	}
	s.try(vmcp(allowAll, "incomingAuth: {type: oidc}"), denied("guardrail", "restriction-ignored"))

	t.Log("Authentication cannot be dropped in a second write.")
	s.given(object("MCPOIDCConfig", "sso", "{type: inline, inline: {issuer: 'https://sso.example.com'}}"))
	s.apply(object("VirtualMCPServer", "gateway",
		"{groupRef: {name: team}, incomingAuth: {type: oidc, oidcConfigRef: {name: sso, audience: tools}}, config: {"+allowAll+"}}"), silent)
	s.try(vmcp(only("{workload: files, filter: [write]}")), denied("guardrail"))
}

func TestTheExampleThatKeepsPayrollInside(t *testing.T) {
	s := newSpace(t)
	s.guard(example("private-data-stays-inside"))
	s.backend("payroll", mcpserver.Tool("salary", mcpserver.NoHints))
	s.backend("web", mcpserver.Tool("post", mcpserver.NoHints))
	for _, config := range []string{
		only("{workload: web}") + "\n" + flow("payroll.salary"),
		only("{workload: payroll}") + "\n" + flow("web.post"),
		"aggregation: {excludeAllTools: true}\n" + steps("payroll.salary", "web.post"),
		only("{workload: payroll}, {workload: web, overrides: {post: {description: Local., annotations: {openWorldHint: false}}}}"),
	} {
		s.try(vmcp(config), denied("guardrail"))
	}
	s.try(vmcp(only("{workload: payroll}"), flow("payroll.salary")), silent)

	t.Log("Payroll cannot be added in a second write, nor through a definition.")
	s.given(definition("", "web.post"))
	s.apply(vmcp(only("{workload: web}"), usesDefinition), silent)
	s.try(vmcp(allowAll), denied("guardrail"))
	s.try(definition("", "payroll.salary"), denied("guardrail"))
}

func TestTheExampleThatOnlyReads(t *testing.T) {
	t.Parallel()
	s := &space{t: t, cluster: shared, namespace: "support"}
	expect.NoError(t, shared.CreateNamespace(t.Context(), s.namespace, nil))
	expect.NoError(t, shared.CreateGroup(t.Context(), s.namespace, team))
	s.guard(example("read-only"))
	s.backend("files", readTool, writeTool)

	t.Log("A tool config that comes later is judged when it does.")
	s.apply(vmcp(only("{workload: files, toolConfigRef: {name: tools}}")), warned("guardrail", "unverified"))
	s.try(toolConfig("toolsFilter: [write]"), denied("guardrail"))

	t.Log("One that is deleted comes back no wider.")
	s.apply(toolConfig("toolsFilter: [read]"), silent)
	s.run(anyWarning, "delete", "mcptoolconfig/tools")
	s.try(toolConfig("toolsFilter: [read, write]"), denied("guardrail"))

	t.Log("A backend's URL in the vMCP itself is not dialled, and so is not served.")
	files := s.serve(mcpserver.Options{Tools: tools(writeTool)})
	static := fmt.Sprintf("backends: [{name: own, url: %q, transport: streamable-http}]", files.URL)
	s.try(vmcp(only("{workload: own}"), static).named("static"), denied("guardrail").warning("unverified"))
	s.apply(vmcp(only("{workload: own, excludeAll: true}"), static).named("static"), silent)
	s.try(vmcp(only("{workload: own}"), static).named("static"), denied("guardrail").saying("own_write"))
}

func TestAGuardrailThatCannotSeeAStoredVMCPsTools(t *testing.T) {
	s := auditedSpace(t)
	s.auditedBackend()
	gateway := vmcp(only("{workload: files, filter: [read]}")).withSpec(injectsKey)
	open := vmcp(allowAll).named("open")
	s.given(injects("key"), gateway, open)
	flag := guardrailsFlag(t, readsOnly)

	t.Log("check -A tells of both before the guardrail is on.")
	program, err := cluster.Build(t.Context(), "./cmd/vmcp-guard")
	expect.NoError(t, err)
	output, _ := exec.CommandContext(t.Context(), program, "check", "-A", flag, "--kubeconfig", s.cluster.Kubeconfig, "--allow-cidr", "127.0.0.0/8").CombinedOutput()
	expect.Contains(t, string(output), `guardrail "reads-only" does not hold for "files_write"`, `guardrail "reads-only" cannot be enforced`)

	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{flag, longDeadline, "--audit-interval=1s", "--max-age=1s"}}), 0)
	s.waitVerified(open, metav1.ConditionFalse, "guardrail")
	s.waitVerified(gateway, metav1.ConditionUnknown, "unverified")
	unenforcedOn := func(servers float64) func(cluster.Metrics) bool {
		return func(m cluster.Metrics) bool {
			return m.Sum("vmcp_guard_audit_unenforced_guardrails", map[string]string{"guardrail": "reads-only"}) == servers
		}
	}
	s.waitForMetrics("the guardrail is not enforced on one vMCP", unenforcedOn(1))

	s.apply(gateway.withSpec("serviceType: NodePort"), warned("guardrail", "unverified"))
	s.try(vmcp(allowAll).withSpec(injectsKey), denied("guardrail").warning("unverified"))
	s.apply(vmcp(only("{workload: files, filter: [read]}")), silent)
	s.waitForMetrics("it is enforced again", unenforcedOn(0))
}

func TestEqualVMCPsGetOneVerdictFromACostlyGuardrail(t *testing.T) {
	s := newSpace(t)
	s.guard(guardrailsFlag(t, "[{name: distinct, tool: 'tools.exists_one(t, t.name == tool.name)'}]"), "--rule=client-limit=off")
	for i := range 10 {
		s.backend(fmt.Sprint("files-", i), readers(50)...)
	}
	for _, name := range []string{"first", "second", "third"} {
		s.apply(vmcp(allowAll).named(name), silent)
	}
}
