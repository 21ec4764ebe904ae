package naming

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// ToolShadowed is the rule tool-shadowed. It guards against losses under priority that nobody chose:
// to a ranked backend that has gained a tool, or to a tool that is itself hidden.
func ToolShadowed(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	if facts.Config.Strategy != toolhive.Priority {
		return nil
	}
	reportUnrankedRivals(facts, &r)
	for t := range facts.Tools {
		if t.UnrankedRival() != nil {
			continue
		}
		winner := t.ShadowedBy()
		if winner == nil || !t.Visible() {
			continue
		}
		f := finding.Finding{Place: facts.Config.In(toolhive.StrategyPath.Child("priorityOrder")), Key: finding.Key(t.Backend.Name, t.Listed.Name)}
		switch {
		case !winner.Visible():
			f.Message = fmt.Sprintf("%s is shadowed by %s, which ranks higher and is %s. Clients would get neither.", t, winner, winner.Absence())
			f.Remedy = fmt.Sprintf("Rank %s higher, or rename one of the two with an override.", text.Quote(t.Backend.Name))
		case t.Backend.Rank == surface.Unranked:
			f.Message = fmt.Sprintf("%s is shadowed by %s, because %s is not ranked. Calls of %s would go to %s.",
				t, winner, text.Quote(t.Backend.Name), text.Quote(winner.Name), text.Quote(winner.Backend.Name))
			f.Remedy = fmt.Sprintf("Add %s to priorityOrder if that is meant, or rename one of the two with an override.", text.Quote(t.Backend.Name))
		default:
			continue
		}
		f.Doubt = cmp.Or(finding.DoubtOfList(t.Backend), finding.DoubtOfList(winner.Backend))
		r.Add(f)
	}
	return r.Findings()
}

// reportUnrankedRivals gives both outcomes of a name that an unranked backend
// shares, on a release for which we do not know which applies.
func reportUnrankedRivals(facts *facts.Facts, r *finding.Report) {
	var unranked []*surface.Tool
	contenders := map[*surface.Tool][]*surface.Tool{}
	for t := range facts.Tools {
		if t.UnrankedRival() == t {
			unranked = append(unranked, t)
		}
		if t.UnrankedRival() != nil {
			contenders[t.UnrankedRival()] = append(contenders[t.UnrankedRival()], t)
		}
	}
	for _, t := range unranked {
		tools := contenders[t]
		matters := func(t *surface.Tool) bool { return t.Visible() || facts.Calls(t.Backend) }
		if r.Full() || !slices.ContainsFunc(tools, matters) {
			continue
		}
		f := finding.Finding{
			Place: facts.Config.In(toolhive.StrategyPath.Child("priorityOrder")), Key: finding.Key(t.Backend.Name, t.Listed.Name),
			Remedy: fmt.Sprintf("Add %s to priorityOrder, or rename a tool with an override.", text.Quote(t.Backend.Name)),
			Doubt:  &finding.Doubt{Reason: "which of the two it does is not known", OfOutcome: true},
		}
		names := make([]string, len(tools))
		for i, contender := range tools {
			names[i] = contender.String()
		}
		known := "gives each its backend's prefix"
		if t.ShadowedBy() != nil {
			known = "serves only " + t.ShadowedBy().String()
		}
		f.Message = fmt.Sprintf("%s share the name %s, and %s is not ranked. ToolHive %s either %s, as %s does, or serves none of them.",
			text.Join(names), text.Quote(t.Renamed), text.Quote(t.Backend.Name), facts.Config.Release.Version(), known, release.Newest)
		r.Add(f)
	}
}
