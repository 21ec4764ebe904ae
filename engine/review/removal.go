package review

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// onlyRemovesTools reports whether a change takes tools from a vMCP's clients, and leaves the
// rest as they were, with all else that decides which guardrails apply.
func onlyRemovesTools(before, after *surface.Surface) bool {
	if before.Config.VMCP == nil || after.Config.VMCP == nil || !guardrail.SameServer(before, after) {
		return false
	}
	// Until its tool configs exist, a vMCP serves none of what it seems to.
	if slices.ContainsFunc(before.Backends, (*surface.Backend).AwaitsToolConfig) {
		return false
	}
	was, now := guardrail.ToolsOf(before), guardrail.ToolsOf(after)
	byName := map[string]surface.Served{}
	for _, served := range was {
		byName[served.Name] = served
	}
	for _, served := range now {
		if earlier, known := byName[served.Name]; !known || !doesNoMore(earlier, served) {
			return false
		}
	}
	return len(now) < len(was) || len(slices.Collect(surface.Reach(now))) < len(slices.Collect(surface.Reach(was)))
}

// doesNoMore reports whether a served tool is written as it was, and reaches no backend tool that it did not.
// The hints that the vMCP derives for a composite may differ, since hiding a step's tool changes those.
func doesNoMore(before, after surface.Served) bool {
	was, now := tooldiff.NewTool(before), tooldiff.NewTool(after)
	if was.Origin() != now.Origin() || was.Definition() != now.Definition() {
		return false
	}
	if after.Composite == nil {
		return before.Hints == after.Hints
	}
	ran := map[string]*surface.Tool{}
	for t := range before.Composite.Runs {
		ran[t.Origin()] = t
	}
	for t := range after.Composite.Runs {
		if earlier := ran[t.Origin()]; earlier == nil || earlier.Hints != t.Hints {
			return false
		}
	}
	return before.Composite.Annotations == after.Composite.Annotations
}
