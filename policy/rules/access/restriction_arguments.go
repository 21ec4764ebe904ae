// The part of restriction-ignored that covers a policy which restricts calls by an argument that its tools lack.

package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// AbsentArguments reports each policy that holds back no call, because no call has the arguments that it reads.
func AbsentArguments(facts *facts.Facts) []finding.Finding {
	if facts.Analyzed() == nil {
		return nil
	}
	var r finding.Report
	prober := facts.Policies.Prober()
	for _, p := range facts.Policies.Statements {
		if len(p.Arguments) == 0 {
			continue
		}
		if tools := toolsThatEscapeByArgument(facts, p, prober); len(tools) > 0 {
			r.Add(absentArgumentFinding(facts, &r, p, tools))
		}
	}
	if prober.Exhausted() {
		r.Add(tooCostly(facts))
	}
	return r.Findings()
}

// toolsThatEscapeByArgument returns the tools that a policy is about, or nil if it can restrict any of them.
func toolsThatEscapeByArgument(facts *facts.Facts, p *authz.Policy, prober *authz.Prober) []surface.Served {
	var tools []surface.Served
	for served := range facts.EachReachable {
		tool := facts.Policies.ToolOf(served)
		if prober.Exhausted() {
			return nil
		}
		if !prober.Depends(p, tool) {
			continue
		}
		schema := inputSchemaOf(facts, served)
		if !prober.NeverRestricts(p, tool, func(name string) bool { return lacksArgument(schema, name) }) {
			return nil
		}
		tools = append(tools, served)
	}
	if len(p.Tools) == 0 && !seesAllTools(facts) {
		return nil
	}
	return tools
}

func inputSchemaOf(facts *facts.Facts, served surface.Served) *catalog.Node {
	switch {
	case served.Tool != nil:
		return facts.Schema(served.Tool.Listed.Input)
	case served.Composite != nil:
		return facts.Schema(catalog.Schema(served.Composite.Parameters.Raw))
	default:
		return nil
	}
}

// lacksArgument reports whether a call that fits a schema never gives Cedar an argument of that name.
func lacksArgument(schema *catalog.Node, name string) bool {
	if property := schema.Property(name); property != nil {
		return property.Type == "array" || property.Type == "object"
	}
	return schema.Lacks(name) && schema.Lacks(strings.TrimSuffix(name, authz.PresenceSuffix))
}

func absentArgumentFinding(facts *facts.Facts, r *finding.Report, p *authz.Policy, tools []surface.Served) finding.Finding {
	schema := inputSchemaOf(facts, tools[0])
	absent := slices.DeleteFunc(text.Distinct(p.Arguments), func(name string) bool { return !lacksArgument(schema, name) })
	parts := finding.PartsOf(tools)
	names := finding.NamesOf(parts)
	f := ofPolicy(facts, p, finding.Key("argument", absent[0]), fmt.Sprintf(
		"the %s restricts calls by the argument %s, which no call of %s gives it. The restriction will not apply.",
		effectOf(p), text.QuoteAll(absent), text.QuoteAll(names)))
	f.Parts = parts
	f.RestsOn = names
	f.Remedy = r.Suggest(absent[0], schema.Keys).Or(fmt.Sprintf("%s takes %s.", text.Quote(names[0]), cmp.Or(text.QuoteChoices(slices.Collect(schema.Keys)), "no argument")))
	if schema.Property(absent[0]) != nil {
		f.Remedy = fmt.Sprintf("Of a list or a mapping, Cedar sees only that it is there, as %s.", text.Quote(authz.ArgumentPrefix+absent[0]+authz.PresenceSuffix))
	}
	// A policy that names no tool, or that other vMCPs share, may be meant for tools that this one lacks.
	f.Advisory = len(p.Tools) == 0 || facts.Sharers.Exist()
	for _, tool := range tools {
		f.Advisory = f.Advisory || !inputSchemaOf(facts, tool).Closed
		f.Doubt = cmp.Or(f.Doubt, doubtOfServed(tool))
	}
	return f
}
