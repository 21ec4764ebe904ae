// The part of restriction-ignored that covers a policy or a rate limit which names
// a tool by its unprefixed or former name. Both go by the name that clients see.

package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A misnaming is a name or a pattern, in a policy or a rate limit, that would restrict some tools
// under another name of theirs, and lets somebody call them as they are served.
type misnaming struct {
	// policy is nil for the rate limit at position limit.
	policy    *authz.Policy
	limit     int
	name      string
	isPattern bool
	// guessed is set for a pattern that is not known ever to have covered the tools.
	guessed bool
	tools   []surface.Served
}

// findMisnamings is not complete if it passed the limit of work.
func findMisnamings(facts *facts.Facts) (found []misnaming, complete bool) {
	var prober *authz.Prober
	if a := facts.Analyzed(); a != nil {
		prober = facts.Policies.Prober()
		for i, p := range facts.Policies.Statements {
			if a.Scopes[i] == authz.SomeTools {
				found = append(found, misnamingsIn(facts, p, prober)...)
			}
		}
	}
	limited := facts.LimitedTools()
	for i, limit := range facts.RateLimits() {
		m := misnaming{limit: i, name: limit.Name}
		for _, tool := range facts.Aliases.KnownAs(limit.Name) {
			_, hasLimit := limited[tool.Name]
			if !hasLimit && (prober == nil || prober.Callable(facts.Policies.ToolOf(tool))) {
				m.tools = append(m.tools, tool)
			}
		}
		found = append(found, m)
	}
	found = slices.DeleteFunc(found, func(m misnaming) bool { return len(m.tools) == 0 })
	return found, prober == nil || !prober.Exhausted()
}

// misnamingsIn returns one for each name and pattern of a policy, most of them with no tools.
func misnamingsIn(facts *facts.Facts, p *authz.Policy, prober *authz.Prober) []misnaming {
	escaping := func(former string, tools []surface.Served) []surface.Served {
		return slices.DeleteFunc(slices.Clone(tools), func(tool surface.Served) bool {
			served := facts.Policies.ToolOf(tool)
			return facts.Policies.Names(tool.Name) || !prober.Escapes(p, authz.Tool{Name: former, Backend: served.Backend, Hints: served.Hints}, served)
		})
	}
	escapingPattern := func(pattern authz.Pattern, byFormerName map[string][]surface.Served) []surface.Served {
		tools := map[string]surface.Served{}
		for former, known := range byFormerName {
			if prober.Exhausted() {
				break
			}
			if prober.Matches(pattern, former) {
				for _, tool := range escaping(former, known) {
					tools[tool.Name] = tool
				}
			}
		}
		return slices.SortedFunc(maps.Values(tools), func(a, b surface.Served) int { return cmp.Compare(a.Name, b.Name) })
	}

	var found []misnaming
	for _, name := range text.Distinct(p.Tools) {
		found = append(found, misnaming{policy: p, name: name, tools: escaping(name, facts.Aliases.KnownAs(name))})
	}
	for _, pattern := range p.Patterns {
		m := misnaming{policy: p, name: pattern.Text, isPattern: true, tools: escapingPattern(pattern, facts.Aliases.Renamed())}
		if len(m.tools) == 0 && facts.Analyzed().Unmatched[pattern.Text] {
			m.guessed = true
			m.tools = escapingPattern(pattern, facts.Aliases.Former())
		}
		found = append(found, m)
	}
	return found
}

// MisnamedRestrictions reports each restriction that misses its tool, for using another name than clients see.
func MisnamedRestrictions(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	misnamings, complete := findMisnamings(facts)
	if !complete {
		r.Add(tooCostly(facts))
	}
	reportUnprefixed(facts, &r)
	corrections := correctionsOf(misnamings)
	for _, m := range misnamings {
		var f finding.Finding
		if m.policy == nil {
			f = misnamedLimit(facts, m)
		} else {
			f = misnamedPolicy(facts, m, corrections[m.policy])
		}
		f.Parts = finding.PartsOf(m.tools)
		f.RestsOn = append(finding.NamesOf(f.Parts), m.name)
		f.Related = append(f.Related, namersOf(facts, m.tools)...)
		f.Doubt = cmp.Or(doubtOfMisnaming(facts, m), f.Doubt)
		r.Add(f)
	}
	return r.Findings()
}

