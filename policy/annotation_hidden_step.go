// annotation-hidden-step guards against a claim that is true, and fatal all the
// same: the runtime reads no hints from hidden tools, and drops the composite.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

func annotationHiddenStep(c *check) {
	for cl := range c.claims() {
		found, doubt := c.offences(cl, func(t *surface.Tool) bool { return t.Hidden != surface.NotHidden })
		if len(found) == 0 {
			continue
		}
		// A contradiction says more, unless it is the less certain of the two.
		if contradicting, weak := c.offences(cl, cl.contradictedBy); len(contradicting) > 0 && (weak == nil || doubt != nil) {
			continue
		}
		var ways []string
		for _, o := range found {
			if way := howToShow(o.tool); !slices.Contains(ways, way) {
				ways = append(ways, way)
			}
		}
		c.reportFrom(doubt, Finding{
			Place: cl.place(), Key: cl.key(),
			Message: fmt.Sprintf("%s, but %s. The vMCP treats a hidden tool as declaring nothing, whatever it declares, and would drop %s.",
				cl, recount(found, func(t *surface.Tool) string { return "is " + t.Absence() }), text.Quote(cl.Name)),
			Remedy: fmt.Sprintf("Remove the hint, or show %s: %s.", text.Agree(len(found), "the tool", "the tools"), text.Clauses(ways)),
		})
	}
}

func howToShow(t *surface.Tool) string {
	switch workload, name := text.Quote(t.Backend.Name), text.Quote(t.Renamed); t.Hidden {
	case surface.ByFilter:
		return fmt.Sprintf("add %s to the filter for %s", name, workload)
	case surface.ByDefault:
		return fmt.Sprintf("give %s an entry in aggregation.tools with %s in its filter", workload, name)
	case surface.ByExcludeAll:
		return fmt.Sprintf("replace excludeAll for %s with a filter that has %s", workload, name)
	default:
		return "replace excludeAllTools with defaultToolVisibility: deny and a filter for " + workload
	}
}
