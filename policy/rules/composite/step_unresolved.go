package composite

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// An explanation says why a tool name resolves to nothing.
type explanation struct {
	evidence, remedy string
	// meant is the name to write in its place, if one is known.
	meant  finding.Suggestion
	lookup *finding.Lookup
}

// writeInstead explains a name for which there is one right replacement.
func writeInstead(evidence, name string) explanation {
	return explanation{evidence: evidence, remedy: "Write " + text.Quote(name) + ".", meant: finding.Suggestion{Name: name, Certain: true}}
}

// StepUnresolved is the rule step-unresolved. It guards against a step that names no tool. The runtime
// drops its composite in silence.
func StepUnresolved(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	explain := memo.Func(func(name string) explanation { return explainUnresolved(facts, &r, name) })
	for _, composite := range facts.Composites {
		for i := range composite.Calls {
			call := &composite.Calls[i]
			if call.Target != nil || r.Full() || facts.Unresolved.Awaited(call.Tool).Likely() {
				continue
			}
			e := explain(call.Tool)
			f := finding.Finding{
				Place: composite.PlaceOf(call).Child("tool"), Key: finding.UnresolvedKey(composite, call), Remedy: e.remedy, Lookup: e.lookup, Masks: true,
				Message: fmt.Sprintf("step %s calls %s, but %s. The vMCP would drop %s.",
					text.Quote(call.ID), text.Quote(call.Tool), e.evidence, text.Quote(composite.Name)),
			}
			if workload := facts.Unresolved.Awaited(call.Tool).UnlikelyWorkload; workload != "" {
				f.Remedy += fmt.Sprintf(" If a workload %s is on its way, give it an entry in aggregation.tools.", text.Quote(workload))
			}
			if suppliers := facts.Unresolved.Suppliers(call.Tool); len(suppliers) > 0 {
				f.Doubt = finding.DoubtFrom(suppliers[0])
			}
			if namesMissingOwnTool(facts, call.Tool) {
				f.Cure = finding.InPlaceOrBackend
			}
			// Once its steps resolve, a composite with a shown tool's name takes every other composite with it.
			if facts.HolderOf(composite.Name) == nil {
				f.Fixes = e.meant.AsValue(f.Place)
			}
			r.Add(f)
		}
	}
	return r.Findings()
}

// namesMissingOwnTool reports whether name is <workload>.<tool> for a tool that
// the workload does not list. Overrides and strategies play no part in that
// spelling, unless it is the vMCP's prefix too.
func namesMissingOwnTool(facts *facts.Facts, name string) bool {
	workload, tool, dotted := strings.Cut(name, ".")
	b := facts.Backend(workload)
	if !dotted || b == nil || b.Workload == nil || b.Own(tool) != nil {
		return false
	}
	return facts.Config.Strategy != toolhive.Prefix || !strings.HasPrefix(name, facts.PrefixOf(workload))
}

func explainUnresolved(facts *facts.Facts, r *finding.Report, name string) explanation {
	if l := facts.Unresolved.SpeltForLeftOut(name); l != nil {
		return explanation{
			evidence: fmt.Sprintf("the vMCP loses %s, because %s", l.Ref, l.Reason),
			remedy:   l.Remedy,
		}
	}
	if t := facts.DiscardedTarget(name); t != nil {
		return explainFate(facts, name, t)
	}
	for _, t := range facts.Unresolved.BareNames()[name] {
		if t.UnrankedRival() != nil {
			return explainFate(facts, name, t)
		}
	}
	if former := facts.Unresolved.FormerTarget(name); former != nil {
		b := facts.Backend(former.Backend.Name)
		if b == nil {
			return explanation{
				evidence: fmt.Sprintf("this change takes its backend %s out of the vMCP", text.Quote(former.Backend.Name)),
				remedy:   "Keep the backend in the group, or change the composite.",
			}
		}
		if t := b.Own(former.Listed.Name); t != nil && !t.Lost() {
			return writeInstead(fmt.Sprintf("this change renames %s", t), t.Name)
		}
	}
	if b, rest := facts.Unresolved.SpeltForBackend(name); b != nil {
		return explainInBackend(facts, r, b, rest)
	}
	unlisted := "no backend lists a tool of that name"
	remedy := "Correct the name."
	lookup := &finding.Lookup{Purpose: "To list the tools", Command: []string{"tools", "--all"}}
	// A backend whose tools are unknown is ruled out only by the name's lack of its prefix.
	if i := slices.IndexFunc(facts.Backends, func(b *surface.Backend) bool { return !b.Catalog.Known() }); i >= 0 {
		prefix := facts.PrefixOf(facts.Backends[i].Name)
		unlisted = fmt.Sprintf("every tool's name starts with its backend's prefix, such as %s, and this one has none", text.Quote(prefix))
		remedy = fmt.Sprintf("Put the prefix of the tool's backend in front, as in %s.", text.Quote(prefix+name))
		lookup = nil
	}
	switch meant := toolsMeantBy(facts, name); len(meant) {
	case 0:
		near := facts.Unresolved.SuggestTool(r, name)
		if near.Name != "" {
			lookup = nil
		}
		return explanation{evidence: unlisted, remedy: near.Or(remedy), meant: near, lookup: lookup}
	case 1:
		return explainFate(facts, name, meant[0])
	default:
		names := slices.Collect(surface.FinalNames(slices.Values(meant)))
		return explanation{evidence: unlisted, remedy: "Write one of " + text.QuoteChoices(names) + "."}
	}
}