// reportUnprefixed reports the names in forbids that lack every prefix, where a list that would tell the tool is not known.
func reportUnprefixed(facts *facts.Facts, r *finding.Report) {
	unknown := slices.IndexFunc(facts.Backends, func(b *surface.Backend) bool { return !b.Catalog.Known() && facts.Hides(b) == surface.NotHidden })
	if unknown < 0 || facts.Analyzed() == nil || facts.Config.Strategy != toolhive.Prefix {
		return
	}
	prefix := facts.PrefixOf(facts.Backends[unknown].Name)
	for _, p := range facts.Policies.Statements {
		for _, name := range text.Distinct(p.Tools) {
			hasPrefix := slices.ContainsFunc(facts.Backends, func(b *surface.Backend) bool { return strings.HasPrefix(name, facts.PrefixOf(b.Name)) })
			if !p.Forbids || hasPrefix || r.Full() || len(facts.Aliases.KnownAs(name)) > 0 || missOf(facts, r, name) == nil || facts.Sharers.MayServe(name) {
				continue
			}
			f := ofPolicy(facts, p, finding.Key("name", name), fmt.Sprintf(
				"the forbid names %s, but policies go by the served name, which starts with its backend's prefix. It will not apply.", text.Quote(name)))
			f.Topics = []string{policyNameTopic(p, name)}
			f.Remedy = fmt.Sprintf("Put the prefix of the tool's backend in front, as in %s.", text.Quote(text.Cut(prefix, 100)+name))
			f.Advisory = true // Only a list can tell whether there is such a tool to forbid.
			r.Add(f)
		}
	}
}

// correctionsOf maps the wrong names in each policy to the right ones, where there is only one.
func correctionsOf(misnamings []misnaming) map[*authz.Policy]map[string]string {
	corrections := map[*authz.Policy]map[string]string{}
	for _, m := range misnamings {
		if m.policy == nil || m.isPattern || len(m.tools) > 1 {
			continue
		}
		if corrections[m.policy] == nil {
			corrections[m.policy] = map[string]string{}
		}
		corrections[m.policy][m.name] = m.tools[0].Name
	}
	return corrections
}

func misnamedLimit(facts *facts.Facts, m misnaming) finding.Finding {
	served := finding.NamesOf(finding.PartsOf(m.tools))
	f := finding.Finding{
		Place: facts.Config.In(rateLimitsPath.At(m.limit).Child("name")), Key: finding.Key("limit", m.name),
		Message: fmt.Sprintf("the limit names %s, but limits go by the served name, which is %s. It will not apply.", text.Quote(m.name), text.QuoteAll(served)),
		Remedy:  "Write a limit for each.",
	}
	if len(served) == 1 {
		f.Remedy = "Write " + text.Quote(served[0]) + "."
		f.Fixes = finding.CertainFix(finding.Set(f.Place, served[0]))
	}
	return f
}

