package access

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// PolicyBypass is the rule policy-bypass. It guards against a composite that undoes a restriction.
// ToolHive authorizes and limits the call of the composite, and none of its steps.
func PolicyBypass(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	reportBypassedPolicies(facts, &r)
	reportBypassedLimits(facts, &r)
	return r.Findings()
}

func bypass(facts *facts.Facts, kind string, c *surface.Composite, call *surface.Call) finding.Finding {
	t := call.Target
	return finding.Finding{
		Place: c.PlaceOf(call).Child("tool"), Key: finding.Key(kind, c.Identity, t.Backend.Name, t.Listed.Name),
		Related: []toolhive.Ref{facts.Config.Root}, Doubt: facts.DoubtOfTool(t, true),
	}
}

func reportBypassedPolicies(facts *facts.Facts, r *finding.Report) {
	a, policies := facts.Analyzed(), facts.Policies
	if a == nil {
		return
	}
	for _, found := range a.Bypasses {
		c := facts.Composites[found.Composite]
		call := &c.Calls[found.Call]
		label := policies.Label(found.Policy)
		if policies.Holder == facts.Config.Root && c.Place.Object != facts.Config.Root {
			label += " of " + policies.Holder.String()
		}
		f := bypass(facts, "policy", c, call)
		f.Related = append(f.Related, policies.Holder)
		f.Message = fmt.Sprintf("step %s runs %s, which %s keeps from callers who can call %s. Steps get no authorization of their own.",
			text.Quote(call.ID), text.Quote(call.Target.Name), label, text.Quote(c.Name))
		f.Remedy = fmt.Sprintf("Unless that is intended, forbid %s to the same callers.", text.Quote(c.Name))
		if len(found.Arguments) > 0 {
			f.Message = fmt.Sprintf("step %s runs %s, which %s limits by its %s %s. Steps get no authorization of their own, so callers of %s can get past that limit.",
				text.Quote(call.ID), text.Quote(call.Target.Name), label, text.Agree(len(found.Arguments), "argument", "arguments"), text.QuoteAll(found.Arguments), text.Quote(c.Name))
			f.Remedy = fmt.Sprintf("Unless that is intended, give the step a fixed value that is allowed, or pass on a parameter of the same name and have the forbid cover %s too.", text.Quote(c.Name))
		}
		r.Add(f)
	}
}

func reportBypassedLimits(facts *facts.Facts, r *finding.Report) {
	limited := facts.LimitedTools()
	for _, c := range facts.Composites {
		if _, hasLimit := limited[c.Name]; hasLimit || c.Dropped != surface.Kept {
			continue
		}
		for i := range c.Calls {
			call := &c.Calls[i]
			if _, hasLimit := limited[call.Target.Name]; !hasLimit || !r.First(c.Name, call.Target.Name) {
				continue
			}
			f := bypass(facts, "limit", c, call)
			f.Message = fmt.Sprintf("step %s runs %s, which has a rate limit, and %s has none. Steps are not counted against a limit.",
				text.Quote(call.ID), text.Quote(call.Target.Name), text.Quote(c.Name))
			f.Remedy = fmt.Sprintf("Give %s a limit in %s.", text.Quote(c.Name), rateLimitsPath)
			r.Add(f)
		}
	}
}
