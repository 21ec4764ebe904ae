// The part of restriction-ignored that covers what follows the first statement of a policy string.

package access

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// DroppedStatements reports the statements that ToolHive leaves out of a policy string.
func DroppedStatements(facts *facts.Facts) []finding.Finding {
	policies := facts.Policies
	if policies == nil || policies.Set == nil {
		return nil
	}
	var r finding.Report
	for _, p := range policies.Statements {
		if len(p.Dropped) == 0 || isRefused(facts, p) {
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
		f := inPolicy(facts, p.Position, "dropped", "ToolHive reads only the first statement of a policy string, so "+what+" will not apply.")
		f.Advisory = !slices.ContainsFunc(p.Dropped, func(d authz.Dropped) bool { return isPolicyText(d) && !policies.Covers(d) })
		f.Masks = true
		f.Remedy, f.Fixes = separateStatements(facts, p)
		r.Add(f)
	}
	return r.Findings()
}

// isRefused reports whether ToolHive refuses a policy string for having several statements.
func isRefused(facts *facts.Facts, p *authz.Policy) bool {
	isStatement := func(d authz.Dropped) bool { return d.Canonical != "" }
	return slices.ContainsFunc(p.Dropped, isStatement) && facts.Config.Release.Has(release.FurtherStatementsAreRefused)
}

// separateStatements returns the way out for a policy string that goes on after its first statement.
func separateStatements(facts *facts.Facts, p *authz.Policy) (remedy string, fixes []finding.Fix) {
	if slices.ContainsFunc(p.Dropped, func(d authz.Dropped) bool { return d.Canonical == "" }) {
		return "A statement ends at its first semicolon. Write one whole statement in each string.", nil
	}
	return "Give each statement a string of its own.", splitPolicy(facts, p)
}

// isPolicyText reports whether dropped text is a statement or a clause, rather than a stray remark.
func isPolicyText(d authz.Dropped) bool {
	return slices.Contains([]string{"permit", "forbid", "when", "unless"}, d.FirstWord)
}

// splitPolicy returns the fix that moves the dropped statements to the end of the list,
// where they shift no other policy.
func splitPolicy(facts *facts.Facts, p *authz.Policy) []finding.Fix {
	fixes := rewritePolicy(facts, p.Position, p.Text, true)
	for i := range fixes {
		for _, dropped := range p.Dropped {
			fixes[i].Edits = append(fixes[i].Edits, finding.Append(facts.Policies.ListAt, dropped.Text))
		}
	}
	return fixes
}
