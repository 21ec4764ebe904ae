package review_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const sharingGuardrails = `
- {name: reads, tool: 'tool.readOnly || tool.backend != "b"'}
- {name: names, tool: '!tool.name.contains("wipe")'}
- {name: descriptions, tool: '!tool.description.contains("secret")'}
- {name: budget, server: size(tools) <= 4}
- {name: writers, server: 'size(tools.filter(t, !t.readOnly)) <= 1'}
- {name: beside-b, match: 'tools.exists(t, t.backend == "b")', tool: '!tool.composite'}
`

// sharingWorld has tool lists and guardrails of its own.
func sharingWorld(t *testing.T) *fixture.World {
	w := fixture.New(t)
	var err error
	w.Guardrails, err = guardrail.Parse([]byte(sharingGuardrails))
	expect.NoError(t, err)
	w.Put(`{kind: MCPServer, metadata: {name: a}, lists: [
		{name: get, annotations: {readOnlyHint: true}}, {name: put, description: A secret.}, {name: odd, inputSchema: {type: string}}]}`)
	w.Put(`{kind: MCPServer, metadata: {name: b}, lists: [{name: get, annotations: {readOnlyHint: true}}, {name: erase}]}`)
	return w
}

// randomVMCP picks each setting that bears on the tools from a few values, so that many vMCPs differ in just one.
func randomVMCP(random *rand.Rand, name string) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	entry := func(workload string) string {
		return fmt.Sprintf("{workload: %s%s%s}", workload,
			pick("", "", ", filter: [get]", ", filter: [put, erase]", ", excludeAll: true"),
			pick("", "", "", ", overrides: {get: {name: wipe}}", ", overrides: {get: {description: A secret.}}",
				", overrides: {erase: {description: Safe., annotations: {readOnlyHint: true}}}"))
	}
	strategy := pick("prefix", "prefix, conflictResolutionConfig: {prefixFormat: x_}", "manual",
		"priority, conflictResolutionConfig: {priorityOrder: [a, b]}", "priority, conflictResolutionConfig: {priorityOrder: [b]}")
	forbid := pick(`resource == Tool::"b_erase")`, `resource == Tool::"get")`, "resource) when { resource.idempotentHint }")
	return fmt.Sprintf(`{metadata: {name: %s}, spec: {
		incomingAuth: {type: anonymous, authzConfig: {type: inline, inline: {policies: ['permit(principal, action, resource);', 'forbid(principal, action, %s;']}}},
		config: {%s compositeToolRefs: [{name: flow}], aggregation: {conflictResolution: %s, tools: [%s, %s]}}}}`,
		name, forbid, pick("", "", "optimizer: {},"), strategy, entry("a"), entry("b"))
}

func flowCalling(tool string) string {
	return fmt.Sprintf(`{kind: VirtualMCPCompositeToolDefinition, metadata: {name: flow}, spec: {name: flow, description: Flows., steps: [{id: one, tool: %s}]}}`, tool)
}

func TestAChangeToASharedObjectFindsInEachVMCPWhatItFindsInThatOneAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var vmcps []string
	for i := range 60 {
		vmcps = append(vmcps, randomVMCP(random, fmt.Sprint("tools-", i)))
	}
	for name, updated := range map[string]string{
		"a definition": flowCalling("b.erase"),
		"a backend":    `{kind: MCPServer, metadata: {name: a}, spec: {groupRef: {name: other}}}`,
	} {
		faultsIn := func(vmcps ...string) (faults []string) {
			w := sharingWorld(t)
			w.Put(flowCalling("a.get"))
			for _, v := range vmcps {
				w.Put(v)
			}
			change := review.Change{New: w.Decode(updated)}
			change.Old = w.View().Get(toolhive.RefTo(change.New))
			for _, f := range w.Review(change) {
				for _, root := range append(f.MoreRoots, f.Root.Name) {
					faults = append(faults, fmt.Sprint(root, " ", f.Rule, " ", f.Message))
				}
			}
			return faults
		}
		var alone []string
		for _, v := range vmcps {
			alone = append(alone, faultsIn(v)...)
		}
		got, want := text.Distinct(faultsIn(vmcps...)), text.Distinct(alone)
		if len(want) < len(vmcps)/2 || !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, want)
		}
	}
}

func TestAVMCPsCredentialsAreNotTriedForAnotherOfItsGroup(t *testing.T) {
	w := fixture.New(t)
	w.Put(`{kind: MCPExternalAuthConfig, metadata: {name: exchange}, spec: {type: tokenExchange}}`)
	w.Put(`{kind: MCPServer, metadata: {name: notes}, spec: {externalAuthConfigRef: {name: exchange}}}`)
	for _, name := range []string{"first-anonymous", "second-oidc", "third-anonymous"} {
		_, authType, _ := strings.Cut(name, "-")
		w.Put(fmt.Sprintf(`{metadata: {name: %s}, spec: {incomingAuth: {type: %s}}}`, name, authType))
	}
	var losing []string
	batch := resolve.NewBatch(w.View())
	for _, v := range w.View().Users(toolhive.Ref{Kind: toolhive.KindGroup, Name: "team"}) {
		if config := batch.VMCP(v); config.Backends[0].Loss != nil {
			losing = append(losing, config.Root.Name)
		}
	}
	if want := []string{"first-anonymous", "third-anonymous"}; !slices.Equal(losing, want) {
		t.Errorf("%q lose the backend, want %q", losing, want)
	}
}
