package visibility

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Exposure is the rule exposure. It guards against tools reaching clients through a change to some
// other object, which the vMCP's owner never sees: a backend joins the group, or loses the only filter
// it had.
func Exposure(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	if facts.Before == nil {
		return nil
	}
	for _, b := range facts.Backends {
		if facts.Hides(b) != surface.NotHidden || b.AwaitsToolConfig() {
			continue
		}
		f := finding.Finding{Place: b.Place, Key: b.Name}
		switch was := facts.Before.Backend(b.Name); {
		case was == nil && b.Entry == nil && facts.Config.Visibility == "":
			f.Message = fmt.Sprintf("%s joins group %s, and the vMCP will serve all its tools%s, only because it sets no default visibility.",
				text.Quote(b.Name), text.Quote(facts.Config.VMCP.Group()), exposed(b))
			f.Remedy = fmt.Sprintf("In the vMCP, give it an entry in aggregation.tools, or set %s.", toolhive.VisibilityPath)
		case was != nil && filterOf(was) != nil && filterOf(b) == nil && !awaitsOwnToolConfig(b):
			f.Place = *filterOf(was)
			if b.ToolConfig == nil && was.ToolConfig != nil {
				f.Place = toolhive.Place{Object: b.Place.Object, Path: toolhive.SpecPath.Child("toolConfigRef")}
			}
			f.Message = fmt.Sprintf("%s loses its only filter, and the vMCP will serve all its tools%s.", text.Quote(b.Name), exposed(b))
			f.Remedy = "An empty filter allows everything. List the tools to keep, or set excludeAll in the vMCP's entry for it."
		default:
			continue
		}
		r.Add(f)
	}
	return r.Findings()
}

// filterOf returns the place of a filter on the backend's tools, or nil.
func filterOf(b *surface.Backend) *toolhive.Place {
	switch {
	case b.Entry != nil && len(b.Entry.Filter) > 0:
		return &b.Entry.FilterAt
	case b.ToolConfig != nil && len(b.ToolConfig.Spec.ToolsFilter) > 0:
		return &toolhive.Place{Object: toolhive.RefTo(b.ToolConfig), Path: toolhive.SpecPath.Child("toolsFilter")}
	default:
		return nil
	}
}

func awaitsOwnToolConfig(b *surface.Backend) bool {
	return b.ToolConfig == nil && b.Workload != nil && b.Workload.Body().Spec.ToolConfigRef.Name != ""
}