// toolsMeantBy returns the callable tools that name would stand for with another prefix, or with none.
func toolsMeantBy(facts *facts.Facts, name string) []*surface.Tool {
	meant := slices.Clone(facts.Unresolved.BareNames()[name])
	if len(meant) == 0 {
		for _, b := range facts.Backends {
			if n := len(b.Name); len(name) > n && text.Near(name[:n], b.Name, 0) {
				meant = append(meant, toolsNamedIn(facts, b, name[n+1:])...)
			}
		}
	}
	if t := facts.Unresolved.ToolOfSimilarBackend(facts.Unresolved.SpeltForAbsentWorkload(name)); len(meant) == 0 && t != nil {
		meant = append(meant, t)
	}
	return slices.DeleteFunc(meant, (*surface.Tool).Lost)
}

// explainInBackend explains a step that singles out a backend, and then names tool.
func explainInBackend(facts *facts.Facts, r *finding.Report, b *surface.Backend, tool string) explanation {
	if named := toolsNamedIn(facts, b, tool); len(named) > 0 {
		return explainFate(facts, tool, named[0])
	}
	evidence := fmt.Sprintf("backend %s lists no tool %s", text.Quote(b.Name), text.Quote(tool))
	if b.ToolConfig != nil {
		proxy, config := b.Catalog.Through, text.Quote(b.ToolConfig.Name)
		if renamed := b.Own(proxy.Name(tool)); renamed != nil {
			return writeInstead(fmt.Sprintf("the backend's MCPToolConfig %s renames that tool to %s", config, text.Quote(renamed.Listed.Name)), renamed.Name)
		}
		if len(proxy.Allow) > 0 && !slices.Contains(proxy.Allow, tool) {
			evidence += fmt.Sprintf(" (its MCPToolConfig %s does not let that name through)", config)
		}
	}
	near := r.Suggest(tool, b.Catalog.Names)
	if t := b.Own(near.Name); t != nil && !t.Lost() {
		near = near.ForTool(t)
		near.Name = t.Name
		return explanation{evidence: evidence, remedy: near.Or(""), meant: near}
	}
	names := slices.Collect(surface.FinalNames(b.All))
	if len(names) == 0 {
		return explanation{evidence: evidence, remedy: "Remove the step, or call another backend."}
	}
	return explanation{evidence: evidence, remedy: fmt.Sprintf("Steps can call its tools as %s.", text.QuoteChoices(names))}
}

// toolsNamedIn returns the tools of one backend that have a name before any prefix.
func toolsNamedIn(facts *facts.Facts, b *surface.Backend, name string) []*surface.Tool {
	return slices.DeleteFunc(slices.Clone(facts.Unresolved.BareNames()[name]), func(t *surface.Tool) bool { return t.Backend != b })
}

// explainFate explains a step that seems to mean t by the name that is written.
func explainFate(facts *facts.Facts, written string, t *surface.Tool) explanation {
	own, backend := text.Quote(t.Listed.Name), text.Quote(t.Backend.Name)
	var e explanation
	switch {
	case t.Backend.Refuses != "":
		return explanation{evidence: fmt.Sprintf("%s is %s", t, t.Absence()), remedy: "Have the server answer that request."}
	case t.Discarded():
		return explanation{evidence: fmt.Sprintf("%s is %s", t, t.Absence()), remedy: "Have the server correct the schema."}
	case t.ShadowedBy() != nil:
		return explanation{
			evidence: fmt.Sprintf("%s is %s, and a shadowed tool cannot be called", t, t.Absence()),
			remedy:   "Give it a name of its own with an override, or change priorityOrder.",
		}
	case t.UnrankedRival() != nil:
		return explanation{
			evidence: fmt.Sprintf("%s is %s", t, t.Absence()),
			remedy:   fmt.Sprintf("Add %s to priorityOrder, or rename a tool with an override.", text.Quote(t.UnrankedRival().Backend.Name)),
		}
	case t.Renamed != t.Listed.Name:
		e = writeInstead(fmt.Sprintf("an override renames the tool %s of backend %s", own, backend), t.Name)
	default:
		e = writeInstead(fmt.Sprintf("the tool %s of backend %s is named %s in this vMCP", own, backend, text.Quote(t.Name)), t.Name)
	}
	e.meant = finding.SuggestionOfTool(facts.Surface, written, t)
	return e
}
