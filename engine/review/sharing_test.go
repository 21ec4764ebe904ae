package review_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

const sharingGuardrails = `
- {name: reads, tool: 'tool.readOnly || tool.backend != "b"'}
- {name: names, tool: '!tool.name.contains("wipe")'}
- {name: descriptions, tool: '!tool.description.contains("secret")'}
- {name: budget, server: size(tools) <= 4}
- {name: writers, server: 'size(tools.filter(t, !t.readOnly)) <= 1'}
- {name: beside-b, match: 'tools.exists(t, t.backend == "b")', tool: '!tool.composite'}
`

// sharingWorld has tool lists and guardrails of its own, so it shares nothing that is remembered of another world's.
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
// Spaces pad its policies, which then differ in nothing else from those of the same choices.
func randomVMCP(random *rand.Rand, name string, spaces int) string {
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
		incomingAuth: {type: anonymous, authzConfig: {type: inline, inline: {policies: ['permit(principal, action, resource);%s', 'forbid(principal, action, %s;']}}},
		config: {%s compositeToolRefs: [{name: flow}], aggregation: {conflictResolution: %s, tools: [%s, %s]}}}}`,
		name, strings.Repeat(" ", spaces), forbid, pick("", "", "optimizer: {},"), strategy, entry("a"), entry("b"))
}

func flowCalling(tool string) string {
	return fmt.Sprintf(`{kind: VirtualMCPCompositeToolDefinition, metadata: {name: flow}, spec: {name: flow, description: Flows., steps: [{id: one, tool: %s}]}}`, tool)
}

func describeFindings(findings []policy.Weighed) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, string(f.Level)+" "+f.SeenFrom(toolhive.Ref{}))
	}
	slices.Sort(lines)
	return lines
}

func TestWhatWasJudgedBeforeNeverChangesAReport(t *testing.T) {
	used := sharingWorld(t)
	var reports []engine.Report // They keep in memory all that could be shared.
	for i := range 600 {
		judge := func(w *fixture.World, spaces int) engine.Report {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			installed, err := release.Parse([]string{"v0.40.1", release.Newest, "v0.50.0"}[random.IntN(3)], "in this test")
			expect.NoError(t, err)
			w.Store.GiveRelease(installed)
			w.Put(flowCalling([]string{"b.erase", "a.get"}[random.IntN(2)]))
			v, _ := w.Decode(randomVMCP(random, "tools", spaces)).(*toolhive.VirtualMCPServer)
			return w.Report(v)
		}
		got, want := judge(used, 0), judge(sharingWorld(t), i+1)
		reports = append(reports, got)
		if !slices.Equal(servedNames(got), servedNames(want)) || !slices.Equal(describeFindings(got.Findings), describeFindings(want.Findings)) {
			t.Fatalf("%s\ngot  %q\n%q\nwant %q\n%q", got.Config.VMCP.Manifest().Spec(),
				servedNames(got), describeFindings(got.Findings), servedNames(want), describeFindings(want.Findings))
		}
	}
	runtime.KeepAlive(reports)
}

func TestAChangeToASharedObjectFindsInEachVMCPWhatItFindsInThatOneAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var vmcps []string
	for i := range 60 {
		vmcps = append(vmcps, randomVMCP(random, fmt.Sprint("tools-", i), 0))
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
	for _, config := range engine.Configs(w.View(), w.View().Get(toolhive.Ref{Kind: toolhive.KindGroup, Name: "team"})) {
		if config.Backends[0].Loss != nil {
			losing = append(losing, config.Root.Name)
		}
	}
	if want := []string{"first-anonymous", "third-anonymous"}; !slices.Equal(losing, want) {
		t.Errorf("%q lose the backend, want %q", losing, want)
	}
}
