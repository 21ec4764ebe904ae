package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

var countTool = json.RawMessage(`{
	"name": "count",
	"inputSchema": {"type": "object", "required": ["limit"], "properties": {"limit": {"type": "integer"}, "query": {"type": "string"}}},
	"outputSchema": {"type": "object", "properties": {"total": {"type": "integer"}}}
}`)

// counts is a composite whose step calls web_count with these arguments.
func counts(arguments string) string {
	return `compositeTools:
- name: flow
  description: A workflow.
  parameters: {type: object, required: [max], properties: {max: {type: integer}, optional: {type: string}}}
  steps: [{id: only, tool: web_count, arguments: {` + arguments + `}}]`
}

// Each case is a mistake with its verdict, and the fix that the message asks for.
func TestMistakesAndTheirFixes(t *testing.T) {
	t.Parallel()
	root := spaceIn(t, shared)
	root.backend("web", mcpserver.Tool("fetch", mcpserver.ReadOnly), countTool, writeTool)
	root.backend("files", readTool, writeTool)
	const (
		hidesWeb = "tools: [{workload: web, excludeAll: true}]"
		manual   = "conflictResolution: manual, tools: "
		priority = "conflictResolution: priority, conflictResolutionConfig: {priorityOrder: "
	)
	prefix := func(length int) string {
		return allow("conflictResolutionConfig: {prefixFormat: '{workload}" + strings.Repeat("_", length-len("files")-len("write")) + "'}")
	}

	for name, tc := range map[string]struct {
		broken manifest
		want   verdict
		fixed  manifest
	}{
		"filter holds the name from before a rename": {
			vmcp(allow("tools: [{workload: web, filter: [fetch], overrides: {fetch: {name: download}}}]")),
			warned("filter-unmatched").saying("spec.config.aggregation.tools[0].filter[0]", "download"),
			vmcp(allow("tools: [{workload: web, filter: [download], overrides: {fetch: {name: download}}}]")),
		},
		"integer argument is a word": {
			vmcp(allowAll, counts(`limit: "seven"`)),
			denied("step-arguments").saying("arguments.limit", "seven", "integer"),
			vmcp(allowAll, counts(`limit: "7"`)),
		},
		"required argument is absent": {
			vmcp(allowAll, counts(`query: a`)),
			denied("step-arguments").saying("limit"),
			vmcp(allowAll, counts(`query: a, limit: 7`)),
		},
		"template feeds a hidden tool's integer": {
			vmcp(allow(hidesWeb), counts(`limit: "{{ .params.max }}"`)),
			warned("argument-type").saying("arguments.limit", "hid"),
			vmcp(allowAll, counts(`limit: "{{ json .params.max }}"`)),
		},
		"optional parameter has no default": {
			vmcp(allowAll, counts(`limit: 1, query: "{{ .params.optional }}"`)),
			warned("template-reference").saying("optional", "<no value>"),
			vmcp(allowAll, counts(`limit: 1, query: "{{ if .params.optional }}{{ .params.optional }}{{ end }}"`)),
		},
		"template does not parse": {
			vmcp(allowAll, counts(`limit: "{{ .params.max"`)),
			denied("invalid-config").saying("arguments.limit"),
			vmcp(allowAll, counts(`limit: "{{ json .params.max }}"`)),
		},
		"prefix takes a name to 70 characters": {
			vmcp(prefix(70)),
			warned("tool-name").saying("64"),
			vmcp(prefix(64)),
		},
		"override has only annotations": {
			vmcp(allow("tools: [{workload: web, overrides: {count: {annotations: {readOnlyHint: true}}}}]")),
			denied("invalid-config").saying("overrides", "name: ", "count"),
			vmcp(allow("tools: [{workload: web, overrides: {count: {name: count, annotations: {readOnlyHint: true}}}}]")),
		},
		"override calls a writer read-only": {
			vmcp(allow("tools: [{workload: web, overrides: {write: {name: write, annotations: {readOnlyHint: true}}}}]")),
			warned("override-contradiction").saying("readOnlyHint"),
			vmcp(allow("tools: [{workload: web, overrides: {write: {name: write}}}]")),
		},
		"read-only claim over a tool that declares nothing": {
			vmcp(allowAll, strings.Replace(counts("limit: 1"), "steps:", "annotations: {readOnlyHint: true}\n  steps:", 1)),
			denied("annotation-contradiction").saying("count").notSaying("declares readOnlyHint: false"),
			vmcp(allowAll, counts("limit: 1")),
		},
		"read-only claim over a hidden tool": {
			vmcp(allow(hidesWeb), readOnlyFlow("web_fetch")),
			denied("annotation-hidden-step").saying("fetch", "hid"),
			vmcp(allow(hidesWeb), flow("web_fetch")),
		},
		"composite takes a shown tool's name": {
			vmcp(allowAll, composite("web_fetch", "", "files_read")),
			denied("composite-collision").saying("web_fetch"),
			vmcp(allow(hidesWeb), composite("web_fetch", "", "files_read")),
		},
		"two tools share a name under manual": {
			vmcp(allow(manual + "[{workload: web}]")),
			denied("tool-collision").saying("write", "web", "files"),
			vmcp(allow(manual + "[{workload: web, overrides: {write: {name: post}}}]")),
		},
		"unranked backend loses a tool": {
			vmcp(allow(priority + "[web]}")),
			warned("tool-shadowed").saying("write", "files"),
			vmcp(allow(priority + "[web, files]}")),
		},
		"entry names no member": {
			vmcp(allow("tools: [{workload: wbe, excludeAll: true}]")),
			warned("workload-unknown").saying("wbe", "web"),
			vmcp(allow(hidesWeb)),
		},
		"server has a backend's name": {
			vmcp(allowAll).named("web"),
			warned("workload-collision").saying("Deployment"),
			vmcp(allowAll),
		},
		"unknown key": {
			vmcp(allowAll, "compositTools: []"),
			warned("unknown-field").saying("compositTools", "compositeTools"),
			vmcp(allowAll, "compositeTools: []"),
		},
		"no default visibility": {
			vmcp("aggregation: {" + hidesWeb + "}"),
			warned("visibility-missing").saying("files", "defaultToolVisibility"),
			vmcp("aggregation: {defaultToolVisibility: deny, " + hidesWeb + "}"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := root.in(t)
			s.try(tc.broken, tc.want)
			s.try(tc.fixed, silent)
		})
	}
}

func TestUpgradeThatShadowsAnUnrankedTool(t *testing.T) {
	s := newSpace(t)
	s.guard(noCachedLists)
	a := s.backend("alpha", readTool)
	s.backend("beta", writeTool)
	m := vmcp(allow("conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [alpha]}"))
	s.try(m, silent)
	a.SetTools(readTool, writeTool)
	s.try(m, warned("tool-shadowed").saying("write", "alpha", "beta"))
}

// A backend's proxy applies its MCPToolConfig, so the server lists the result.
func TestBackendsOwnFilterAllowsADroppedTool(t *testing.T) {
	s := newSpace(t)
	s.given(toolConfig("toolsFilter: [read, dropped_in_v2]"))
	s.member(cluster.Backend{Name: "files", Spec: "toolConfigRef: {name: tools}"}, s.serve(mcpserver.Options{Tools: tools(readTool)}))
	s.apply(vmcp(allowAll), warned("filter-unmatched").saying("dropped_in_v2", "MCPToolConfig"))
	s.apply(toolConfig("toolsFilter: [read]"), silent)
}
