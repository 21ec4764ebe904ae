// The part of policy-unmatched that covers actions, entities, attributes and callers.

package access

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// actionsByMethod has the actions that people write as MCP's methods.
var actionsByMethod = map[string]string{
	"tools/call": authz.CallTool, "prompts/get": "get_prompt", "resources/read": "read_resource",
	"tools/list": "list_tools", "prompts/list": "list_prompts", "resources/list": "list_resources",
}

// reportImpossibleTerms reports what a policy names, and no request has.
func reportImpossibleTerms(facts *facts.Facts, r *finding.Report, a *authz.Analysis, p *authz.Policy) {
	add := func(what, problem, remedy string, fixes ...finding.Fix) {
		if r.First("term", p.Canonical, what) {
			f := ofPolicy(facts, p, finding.Key("term", what), "the "+effectOf(p)+" "+problem+"."+uncallable(a))
			f.Remedy = remedy
			f.Fixes = fixes
			r.Add(f)
		}
	}
	for _, c := range p.Impossible {
		entity := text.Plain(c.Type, 64)
		if c.ID != "" {
			entity += "::" + text.Quote(c.ID)
		}
		if c.Variable != authz.Action {
			add(entity, fmt.Sprintf("asks whether the %s %s %s, which it never is", c.Variable, relationOf(c), entity), entityRemedy(facts, c))
			continue
		}
		meant := finding.Suggestion{Name: actionsByMethod[c.ID]}
		if meant.Name == "" && c.Type == "Action" {
			meant = r.Suggest(c.ID, slices.Values(authz.Actions))
		}
		var fixes []finding.Fix
		if meant.Name != "" {
			fixes = replaceNames(facts, p, []string{c.ID}, map[string]string{c.ID: meant.Name}, false)
		}
		add(entity, "names "+entity+", which is none of ToolHive's actions", meant.Or(`A tool is listed and called under Action::"call_tool".`), fixes...)
	}
	for _, attribute := range p.Unknown {
		what := attribute.Variable + "." + text.Plain(attribute.Name, 64)
		problem := "reads " + what + ", which no request has"
		if slices.ContainsFunc(a.Failures, func(f authz.Failure) bool { return f.Position == p.Position && f.Absent == attribute.Name }) {
			problem += ", and ToolHive denies a call if any policy fails"
		}
		add(what, problem, attributeRemedy(r, attribute))
	}
	for _, name := range p.Backends {
		if facts.Policies.Holder == facts.Config.Root && facts.Backend(name) == nil {
			entity := "Backend::" + text.Quote(name)
			add(entity, "names "+entity+", which is none of this vMCP's backends", suggestBackend(facts, r, name).Or("Name a member of the group."))
		}
	}
	own := facts.Config.Root.Name
	for _, server := range p.Servers {
		// Policies that are kept outside the vMCP may be for other servers too.
		if facts.Policies.Holder == facts.Config.Root && !facts.Config.VMCP.Standalone && !slices.Contains(p.Servers, own) {
			entity := "MCP::" + text.Quote(server)
			add(entity, "names "+entity+", which none of this vMCP's tools is in", "They are all in MCP::"+text.Quote(own)+", whichever backend they come from.")
		}
	}
}

func suggestBackend(facts *facts.Facts, r *finding.Report, written string) finding.Suggestion {
	return r.Suggest(written, func(yield func(string) bool) {
		for _, b := range facts.Backends {
			if !yield(b.Name) {
				return
			}
		}
	})
}

func relationOf(c authz.Comparison) string {
	if c.Within {
		return "is in"
	}
	return "is"
}

func entityRemedy(facts *facts.Facts, c authz.Comparison) string {
	if c.Variable == authz.Principal {
		return fmt.Sprintf(`A caller is Client::"<sub>", and is in %s::"<group>".`, text.Plain(facts.Policies.GroupType(), 64))
	}
	if facts.Config.Release.Has(release.BackendParents) {
		return fmt.Sprintf(`A tool is Tool::"<name>", and is in MCP::%s and Backend::"<name>", whatever parents the entities give it.`, text.Quote(facts.Config.Root.Name))
	}
	return fmt.Sprintf(`A tool is Tool::"<name>", and is in MCP::%s alone, whatever parents the entities give it.`, text.Quote(facts.Config.Root.Name))
}