func misnamedPolicy(facts *facts.Facts, m misnaming, corrections map[string]string) finding.Finding {
	served := finding.NamesOf(finding.PartsOf(m.tools))
	names := "names " + text.Quote(m.name)
	if m.isPattern {
		names = "matches names with " + text.Quote(m.name)
	}
	if !m.policy.Forbids {
		names = "makes an exception that " + names
	}
	f := ofPolicy(facts, m.policy, finding.Key("name", m.name), fmt.Sprintf(
		"the %s %s, but policies go by the served name, which is %s. Callers can still run %s.",
		effectOf(m.policy), names, text.QuoteAll(served), text.Agree(len(served), "that tool", "those tools")))
	f.Topics = []string{policyNameTopic(m.policy, m.name)}
	f.Advisory = m.guessed
	shared := facts.Sharers.Exist()
	switch {
	case m.isPattern:
		f.Remedy = "Change the pattern, or name each tool in a policy."
	case len(served) > 1:
		f.Remedy = "Write the name of each that it is meant for."
	default:
		f.Remedy = "Write " + text.Quote(served[0]) + "."
		f.Fixes = replaceNames(facts, m.policy, m.policy.Tools, corrections, !shared || !facts.Sharers.MayServe(m.name))
	}
	if facts.Policies.Holder != facts.Config.Root && !m.isPattern {
		f.Remedy += " While a tool is being renamed, the policy can have both names."
	}
	if other := facts.Sharers.WithOtherTool(m.name); other != nil {
		f.Doubt = &finding.Doubt{Reason: fmt.Sprintf("%s has the same policies, and may serve another tool of that name", other.Root)}
	}
	return f
}

// replaceNames returns the fix that makes all the replacements in a policy at once. There
// is none if a name is quoted in more places than mentions has it, as in a comment.
func replaceNames(facts *facts.Facts, p *authz.Policy, mentions []string, replacements map[string]string, certain bool) []finding.Fix {
	written := facts.Policies.Texts[p.Position]
	var pairs []string
	for wrong, right := range replacements {
		others := slices.DeleteFunc(slices.Clone(mentions), func(name string) bool { return name == wrong })
		if strings.Count(written, strconv.Quote(wrong)) != len(mentions)-len(others) {
			return nil
		}
		pairs = append(pairs, strconv.Quote(wrong), authz.Quote(right))
	}
	if len(p.Dropped) > 0 {
		return nil // The fix that splits the string would undo this one.
	}
	return rewritePolicy(facts, p.Position, strings.NewReplacer(pairs...).Replace(written), certain)
}

// namersOf returns the objects beside the vMCP that have a say in the names of some tools.
func namersOf(facts *facts.Facts, tools []surface.Served) []toolhive.Ref {
	var namers []toolhive.Ref
	add := func(ref toolhive.Ref) {
		if ref.Name != "" && !slices.Contains(namers, ref) {
			namers = append(namers, ref)
		}
	}
	for _, tool := range tools {
		if tool.Composite != nil {
			add(tool.Composite.Place.Object)
			continue
		}
		b := tool.Tool.Backend
		if b.ToolConfig != nil {
			add(toolhive.RefTo(b.ToolConfig))
		}
		if b.Entry != nil {
			if entry := &facts.Config.VMCP.Spec.Config.Aggregation.Tools[b.Entry.Place.Path.Index]; entry.ToolConfigRef != nil {
				add(toolhive.Ref{Kind: toolhive.KindToolConfig, Name: entry.ToolConfigRef.Name})
			}
		}
	}
	return namers
}

// doubtOfMisnaming returns the doubt that the tools are served as we see them, or that no other has the name.
func doubtOfMisnaming(facts *facts.Facts, m misnaming) *finding.Doubt {
	var doubt *finding.Doubt
	for _, tool := range m.tools {
		if tool.Tool == nil {
			doubt = doubtOfServed(tool)
		} else {
			doubt = facts.DoubtOfTool(tool.Tool, true)
		}
		if doubt == nil {
			break
		}
	}
	if doubt != nil || m.isPattern {
		return doubt
	}
	if b := facts.Aliases.UnseenHolderOf(m.name); b != nil {
		return &finding.Doubt{Reason: fmt.Sprintf("backend %s may have a tool that is served as %s", text.Quote(b.Name), text.Quote(m.name))}
	}
	if awaitsDefinition(facts) {
		return &finding.Doubt{Reason: "a composite that does not exist yet may have that name"}
	}
	return nil
}
