// exposure guards against tools reaching clients through a change to some other
// object, which the vMCP's owner never sees: a backend joins the group, or
// loses the only filter it had.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func exposure(c *check) {
	if c.before == nil {
		return
	}
	for _, m := range c.Backends {
		if c.Hides(m) != surface.NotHidden || m.Incomplete() {
			continue
		}
		f := Finding{Place: m.Place, Key: m.Name}
		switch was := c.before.Backend(m.Name); {
		case was == nil && m.Entry == nil && c.Config.Visibility == "":
			f.Message = fmt.Sprintf("%s joins group %s, and the vMCP will serve all its tools%s, only because it sets no default visibility.",
				text.Quote(m.Name), text.Quote(c.Config.VMCP.Group()), exposed(m))
			f.Remedy = fmt.Sprintf("In the vMCP, give it an entry in aggregation.tools, or set %s.", toolhive.VisibilityPath)
		case was != nil && filterOf(was) != nil && filterOf(m) == nil && !awaitsToolConfig(m):
			f.Place = *filterOf(was)
			if m.ToolConfig == nil && was.ToolConfig != nil {
				f.Place = toolhive.Place{Object: m.Place.Object, Path: toolhive.SpecPath.Child("toolConfigRef")}
			}
			f.Message = fmt.Sprintf("%s loses its only filter, and the vMCP will serve all its tools%s.", text.Quote(m.Name), exposed(m))
			f.Remedy = "An empty filter allows everything. List the tools to keep, or set excludeAll in the vMCP's entry for it."
		default:
			continue
		}
		c.report(f)
	}
}

// filterOf returns the place of a filter on the member's tools, or nil.
func filterOf(m *surface.Backend) *toolhive.Place {
	switch {
	case m.Entry != nil && len(m.Entry.Filter) > 0:
		return &m.Entry.FilterAt
	case m.ToolConfig != nil && len(m.ToolConfig.Spec.ToolsFilter) > 0:
		return &toolhive.Place{Object: toolhive.RefTo(m.ToolConfig), Path: toolhive.SpecPath.Child("toolsFilter")}
	default:
		return nil
	}
}

func awaitsToolConfig(m *surface.Backend) bool {
	return m.ToolConfig == nil && m.Workload != nil && m.Workload.Body().Spec.ToolConfigRef.Name != ""
}
