// composite-collision guards against a composite that takes a shown tool's
// name. The runtime then drops every composite, not only that one.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

func compositeCollision(facts *Facts) []Finding {
	var r report
	for _, composite := range facts.Composites {
		name := text.Quote(composite.Name)
		f := Finding{Place: composite.Place.Child("name"), Key: composite.Name, Remedy: "Rename the composite."}
		switch t := shownAs(facts.Named(composite.Name)); {
		case facts.Config.CodeMode && composite.Name == surface.ScriptTool:
			f.Message = name + " is the name of the built-in tool that codeMode adds. Clients would get an error in place of the tool list."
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
			f.Doubt = facts.doubtOfTool(t, true)
		default:
			continue
		}
		r.add(f)
	}
	return r.findings
}

// shownAs returns a tool that clients may get under t's name, or nil.
func shownAs(t *surface.Tool) *surface.Tool {
	if t == nil {
		return nil
	}
	holders := []*surface.Tool{t}
	if t.Collision != nil {
		holders = t.Collision.Tools
	}
	if i := slices.IndexFunc(holders, isVisible); i >= 0 {
		return holders[i]
	}
	return nil
}

func isVisible(t *surface.Tool) bool { return t.Hidden == surface.NotHidden }
