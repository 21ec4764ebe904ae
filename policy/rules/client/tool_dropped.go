package client

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// ToolDropped is the rule tool-dropped. It guards against a tool, or a whole backend, that the vMCP
// loses while it stays Ready.
func ToolDropped(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	reportDroppedBackends(facts, &r)
	for _, b := range facts.Backends {
		reportRefusedCredentials(facts, &r, b)
		switch {
		case b.Catalog.Unannounced:
			reportUnannounced(facts, &r, b)
		case b.Refuses != "":
			reportRefusal(facts, &r, b)
		case len(b.Undecodable) > 0:
			reportUndecodable(facts, &r, b)
		default:
			reportLostTools(facts, &r, b)
		}
	}
	for _, c := range facts.Composites {
		if c.Dropped == surface.BadParameterHeader {
			r.Add(finding.Finding{
				Place: c.Place.Child("parameters"), Key: finding.Key("composite", c.Identity), Cure: finding.InPlace,
				Message: fmt.Sprintf("the vMCP would drop %s, as its parameters have an invalid x-mcp-header.", text.Quote(c.Name)),
				Remedy:  "Give each the name of an HTTP header, once, and only on a string, an integer or a boolean.",
			})
		}
	}
	return r.Findings()
}

// lossFinding starts a finding about what the vMCP loses of a backend.
func lossFinding(facts *facts.Facts, b *surface.Backend, what ...string) finding.Finding {
	f := finding.Finding{Place: b.Place, Key: finding.Key(b.Name, finding.Key(what...)), AboutBackend: b.Place.Object, Doubt: finding.DoubtOfList(b)}
	if b.Workload != nil {
		f.Place = facts.Config.In(toolhive.SpecPath.Child("groupRef"))
	}
	return f
}

func reportUnannounced(facts *facts.Facts, r *finding.Report, b *surface.Backend) {
	if facts.Hides(b) != surface.NotHidden {
		return
	}
	f := lossFinding(facts, b, "unannounced")
	f.Message = fmt.Sprintf("backend %s has tools, but does not announce the tools capability, so the vMCP never asks for them. Clients would get none of its tools.", text.Quote(b.Name))
	f.Remedy = "Have the server declare capabilities.tools."
	r.Add(f)
}

func reportRefusal(facts *facts.Facts, r *finding.Report, b *surface.Backend) {
	if !facts.Matters(b) {
		return
	}
	f := lossFinding(facts, b, "refusal")
	name, tools := text.Quote(b.Name), text.Count(len(b.Tools), "tool")
	if b.Refuses == surface.Initialize {
		f.Message = fmt.Sprintf("backend %s speaks only MCP %s, and the vMCP of ToolHive %s does not. It would drop the backend, which has %s.",
			name, catalog.Stateless, facts.Config.Release.Version(), tools)
		f.Remedy = fmt.Sprintf("Have the server accept the older handshake too, or upgrade ToolHive to %s or later.", release.StatelessEraFirst.Since())
	} else {
		capability, _, _ := strings.Cut(b.Refuses, "/")
		f.Message = fmt.Sprintf("backend %s announces %s, but answers %s with an error. The vMCP would drop the whole backend, which has %s.", name, capability, b.Refuses, tools)
		f.Remedy = fmt.Sprintf("Have the server answer that request, if only with an empty list, or take %s out of its capabilities.", capability)
	}
	r.Add(f)
}

func reportUndecodable(facts *facts.Facts, r *finding.Report, b *surface.Backend) {
	names := make([]string, len(b.Undecodable))
	for i, t := range b.Undecodable {
		names[i] = t.Name
	}
	f := lossFinding(facts, b, "undecodable")
	f.Message = fmt.Sprintf("the vMCP cannot decode a schema of %s%s, and so would drop all of backend %s, which has %s.",
		text.QuoteAll(names), placeOfFlaw(b.Undecodable[0], catalog.Undecodable), text.Quote(b.Name), text.Count(len(b.Tools), "tool"))
	f.Remedy = "At a schema's root, type must be one string, properties an object, and required a list of names. " +
		"Have the server correct it, or leave the tool out with the backend's own toolConfigRef: a filter in the vMCP comes too late."
	r.Add(f)
}

// reportLostTools makes one finding of the tools that a backend loses for one cause.
func reportLostTools(facts *facts.Facts, r *finding.Report, b *surface.Backend) {
	lost := map[surface.Loss][]surface.Served{}
	for t := range b.All {
		if t.Loss != surface.NoLoss && t.Visible() && !t.LostToPriority() {
			lost[t.Loss] = append(lost[t.Loss], surface.Served{Name: t.Name, Tool: t})
		}
	}
	for _, loss := range slices.Sorted(maps.Keys(lost)) {
		tools := lost[loss]
		first := tools[0].Tool
		f := lossFinding(facts, b, "tools", loss.Cause())
		f.Parts = finding.PartsOf(tools)
		subject := fmt.Sprintf("%s, as %s", first, loss.Cause())
		if len(tools) > 1 {
			own := make([]string, len(tools))
			for i, t := range tools {
				own[i] = t.Tool.Listed.Name
			}
			subject = fmt.Sprintf("%d tools of backend %s, each as %s: %s", len(tools), text.Quote(b.Name), loss.Cause(), text.QuoteAll(own))
		}
		them := text.Agree(len(tools), "it", "them")
		effect := fmt.Sprintf("Clients would not get %s, though steps can call %[1]s.", them)
		if first.Discarded() {
			effect = fmt.Sprintf("Clients would not get %s, and steps cannot call %[1]s.", them)
		}
		f.Message = fmt.Sprintf("the vMCP would drop %s. %s", subject, effect)
		f.Remedy = fmt.Sprintf("Have the server correct the %s with a filter.", text.Agree(len(tools), "schema, or hide the tool", "schemas, or hide the tools"))
		r.Add(f)
	}
}

// placeOfFlaw returns " (first at ...)" for the first place of a flaw in a tool's schemas, or "".
func placeOfFlaw(t *catalog.Tool, flaw catalog.Flaws) string {
	definition := t.Definition
	return describeFlawPlace(catalog.Inspect([]byte(definition.InputSchema), []byte(definition.OutputSchema)), flaw)
}

func describeFlawPlace(inspection catalog.Inspection, flaw catalog.Flaws) string {
	where := inspection.Where[flaw]
	if where == "" {
		return ""
	}
	return " (first at " + text.Quote(where) + ")"
}
