package access

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
	if facts.Guardrails == nil {
		return nil
	}
	tools := guardrail.ToolsOf(facts.Surface)
	results := facts.Guardrails.Judge(facts.Surface, tools)

	// What fails on the known tools alone is a breach, whatever else is unknown.
	known, onKnown := tools, results
	if slices.ContainsFunc(tools, isDoubtful) {
		known = slices.DeleteFunc(slices.Clone(tools), isDoubtful)
		onKnown = facts.Guardrails.Judge(facts.Surface, known)
	}
	var r finding.Report
	for _, result := range results {
		var proof guardrail.Result
		if i := slices.IndexFunc(onKnown, func(other guardrail.Result) bool { return other.Guardrail == result.Guardrail }); i >= 0 {
			proof = onKnown[i]
		}
		proven := breaches{facts, &r, proof, known}
		suspected := breaches{facts, &r, result, tools}
		if isProven(facts, proof.Server) {
			proven.addServer(nil)
		} else if result.Server != nil {
			suspected.addServer(doubtOfServedList(facts.Surface))
		}
		if isProven(facts, proof.Tool) {
			proven.addTool(nil)
			suspected.Tool = withOnlyDoubtful(result.Tool)
		}
		if suspected.Tool != nil {
			suspected.addTool(cmp.Or(doubtOfTools(suspected.Tool.Offenders), doubtOfServedList(facts.Surface)))
		}
	}
	reportUnseenTools(facts, &r, results)
	return r.Findings()
}

// isDoubtful reports whether a tool, or one that it runs, is neither listed now nor declared.
func isDoubtful(served surface.Served) bool {
	if served.Tool != nil {
		return !isKnown(served.Tool.Backend)
	}
	for t := range served.Composite.Runs {
		if !isKnown(t.Backend) {
			return true
		}
	}
	return false
}

func doubtOfTools(tools []surface.Served) *finding.Doubt {
	if i := slices.IndexFunc(tools, isDoubtful); i >= 0 {
		return doubtOfServed(tools[i])
	}
	return nil
}

// isProven reports whether there is a breach that no unseen tool could end.
func isProven(facts *facts.Facts, breach *guardrail.Breach) bool {
	switch {
	case breach == nil:
		return false
	case !breach.Curable:
		return true
	case breach.Err != nil:
		return !slices.ContainsFunc(facts.Backends, func(b *surface.Backend) bool { return !isKnown(b) && facts.Matters(b) })
	default:
		return doubtOfServedList(facts.Surface) == nil
	}
}

// withOnlyDoubtful returns the part of a breach that rests on doubtful tools, or nil.
func withOnlyDoubtful(breach *guardrail.Breach) *guardrail.Breach {
	if breach == nil || !slices.ContainsFunc(breach.Offenders, isDoubtful) {
		return nil
	}
	isSure := func(served surface.Served) bool { return !isDoubtful(served) }
	return &guardrail.Breach{Expression: breach.Expression, Offenders: slices.DeleteFunc(slices.Clone(breach.Offenders), isSure)}
}

// breaches writes the findings of one guardrail's result on some tools.
type breaches struct {
	facts  *facts.Facts
	report *finding.Report
	guardrail.Result
	tools []surface.Served
}

// addServer makes each tool a part of the finding, so that a stored breach admits no further one.
func (b breaches) addServer(doubt *finding.Doubt) {
	f := b.newFinding("server", "the vMCP", b.Server)
	f.Parts = append(partsOfReach(b.tools, slices.Collect(surface.Reach(b.tools))), finding.Part{Key: "the vMCP"})
	f.Doubt = doubt
	b.report.Add(f)
}

