package naming

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// ToolShadowed is the rule tool-shadowed. It guards against losses under priority that nobody chose:
// to a ranked backend that has gained a tool, to a tool that is itself hidden, or to nobody.
func ToolShadowed(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	if facts.Config.Strategy != toolhive.Priority {
		return nil
	}
	reportUnrankedRivals(facts, &r)
	for t := range facts.Tools {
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

// reportUnrankedRivals reports, for each unranked backend, the names that go to nobody because it shares them.
func reportUnrankedRivals(facts *facts.Facts, r *finding.Report) {
	lost := map[*surface.Backend][]string{}
	doubts := map[*surface.Backend]*finding.Doubt{}
	for t := range facts.Tools {
		if rival := t.UnrankedRival(); rival != nil && t.Visible() {
			lost[rival.Backend] = append(lost[rival.Backend], t.Renamed)
			doubts[rival.Backend] = cmp.Or(doubts[rival.Backend], finding.DoubtOfList(t.Backend), finding.DoubtOfList(rival.Backend))
		}
	}
	for _, b := range facts.Backends {
		names := text.Distinct(lost[b])
		if len(names) == 0 {
			continue
		}
		f := finding.Finding{
			Place: facts.Config.In(toolhive.StrategyPath.Child("priorityOrder")), Key: finding.Key(b.Name), Doubt: doubts[b],
			Message: fmt.Sprintf("backend %s is not ranked, and shares %s with other tools. The vMCP would drop every tool of %s.",
				text.Quote(b.Name), text.QuoteAll(names), text.Agree(len(names), "that name", "those names")),
			Remedy: fmt.Sprintf("Add %s to priorityOrder, or rename its tools with overrides.", text.Quote(b.Name)),
		}
		for _, name := range names {
			f.Parts = append(f.Parts, finding.Part{Name: name, Key: name})
		}
		r.Add(f)
	}
}
