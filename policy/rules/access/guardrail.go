package access

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Guardrails is the rule guardrail. It holds the served tools to the administrator's own limits.
// Unlike the other rules, it denies what would run: that is its purpose.
func Guardrails(facts *facts.Facts) []finding.Finding {
	results := facts.Guardrails.Judge(facts.Surface)
	if len(results) == 0 {
		return nil
	}
	doubt := doubtOfServedList(facts)
	var r finding.Report
	var incomplete []string
	for _, outcome := range results {
		// A verdict that rests on the whole list is only as sure as that.
		doubtIf := func(readsTools bool) *finding.Doubt {
			if readsTools || outcome.MatchReadsTools() {
				return doubt
			}
			return nil
		}
		if outcome.Err != nil {
			r.Add(unevaluatedFinding(facts, outcome))
		}
		if outcome.ServerFails {
			f := breachFinding(facts, outcome.Guardrail, "server", "the vMCP", outcome.ServerExpression())
			f.Doubt = doubtIf(outcome.ServerReadsTools())
			r.Add(f)
		}
		reportOffenders(facts, &r, outcome, doubtIf(outcome.ToolReadsOthers()))
		if outcome.ToolExpression() != "" || outcome.ServerReadsTools() || outcome.MatchReadsTools() {
			incomplete = append(incomplete, outcome.Name)
		}
	}
	if unseen := backendsWithUnseenTools(facts); len(unseen) > 0 && len(incomplete) > 0 {
		r.Add(finding.Finding{
			Place: facts.Config.In(toolhive.AggregationPath), Key: "unseen", Doubt: &finding.Doubt{NoEvidence: true},
			Message: fmt.Sprintf("%s %s could not be checked against all the tools of %s.",
				text.Agree(len(incomplete), "guardrail", "guardrails"), text.QuoteAll(incomplete), text.QuoteAll(unseen)),
		})
	}
	return r.Findings()
}

func unevaluatedFinding(facts *facts.Facts, outcome guardrail.Result) finding.Finding {
	// A tenant can make an expression costly, and must not get past it that way.
	if errors.Is(outcome.Err, guardrail.ErrTooCostly) {
		f := breachFinding(facts, outcome.Guardrail, "cost", "", "")
		f.Message = fmt.Sprintf("guardrail %s is taken not to hold, because %v.", text.Quote(outcome.Name), outcome.Err)
		f.Remedy = "Serve fewer tools, or ask your administrator for a simpler expression."
		f.Doubt = doubtOfServedList(facts)
		return f
	}
	return finding.Finding{
		Place: facts.Config.In(toolhive.AggregationPath), Key: finding.Key("unevaluated", outcome.Name), Doubt: &finding.Doubt{NoEvidence: true},
		Message: fmt.Sprintf("guardrail %s could not be checked: %v.", text.Quote(outcome.Name), outcome.Err),
		Remedy:  "Tell your administrator.",
	}
}

// reportOffenders makes one finding of the tools that surely break a guardrail, and one of those that may.
func reportOffenders(facts *facts.Facts, r *finding.Report, outcome guardrail.Result, doubtOfAll *finding.Doubt) {
	var sure, doubtful []surface.Served
	var firstDoubt *finding.Doubt
	for _, entry := range outcome.Offenders {
		doubt := cmp.Or(doubtOfAll, doubtOfServed(entry))
		if doubt == nil {
			sure = append(sure, entry)
			continue
		}
		doubtful = append(doubtful, entry)
		firstDoubt = cmp.Or(firstDoubt, doubt)
	}
	add := func(tools []surface.Served, doubt *finding.Doubt) {
		if len(tools) == 0 {
			return
		}
		parts := finding.PartsOf(tools)
		f := breachFinding(facts, outcome.Guardrail, "tool", text.QuoteAll(finding.NamesOf(parts)), outcome.ToolExpression())
		f.Parts = parts
		f.Doubt = doubt
		f.Remedy = fmt.Sprintf("Hide %s with a filter or remove the composite, or ask your administrator.", text.Agree(len(tools), "it", "them"))
		r.Add(f)
	}
	add(sure, nil)
	add(doubtful, firstDoubt)
}

func breachFinding(facts *facts.Facts, g *guardrail.Guardrail, kind, offenders, expression string) finding.Finding {
	f := finding.Finding{
		Place: facts.Config.In(toolhive.AggregationPath), Key: finding.Key(kind, g.Name), Advisory: g.WarnOnly,
		Message: strings.TrimSpace(fmt.Sprintf("guardrail %s does not hold for %s (%s). %s", text.Quote(g.Name), offenders, text.Plain(expression, 200), g.Message)),
		Remedy:  "Change the vMCP, or ask your administrator.",
	}
	// The write that adds a breach is denied, whichever object it is to.
	for _, obj := range facts.Config.Objects {
		f.Related = append(f.Related, toolhive.RefTo(obj))
	}
	return f
}