func (b breaches) addTool(doubt *finding.Doubt) {
	offenders := b.Tool.Offenders
	names := finding.NamesOf(finding.PartsOf(offenders))
	f := b.newFinding("tool", text.QuoteAll(names), b.Tool)
	f.Doubt = doubt
	f.SparesRemovals = true
	f.Parts = partsOfReach(offenders, b.Tool.Runs)
	switch {
	case errors.Is(b.Tool.Err, guardrail.ErrTooCostly):
		f.Parts = partsOfReach(b.tools, slices.Collect(surface.Reach(b.tools))) // Any of them may break it.
	case b.Tool.Err == nil:
		f.Remedy = fmt.Sprintf("Hide %s with a filter or remove the composite, or ask your administrator.", text.Agree(len(offenders), "it", "them"))
	}
	if !b.ComparesTools() && b.Tool.Err == nil {
		f.RestsOn = names
	}
	b.report.Add(f)
}

// partsOfReach returns a part for each served tool, and for each further backend tool that a composite runs.
func partsOfReach(served []surface.Served, run []*surface.Tool) []finding.Part {
	all := slices.Clone(served)
	listed := map[*surface.Tool]bool{}
	for _, entry := range served {
		listed[entry.Tool] = true
	}
	for _, t := range run {
		if !listed[t] {
			all = append(all, surface.Served{Name: t.Origin(), Tool: t})
		}
	}
	return finding.PartsOf(all)
}

func (b breaches) newFinding(kind, offenders string, breach *guardrail.Breach) finding.Finding {
	f := guardrailFinding(b.facts, finding.Key(kind, b.Name))
	f.Guardrail = b.Name
	f.Advisory = b.WarnOnly
	f.Remedy = "Change the vMCP, or ask your administrator."
	if errors.Is(breach.Err, guardrail.ErrTooCostly) {
		f.Message = fmt.Sprintf("guardrail %s is taken not to hold, because its %s expression %v.", text.Quote(b.Name), kind, breach.Err)
		f.Remedy = "Serve fewer tools, or ask your administrator for a simpler expression."
		return f
	}
	verdict := fmt.Sprintf("guardrail %s does not hold for %s (%s)%s.", text.Quote(b.Name), offenders, text.Plain(breach.Expression, 200), evidenceOf(breach))
	sentences := slices.Concat([]string{verdict, b.Message}, b.causesOf(breach))
	f.Message = strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
	return f
}

// evidenceOf returns a clause with the error or the values at fault, or "".
func evidenceOf(breach *guardrail.Breach) string {
	switch {
	case breach.Err != nil:
		return fmt.Sprintf(", as the expression %v", breach.Err)
	case len(breach.Values) == 0:
		return ""
	case len(breach.Offenders) > 1:
		return fmt.Sprintf(", as for %s %s", text.Quote(breach.Offenders[0].Name), text.Join(breach.Values))
	default:
		return ", as " + text.Join(breach.Values)
	}
}

// causesOf returns a sentence for each cause that the vMCP's author may not expect.
func (b breaches) causesOf(breach *guardrail.Breach) []string {
	var sentences []string
	if b.MatchErr != nil {
		sentences = append(sentences, fmt.Sprintf("It applies because its match %v.", b.MatchErr))
	}
	if count := len(breach.Unhinted); count > 0 {
		sentences = append(sentences, fmt.Sprintf("%s %s %s no hints that settle this, so MCP's cautious defaults count.",
			text.Agree(count, "Backend", "Backends"), text.QuoteAll(breach.Unhinted), text.Agree(count, "declares", "declare")))
	}
	if breach.Distrusted {
		sentences = append(sentences, "An override that claims a safer hint counts only if the guardrail has trustOverrides: true.")
	}
	return sentences
}

// guardrailFinding returns a finding for which a write to any object that shapes the vMCP's tools can be denied.
func guardrailFinding(facts *facts.Facts, key string) finding.Finding {
	f := finding.Finding{Place: facts.Config.In(toolhive.AggregationPath), Key: key}
	for _, obj := range facts.Config.Objects {
		f.Related = append(f.Related, toolhive.RefTo(obj))
	}
	return f
}
