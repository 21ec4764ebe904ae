// policy-unmatched guards against a Cedar policy or a rate limit that ToolHive
// accepts, and that does something else than it says. This file covers the names of
// tools. policy_terms.go covers the rest of a policy.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func policyUnmatched(facts *Facts) []Finding {
	var r report
	if a := facts.analyzed(); a != nil {
		for i, p := range facts.access.policies.Statements {
			reportImpossibleTerms(facts, &r, a, p)
			if a.Scopes[i] != authz.NoTools {
				reportUnmatchedNames(facts, &r, p)
				reportUnmatchedPatterns(facts, &r, a, p)
			}
		}
		reportFailures(facts, &r, a)
		reportAnonymousCallers(facts, &r, a)
		if len(r.findings) == 0 {
			reportNothingCallable(facts, &r, a)
		}
	}
	reportUnmatchedLimits(facts, &r)
	return r.findings
}

// A miss is a name that reaches no served tool.
type miss struct {
	// why is a clause that follows the name.
	why string
	// hidden is set if the vMCP has the tool, and keeps it from clients.
	hidden bool
	remedy string
	meant  suggestion
}

// missOf returns nil if a tool is served under the name, or may be.
func (facts *Facts) missOf(r *report, name string) *miss {
	t := facts.Named(name)
	switch {
	case t != nil && t.Shown(), facts.compositeNamed(name) != nil:
		return nil // Other rules report a composite that is dropped.
	case t != nil:
		return &miss{why: "which is " + t.Absence(), hidden: true, remedy: "Show the tool, or remove this."}
	case name == surface.ScriptTool && facts.Config.CodeMode:
		return &miss{why: "which is ToolHive's own, and is neither authorized nor limited", remedy: "Name the tools that scripts call."}
	case facts.unseenHolderOf(name) != nil, facts.awaitsDefinition(), facts.groupIsEmpty():
		return nil
	}
	m := &miss{why: "and no tool is served under that name"}
	known := namesOf(partsOf(facts.toolsKnownAs(name)))
	if len(known) > 1 {
		m.remedy = "Did you mean " + text.QuoteAll(known) + "?"
		return m
	}
	if len(known) == 1 {
		m.meant.name = known[0]
	} else {
		m.meant = r.suggest(name, facts.servedNames)
	}
	m.meant.sole = false // A policy or a limit that starts to apply changes what callers can do.
	m.remedy = m.meant.or("Correct the name, or remove it.")
	return m
}

func (facts *Facts) servedNames(yield func(string) bool) {
	for served := range facts.EachReachable {
		if !yield(served.Name) {
			return
		}
	}
}

func reportUnmatchedNames(facts *Facts, r *report, p *authz.Policy) {
	for _, name := range text.Distinct(p.Tools) {
		if r.full() {
			return
		}
		m := facts.missOf(r, name)
		// To forbid a hidden tool is a second line of defence, and a sharer may show it.
		if m == nil || m.hidden && (p.Forbids || len(facts.access.sharers()) > 0) || facts.sharerMayServe(name) {
			continue
		}
		f := facts.ofPolicy(p, key("name", name), fmt.Sprintf("the %s names %s, %s.", effectOf(p), text.Quote(name), m.why))
		f.Topics = []string{policyNameTopic(p, name)}
		f.Remedy = m.remedy
		if m.meant.name != "" {
			f.Fixes = facts.replaceNames(p, p.Tools, map[string]string{name: m.meant.name}, false)
		} else if p.Forbids && !m.hidden && len(facts.toolsKnownAs(name)) == 0 {
			f.Remedy = "If a backend has renamed the tool, callers can run it now: write its new name. As a precaution, the policy does no harm."
		}
		r.add(f)
	}
}

// reportUnmatchedPatterns leaves a pattern that guards against tools to come, since that is what patterns are for.
func reportUnmatchedPatterns(facts *Facts, r *report, a *authz.Analysis, p *authz.Policy) {
	for _, pattern := range p.Patterns {
		if p.Forbids || !a.Unmatched[pattern.Text] || !facts.seesAllTools() || len(facts.access.sharers()) > 0 {
			continue
		}
		if !r.first("pattern", p.Canonical, pattern.Text) {
			continue
		}
		f := facts.ofPolicy(p, key("name", pattern.Text), fmt.Sprintf("the permit matches names with %s, and no served name is like that.", text.Quote(pattern.Text)))
		f.Topics = []string{policyNameTopic(p, pattern.Text)}
		f.Remedy = "Cedar sees the names that clients see, with any prefix. Correct the pattern, or remove it."
		r.add(f)
	}
}

func (facts *Facts) seesAllTools() bool {
	return !facts.groupIsEmpty() && !facts.awaitsDefinition() && len(facts.backendsWithUnseenTools()) == 0
}

func reportUnmatchedLimits(facts *Facts, r *report) {
	for i, limit := range facts.rateLimits() {
		m := facts.missOf(r, limit.Name)
		if m == nil {
			continue
		}
		place := facts.Config.In(rateLimitsPath.At(i).Child("name"))
		f := Finding{
			Place: place, Key: key("limit", limit.Name), Remedy: m.remedy,
			Message: fmt.Sprintf("the limit names %s, %s. It will not apply.", text.Quote(limit.Name), m.why),
		}
		if !slices.ContainsFunc(facts.rateLimits(), func(other toolhive.ToolRateLimit) bool { return other.Name == m.meant.name }) {
			f.Fixes = m.meant.asValue(place)
		}
		r.add(f)
	}
}

func reportNothingCallable(facts *Facts, r *report, a *authz.Analysis) {
	if a.Tools == 0 || a.Uncallable < a.Tools || !facts.seesAllTools() {
		return
	}
	policies := facts.access.policies
	r.add(Finding{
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
