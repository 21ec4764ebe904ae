// The part of restriction-ignored that covers what follows the first statement of a policy string.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func droppedStatements(facts *Facts) []Finding {
	policies := facts.access.policies
	if policies == nil || policies.Set == nil {
		return nil
	}
	var r report
	for _, p := range policies.Statements {
		if len(p.Dropped) == 0 {
			continue
		}
		first := p.Dropped[0]
		what := "the " + first.FirstWord + " that follows it"
		switch {
		case len(p.Dropped) > 1:
			what = fmt.Sprintf("the %d that follow it", len(p.Dropped))
		case first.FirstWord == "when", first.FirstWord == "unless":
			what = "the " + first.FirstWord + " clause that follows it"
		case !isPolicyText(first):
			what = text.Quote(first.Text)
		}
		f := facts.inPolicy(p.Position, "dropped", "ToolHive reads only the first statement of a policy string, so "+what+" will not apply.")
		f.Doubt = facts.doubtOfDefect(release.FurtherStatementsAreDropped)
		f.Advisory = !slices.ContainsFunc(p.Dropped, func(d authz.Dropped) bool { return isPolicyText(d) && !policies.Has(d.Canonical) })
		f.Masks = true
		f.Remedy = "Give each statement a string of its own."
		if slices.ContainsFunc(p.Dropped, func(d authz.Dropped) bool { return d.Canonical == "" }) {
			f.Remedy = "A statement ends at its first semicolon. Write one whole statement in each string."
		} else {
			f.Fixes = facts.splitPolicy(p)
		}
		r.add(f)
	}
	return r.findings
}

// isPolicyText reports whether dropped text is a statement or a clause, rather than a stray remark.
func isPolicyText(d authz.Dropped) bool {
	return slices.Contains([]string{"permit", "forbid", "when", "unless"}, d.FirstWord)
}

// splitPolicy returns the fix that moves the dropped statements to the end of the list,
// where they shift no other policy.
func (facts *Facts) splitPolicy(p *authz.Policy) []Fix {
	fixes := facts.rewritePolicy(p.Position, p.Text, true)
	for i := range fixes {
		for _, dropped := range p.Dropped {
			fixes[i].Edits = append(fixes[i].Edits, Edit{Op: Append, Place: facts.access.policies.ListAt, Value: toJSON(dropped.Text)})
		}
	}
	return fixes
}
