// tool-shadowed guards against losses under priority that nobody chose: to a
// ranked backend that has gained a tool, or to a tool that is itself hidden.

package policy

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func toolShadowed(facts *Facts) []Finding {
	var r report
	if facts.Config.Strategy != toolhive.Priority {
		return nil
	}
	for t := range facts.Tools {
		winner := t.ShadowedBy
		if winner == nil || !isVisible(t) {
			continue
		}
		f := Finding{Place: facts.Config.In(toolhive.StrategyPath.Child("priorityOrder")), Key: key(t.Backend.Name, t.Listed.Name)}
		switch {
		case !isVisible(winner):
			f.Message = fmt.Sprintf("%s is shadowed by %s, which ranks higher and is %s. Clients would get neither.", t, winner, winner.Absence())
			f.Remedy = fmt.Sprintf("Rank %s higher, or rename one of the two with an override.", text.Quote(t.Backend.Name))
		case t.Backend.Rank == surface.Unranked:
			f.Message = fmt.Sprintf("%s is shadowed by %s, because %s is not ranked. Calls of %s would go to %s.",
				t, winner, text.Quote(t.Backend.Name), text.Quote(winner.Name), text.Quote(winner.Backend.Name))
			f.Remedy = fmt.Sprintf("Add %s to priorityOrder if that is meant, or rename one of the two with an override.", text.Quote(t.Backend.Name))
		default:
			continue
		}
		f.Doubt = cmp.Or(doubtOfList(t.Backend), doubtOfList(winner.Backend))
		r.add(f)
	}
	return r.findings
}
