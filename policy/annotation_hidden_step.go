// annotation-hidden-step guards against a claim that is true, and fatal all the
// same: the runtime reads no hints from hidden tools, and drops the composite.

package policy

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func annotationHiddenStep(facts *Facts) []Finding {
	var r report
	for _, c := range facts.claims() {
		steps, doubt := facts.stepsWhere(c, func(t *surface.Tool) bool { return !isVisible(t) })
		if len(steps) == 0 {
			continue
		}
		var ways []string
		for _, s := range steps {
			if way := howToShow(s.tool); !slices.Contains(ways, way) {
				ways = append(ways, way)
			}
		}
		evidence := describeSteps(steps, func(t *surface.Tool) string { return "is " + t.Absence() })
		r.add(Finding{
			Place: c.place(), Key: c.key(), Doubt: cmp.Or(doubt, facts.doubtOfDefect(release.HiddenStepsDeclareNothing)),
			Message: fmt.Sprintf("%s, but %s. The vMCP treats a hidden tool as declaring nothing, whatever it declares, and would drop %s.",
				c, evidence, text.Quote(c.Name)),
			Remedy: fmt.Sprintf("Remove the hint, or show %s: %s.", text.Agree(len(steps), "the tool", "the tools"), text.Clauses(ways)),
			Fixes:  possibleFix(remove(c.place())),
		})
	}
	return r.findings
}

func howToShow(t *surface.Tool) string {
	workload, name := text.Quote(t.Backend.Name), text.Quote(t.Renamed)
	switch t.Hidden {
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
