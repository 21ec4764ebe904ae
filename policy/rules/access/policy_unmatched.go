package access

import (
	"fmt"
	"iter"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// PolicyUnmatched is the rule policy-unmatched. It guards against a Cedar policy or a rate limit that
// ToolHive accepts, and that does something else than it says. This file covers the names of tools.
// policy_terms.go covers the rest of a policy.
func PolicyUnmatched(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	if a := facts.Analyzed(); a != nil {
		for i, p := range facts.Policies.Statements {
			reportImpossibleTerms(facts, &r, a, p)
			if a.Scopes[i] != authz.NoTools {
				reportUnmatchedNames(facts, &r, p)
				reportUnmatchedPatterns(facts, &r, a, p)
			}
		}
		reportFailures(facts, &r, a)
		reportAnonymousCallers(facts, &r, a)
		if len(r.Findings()) == 0 {
			reportNothingCallable(facts, &r, a)
		}
	}
	reportUnmatchedLimits(facts, &r)
	return r.Findings()
}

// A miss is a name that reaches no served tool.
type miss struct {
	// why is a clause that follows the name.
	why string
	// hidden is set if the vMCP has the tool, and keeps it from clients.
	hidden bool
	remedy string
	meant  finding.Suggestion
}

// missOf returns nil if a tool is served under the name, or may be.
func missOf(facts *facts.Facts, r *finding.Report, name string) *miss {
	t := facts.Named(name)
	switch {
	case t != nil && t.Shown(), facts.CompositeNamed(name) != nil:
		return nil // Other rules report a composite that is dropped.
	case t != nil:
		return &miss{why: "which is " + t.Absence(), hidden: true, remedy: "Show the tool, or remove this."}
	case name == surface.ScriptTool && facts.Config.CodeMode:
		return &miss{why: "which is ToolHive's own, and is neither authorized nor limited", remedy: "Name the tools that scripts call."}
	case facts.Aliases.UnseenHolderOf(name) != nil, awaitsDefinition(facts), facts.Group.IsEmpty():
		return nil
	}
	m := &miss{why: "and no tool is served under that name"}
	known := finding.NamesOf(finding.PartsOf(facts.Aliases.KnownAs(name)))
	if len(known) > 1 {
		m.remedy = "Did you mean " + text.QuoteChoices(known) + "?"
		return m
	}
	if len(known) == 1 {
		m.meant.Name = known[0]
	} else {
		m.meant = r.Suggest(name, servedNames(facts))
	}
	m.meant.Certain = false // A policy or a limit that starts to apply changes what callers can do.
	m.remedy = m.meant.Or("Correct the name, or remove it.")
	return m
}

func reportUnmatchedNames(facts *facts.Facts, r *finding.Report, p *authz.Policy) {
	for _, name := range text.Distinct(p.Tools) {
		if r.Full() {
			return
		}
		m := missOf(facts, r, name)
		// To forbid a hidden tool is a second line of defence, and a sharer may show it.
		if m == nil || m.hidden && (p.Forbids || facts.Sharers.Exist()) || facts.Sharers.MayServe(name) {
			continue
		}
		f := ofPolicy(facts, p, finding.Key("name", name), fmt.Sprintf("the %s names %s, %s.", effectOf(p), text.Quote(name), m.why))
		f.Topics = []string{policyNameTopic(p, name)}
		f.Remedy = m.remedy
		if m.meant.Name != "" {
			f.Fixes = replaceNames(facts, p, p.Tools, map[string]string{name: m.meant.Name}, false)
		} else if p.Forbids && !m.hidden && len(facts.Aliases.KnownAs(name)) == 0 {
			f.Remedy = "If a backend has renamed the tool, callers can run it now: write its new name. As a precaution, the policy does no harm."
		}
		r.Add(f)
	}
}

// reportUnmatchedPatterns leaves a pattern that guards against tools to come, since that is what patterns are for.
func reportUnmatchedPatterns(facts *facts.Facts, r *finding.Report, a *authz.Analysis, p *authz.Policy) {
	for _, pattern := range p.Patterns {
		if p.Forbids || !a.Unmatched[pattern.Text] || !seesAllTools(facts) || facts.Sharers.Exist() {
			continue
		}
		if !r.First("pattern", p.Canonical, pattern.Text) {
			continue
		}
		f := ofPolicy(facts, p, finding.Key("name", pattern.Text), fmt.Sprintf("the permit matches names with %s, and no served name is like that.", text.Quote(pattern.Text)))
		f.Topics = []string{policyNameTopic(p, pattern.Text)}
		f.Remedy = "Cedar sees the names that clients see, with any prefix. Correct the pattern, or remove it."
		r.Add(f)
	}
}

func seesAllTools(facts *facts.Facts) bool {
	return !facts.Group.IsEmpty() && !awaitsDefinition(facts) && len(backendsWithUnseenTools(facts)) == 0
}

func reportUnmatchedLimits(facts *facts.Facts, r *finding.Report) {
	for i, limit := range facts.RateLimits() {
		m := missOf(facts, r, limit.Name)
		if m == nil {
			continue
		}
		place := facts.Config.In(rateLimitsPath.At(i).Child("name"))
		f := finding.Finding{
			Place: place, Key: finding.Key("limit", limit.Name), Remedy: m.remedy,
			Message: fmt.Sprintf("the limit names %s, %s. It will not apply.", text.Quote(limit.Name), m.why),
		}
		if !slices.ContainsFunc(facts.RateLimits(), func(other toolhive.ToolRateLimit) bool { return other.Name == m.meant.Name }) {
			f.Fixes = m.meant.AsValue(place)
		}
		r.Add(f)
	}
}

func reportNothingCallable(facts *facts.Facts, r *finding.Report, a *authz.Analysis) {
	if a.Tools == 0 || a.Uncallable < a.Tools || !seesAllTools(facts) {
		return
	}
	policies := facts.Policies
	r.Add(finding.Finding{
		Place: policies.ListAt, Key: "nothing", Related: []toolhive.Ref{facts.Config.Root, policies.Holder},
		Message: "the policies leave nobody any tool." + uncallable(a),
		Remedy:  `A caller gets a tool if a permit for Action::"call_tool" applies, and no forbid does.`,
	})
}

// uncallable returns the sentence, if there is one, that counts the tools which nobody can call.
func uncallable(a *authz.Analysis) string {
	switch {
	case a.Uncallable == 0:
		return ""
	case a.Tools == 1:
		return " Nobody can call the 1 tool."
	case a.Uncallable == a.Tools:
		return fmt.Sprintf(" Nobody can call any of the %d tools.", a.Tools)
	default:
		return fmt.Sprintf(" Nobody can call %d of the %d tools.", a.Uncallable, a.Tools)
	}
}

func servedNames(facts *facts.Facts) iter.Seq[string] {
	return func(yield func(string) bool) {
		for served := range facts.EachReachable {
			if !yield(served.Name) {
				return
			}
		}
	}
}