func attributeRemedy(r *finding.Report, attribute authz.Attribute) string {
	if attribute.Variable != authz.Resource {
		return fmt.Sprintf("A token's claims are %s<name>, and a call's arguments are %s<name> in the context.", authz.ClaimPrefix, authz.ArgumentPrefix)
	}
	meant := r.Suggest(attribute.Name, slices.Values(authz.ToolAttributes)).Name
	if hint := attribute.Name + "Hint"; slices.Contains(authz.ToolAttributes, hint) {
		meant = hint
	}
	switch {
	case strings.HasSuffix(meant, "Hint"):
		return fmt.Sprintf("Write resource has %s && resource.%[1]s.", meant)
	case meant != "":
		return "Did you mean resource." + meant + "?"
	default:
		return "A tool has name, the hints that it declares, such as readOnlyHint, and a call's arguments as " + authz.ArgumentPrefix + "<name>."
	}
}

// reportFailures reports the policies that end in an error for some of the served tools.
func reportFailures(facts *facts.Facts, r *finding.Report, a *authz.Analysis) {
	for _, failure := range a.Failures {
		p := facts.Policies.Statements[failure.Position]
		if slices.ContainsFunc(p.Unknown, func(unknown authz.Attribute) bool { return unknown.Name == failure.Absent }) {
			continue // reportImpossibleTerms says more.
		}
		tools := text.QuoteAll(failure.Examples)
		if failure.Tools > len(failure.Examples) {
			tools = fmt.Sprintf("%d tools, such as %s", failure.Tools, text.Quote(failure.Examples[0]))
		}
		callers := "every caller"
		if !failure.EveryCaller {
			callers = "the callers that it is about"
		}
		them := text.Agree(failure.Tools, "it", "them")
		f := ofPolicy(facts, p, finding.Key("fails", failure.Absent), fmt.Sprintf(
			"the %s %s for %s. ToolHive denies a request if any policy fails, so it hides %s from %s.%s",
			effectOf(p), failure.Predicate, tools, them, callers, uncallable(a)))
		f.Remedy = failureRemedy(failure.Absent)
		r.Add(f)
	}
}

func failureRemedy(absent string) string {
	name := text.Plain(absent, 64)
	switch {
	case slices.Contains(authz.ToolAttributes, absent):
		return fmt.Sprintf("Test resource has %s first.", name)
	case strings.HasPrefix(absent, authz.ArgumentPrefix):
		return fmt.Sprintf("A tool is listed by a request with no arguments, so test context has %s first.", name)
	case absent != "":
		return "Test for it with has first."
	default:
		return "Correct the expression."
	}
}

// reportAnonymousCallers reports the policies that tell callers apart, in a vMCP that cannot.
func reportAnonymousCallers(facts *facts.Facts, r *finding.Report, a *authz.Analysis) {
	policies := facts.Policies
	if !policies.Anonymous {
		return
	}
	var about []*authz.Policy
	for i, p := range policies.Statements {
		if p.Groups || a.Scopes[i] == authz.OtherCallers {
			about = append(about, p)
		}
	}
	if len(about) == 0 {
		return
	}
	subject := "the " + effectOf(about[0]) + " is"
	if len(about) > 1 {
		subject = "this policy and " + text.Count(len(about)-1, "other") + " are"
	}
	f := ofPolicy(facts, about[0], "anonymous", subject+` about groups, users or claims, but incomingAuth is anonymous: every caller is Client::"anonymous", in no group.`+uncallable(a))
	f.Remedy = fmt.Sprintf("Set %s to oidc, or write policies for that one caller.", toolhive.IncomingAuthPath.Child("type"))
	r.Add(f)
}
