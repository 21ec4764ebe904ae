package hints

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// AnnotationHiddenStep is the rule annotation-hidden-step. It guards against a claim that is true, and
// fatal all the same: the runtime reads no hints from hidden tools, and drops the composite.
func AnnotationHiddenStep(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, c := range findClaims(facts) {
		steps, doubt := stepsWhere(facts, c, func(t *surface.Tool) bool { return !t.Visible() })
		if len(steps) == 0 || facts.Config.Release.Has(release.HiddenStepsAreRead) {
			continue
		}
		var ways []string
		for _, s := range steps {
			if way := finding.HowToShow(s.tool); !slices.Contains(ways, way) {
				ways = append(ways, way)
			}
		}
		evidence := describeSteps(steps, func(t *surface.Tool) string { return "is " + t.Absence() })
		r.Add(finding.Finding{
			Place: c.place(), Key: c.key(), Doubt: doubt,
			Message: fmt.Sprintf("%s, but %s. The vMCP treats a hidden tool as declaring nothing, whatever it declares, and would drop %s.",
				c, evidence, text.Quote(c.Name)),
			Remedy: fmt.Sprintf("Remove the hint, or show %s: %s.", text.Agree(len(steps), "the tool", "the tools"), text.Clauses(ways)),
			Fixes:  finding.PossibleFix(finding.Remove(c.place())),
		})
	}
	return r.Findings()
}
