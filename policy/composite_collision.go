// composite-collision guards against a composite that takes a shown tool's
// name. The runtime then drops every composite, not only that one.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func compositeCollision(facts *Facts) []Finding {
	var r report
	for _, composite := range facts.Composites {
		if facts.holderOf(composite.Name) == nil && !facts.Config.CodeMode && !facts.Config.Optimizer {
			continue
		}
		name := text.Quote(composite.Name)
		f := Finding{Place: composite.Place.Child("name"), Key: composite.Name, Remedy: "Rename the composite."}
		switch t := facts.holderOf(composite.Name); {
		case facts.Config.CodeMode && composite.Name == surface.ScriptTool:
			f.Message = name + " is the name of the built-in tool that codeMode adds. " + facts.scriptToolClash()
		case facts.Config.Optimizer && (composite.Name == surface.FindTool || composite.Name == surface.CallTool):
			f.Message = name + " is the name of a built-in tool of the optimizer. A client that calls it would get the built-in."
			f.Doubt = &Doubt{Reason: "the composite may still be reached through call_tool"}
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
			if !isVisible(t) {
				f.Message = fmt.Sprintf("%s is also the name of %s, and ToolHive %s does not free a hidden tool's name. The vMCP would drop %s.",
					name, t, facts.Config.Release.Version(), dropped)
				f.Remedy = "Rename the composite."
			}
			f.Doubt = facts.doubtOfTool(t, true)
		default:
			continue
		}
		r.add(f)
	}
	return r.findings
}

// scriptToolClash says what becomes of a tool that has the name of codeMode's.
func (facts *Facts) scriptToolClash() string {
	if facts.Config.Release.Has(release.ScriptToolNameFailsTheList) {
		return "Clients would get an error in place of the tool list."
	}
	return "Clients would get the built-in in its place."
}

// holderOf returns a backend tool that keeps composites and built-in tools from a name, or nil.
func (facts *Facts) holderOf(name string) *surface.Tool {
	t := facts.Named(name)
	if t == nil {
		return nil
	}
	holders := []*surface.Tool{t}
	if t.Collision() != nil {
		holders = t.Collision().Tools
	}
	if i := slices.IndexFunc(holders, facts.HoldsName); i >= 0 {
		return holders[i]
	}
	return nil
}

func isVisible(t *surface.Tool) bool { return t.Hidden == surface.NotHidden }
