package surface_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// twoBackends has "get" on both, and the pending backend "late" if that is asked for.
func twoBackends(t *testing.T, withLate bool) *fixture.World {
	w := fixture.New(t)
	w.Put(`{kind: MCPServer, metadata: {name: a}, lists: [{name: get, description: Gets., annotations: {readOnlyHint: true}}, {name: put}]}`)
	w.Put(`{kind: MCPServer, metadata: {name: b}, lists: [{name: get}]}`)
	if withLate {
		w.Put(`{kind: MCPServer, metadata: {name: late}}`)
		w.Evidence["late"] = catalog.Pending
	}
	return w
}

// build returns the surface of a vMCP with some YAML for its spec.config.
func build(w *fixture.World, config string) *surface.Surface {
	v, _ := w.Decode("{spec: {config: {" + config + "}}}").(*toolhive.VirtualMCPServer)
	return w.Report(v).Surface
}

func TestWhatBecomesOfEachTool(t *testing.T) {
	for aggregation, want := range map[string][]string{
		``: {"a.get is a_get", "a.put is a_put", "b.get is b_get"},
		`conflictResolutionConfig: {prefixFormat: "{workload}-{workload}."}`: {"a.get is a-a.get", "a.put is a-a.put", "b.get is b-b.get"},
		`conflictResolutionConfig: {prefixFormat: x_}`:                       {"a.get is x_get", "a.put is x_put", `b.get is in collision with "a.get"`},
		`conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [b, a]}`: {
			`a.get is shadowed by "b.get", which ranks higher`, "a.put is put", "b.get is get",
		},
		`conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [other]}`: {"a.get is a_get", "a.put is put", "b.get is b_get"},
		`conflictResolution: manual, tools: [{workload: a, overrides: {get: {name: fetch}, fetch: {name: pull}}}]`: {
			"a.get is pull", "a.put is put", "b.get is get",
		},
		`tools: [{workload: a, filter: [fetch], overrides: {get: {name: fetch}}}, {workload: a, excludeAll: true}]`: {
			"a.get is a_fetch", `a.put is hidden by the filter for "a"`, "b.get is b_get",
		},
		`defaultToolVisibility: deny, tools: [{workload: a, excludeAll: true}]`: {
			`a.get is hidden by excludeAll in the entry for "a"`, `a.put is hidden by excludeAll in the entry for "a"`,
			`b.get is hidden by defaultToolVisibility: deny, as aggregation.tools has no entry for "b"`,
		},
	} {
		var got []string
		for tool := range build(twoBackends(t, false), "aggregation: {"+aggregation+"}").Tools {
			fate := tool.Absence()
			if tool.Shown() {
				fate = tool.Name
			}
			got = append(got, tool.Origin()+" is "+fate)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", aggregation, got, want)
		}
	}
}

func TestOverridesAddUp(t *testing.T) {
	w := twoBackends(t, false)
	w.Put(`{kind: MCPToolConfig, metadata: {name: own}, spec: {toolsOverride: {get: {description: From the proxy.}}}}`)
	w.Put(`{kind: MCPServer, metadata: {name: b}, spec: {toolConfigRef: {name: own}}, lists: [{name: get}]}`)
	s := build(w, `aggregation: {conflictResolution: manual, tools: [{workload: b, overrides: {
		get: {name: look, annotations: {title: Look, readOnlyHint: true}}, look: {annotations: {openWorldHint: false}}}}]}`)
	hints := catalog.Hints{ReadOnly: catalog.True, OpenWorld: catalog.False}
	look := s.Named("look")
	if got := look.Overridden(); got.Description != "From the proxy." || got.Annotations.Title != "Look" || got.Annotations.Hints != hints || look.Hints != hints {
		t.Errorf("got %+v, with the hints %+v", got, look.Hints)
	}
	if got := s.Named("get").Overridden(); got != (toolhive.Override{}) {
		t.Errorf("another backend's tool got %+v", got)
	}
}

func composites(stepsByName ...string) string {
	var items []string
	for pair := range slices.Chunk(stepsByName, 2) {
		var steps []string
		for i, tool := range strings.Fields(pair[1]) {
			steps = append(steps, fmt.Sprintf("{id: s%d, tool: %s}", i, tool))
		}
		items = append(items, fmt.Sprintf("{name: %s, description: d, steps: [%s]}", pair[0], strings.Join(steps, ", ")))
	}
	return "compositeTools: [" + strings.Join(items, ", ") + "]"
}

func TestStepsResolveOrWait(t *testing.T) {
	s := build(twoBackends(t, true), "aggregation: {excludeAllTools: true}, "+
		composites("kept", "a_get a.get a.put", "waits", "a_get late_any", "typo", "a_gte late.any"))
	kept, waits, typo := s.Composites[0], s.Composites[1], s.Composites[2]
	var runs []string
	for tool := range kept.Runs {
		runs = append(runs, tool.Origin())
	}
	if kept.Dropped != surface.Kept || !slices.Equal(runs, []string{"a.get", "a.put"}) {
		t.Errorf("kept is %q, and runs %q", kept.Absence(), runs)
	}
	if waits.AwaitedBackend() != s.Backend("late") || typo.AwaitedBackend() != nil {
		t.Errorf("they await %v and %v", waits.AwaitedBackend(), typo.AwaitedBackend())
	}
	for name, want := range map[string]bool{"a": true, "b": false, "late": true} {
		if b := s.Backend(name); s.Calls(b) != want || s.Matters(b) != want {
			t.Errorf("backend %s: called = %t and matters = %t, want %t", name, s.Calls(b), s.Matters(b), want)
		}
	}
}

func TestACompositeWithAToolsNameDropsThemAll(t *testing.T) {
	s := build(twoBackends(t, false), composites("a_put", "a_get", "other", "a_get"))
	if got := []surface.Drop{s.Composites[0].Dropped, s.Composites[1].Dropped}; !slices.Equal(got, []surface.Drop{surface.NameTaken, surface.OtherNameTaken}) {
		t.Errorf("got %v", got)
	}
}

func TestAnUnlistedBackendMayOverturnOnlyWhatItOutranks(t *testing.T) {
	s := build(twoBackends(t, true), "aggregation: {conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [b, late, a]}}")
	if got := s.MayOverturn(s.Named("get"), true); got != nil {
		t.Errorf("%s may overturn a tool that outranks it", got.Name)
	}
	if got := s.MayOverturn(s.Named("put"), true); got != s.Backend("late") {
		t.Errorf("got %v, want the backend late", got)
	}
}
