package hints

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A claim is a safety hint that a composite declares.
type claim struct {
	*surface.Composite
	aspect catalog.Aspect
}

func findClaims(facts *facts.Facts) []claim {
	if !facts.Config.Release.Has(release.CompositeAnnotations) {
		return nil
	}
	var claims []claim
	for _, composite := range facts.Composites {
		for _, aspect := range catalog.SafetyAspects {
			if composite.Annotations.Claims(aspect) {
				claims = append(claims, claim{composite, aspect})
			}
		}
	}
	return claims
}

func (c claim) place() toolhive.Place {
	return c.Place.Child("annotations").Child(c.aspect.String())
}

// key identifies a claim that makes the runtime drop its composite, for whatever reason.
func (c claim) key() string { return finding.SharedKey("claim", c.Identity, c.aspect.String()) }

func (c claim) String() string {
	return fmt.Sprintf("%s claims to be %s", text.Quote(c.Name), c.aspect.Claim())
}

// A toolStep is a step's id, and a tool that the step may call.
type toolStep struct {
	id   string
	tool *surface.Tool
}

// stepsWhere returns the steps of a claim's composite whose tools match. If we
// are sure of some, it returns only those. Otherwise it gives the reason for doubt.
func stepsWhere(facts *facts.Facts, c claim, matches func(*surface.Tool) bool) ([]toolStep, *finding.Doubt) {
	var sure, doubtful []toolStep
	var firstDoubt *finding.Doubt
	for i := range c.Calls {
		call := &c.Calls[i]
		for _, t := range call.Targets() {
			if !matches(t) {
				continue
			}
			doubt := facts.DoubtOfTool(t, call.ByName)
			if doubt == nil {
				sure = append(sure, toolStep{call.ID, t})
				continue
			}
			doubtful = append(doubtful, toolStep{call.ID, t})
			firstDoubt = cmp.Or(firstDoubt, doubt)
		}
	}
	if len(sure) > 0 {
		return sure, nil
	}
	return doubtful, firstDoubt
}

// describeSteps names each step and its tool, and says once what several have in common.
func describeSteps(steps []toolStep, fault func(*surface.Tool) string) string {
	var faults []string
	calls := map[string][]string{}
	for _, s := range steps {
		f := fault(s.tool)
		if calls[f] == nil {
			faults = append(faults, f)
		}
		calls[f] = append(calls[f], fmt.Sprintf("step %s calls %s", text.Quote(s.id), s.tool))
	}
	clauses := make([]string, len(faults))
	for i, f := range faults {
		clauses[i] = fmt.Sprintf("%s, %s %s", text.Clauses(calls[f]), text.Agree(len(calls[f]), "which", "each of which"), f)
	}
	return text.Clauses(clauses)
}
