package naming

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// CompositeCollision is the rule composite-collision. It guards against a composite that takes a shown
// tool's name. The runtime then drops every composite, not only that one.
func CompositeCollision(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, composite := range facts.Composites {
		if facts.HolderOf(composite.Name) == nil && !facts.Config.CodeMode && !facts.Config.Optimizer {
			continue
		}
		name := text.Quote(composite.Name)
		f := finding.Finding{Place: composite.Place.Child("name"), Key: composite.Name, Remedy: "Rename the composite."}
		switch t := facts.HolderOf(composite.Name); {
		case facts.Config.CodeMode && composite.Name == surface.ScriptTool:
			f.Message = name + " is the name of the built-in tool that codeMode adds. " + scriptToolClash(facts)
		case facts.Config.Optimizer && (composite.Name == surface.FindTool || composite.Name == surface.CallTool):
			f.Message = name + " is the name of a built-in tool of the optimizer. A client that calls it would get the built-in."
			f.Doubt = &finding.Doubt{Reason: "the composite may still be reached through call_tool"}
		case t != nil:
			dropped := name
			if len(facts.Composites) > 1 {
				dropped += " and, with it, every other composite"
				// A composite with an unresolved step is dropped earlier, and alone.
				f.Widespread = composite.Dropped == surface.NameTaken
			}
			f.Message = fmt.Sprintf("%s is also the name under which clients see %s. The vMCP would drop %s.", name, t, dropped)
			f.Remedy = "Rename the composite, or hide that tool with a filter: a composite may take a hidden tool's name."
			if t.Loss != surface.NoLoss {
				f.Message = fmt.Sprintf("%s is also the name of %s, which holds it although it is %s. The vMCP would drop %s.", name, t, t.Absence(), dropped)
			}
			if !t.Visible() {
				f.Message = fmt.Sprintf("%s is also the name of %s, and ToolHive %s does not free a hidden tool's name. The vMCP would drop %s.",
					name, t, facts.Config.Release.Version(), dropped)
				f.Remedy = "Rename the composite."
			}
			f.Doubt = facts.DoubtOfTool(t, true)
		default:
			continue
		}
		r.Add(f)
	}
	return r.Findings()
}

// scriptToolClash says what becomes of a tool that has the name of codeMode's.
func scriptToolClash(facts *facts.Facts) string {
	if facts.Config.Release.Has(release.ScriptToolNameFailsTheList) {
		return "Clients would get an error in place of the tool list."
	}
	return "Clients would get the built-in in its place."
}
