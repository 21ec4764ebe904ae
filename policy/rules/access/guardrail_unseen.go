// What the guardrail rule makes of tools that it cannot see.

package access

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// isKnown reports whether a guardrail may go by a backend's list: it is live or declared, or nothing is live.
func isKnown(b *surface.Backend) bool {
	return b.Catalog.Evidence == catalog.Declared && !b.AwaitsToolConfig() || doubtOfEvidence(b) == nil
}

// lastingObstacle returns why a backend's tools are not known, if waiting will not change that, and otherwise "".
func lastingObstacle(b *surface.Backend) string {
	switch {
	case isKnown(b) || b.Catalog.Evidence == catalog.Declared || b.ServesNothing():
		return ""
	case b.Catalog.Lasting:
		return b.Catalog.Reason
	default:
		return b.Unlistable
	}
}

// reportUnseenTools reports the guardrails that read tools, if clients may reach some that we have not seen.
func reportUnseenTools(facts *facts.Facts, r *finding.Report, results []guardrail.Result) {
	var reading, denying []string
	for _, result := range results {
		if result.ReadsTools() {
			reading = append(reading, result.Name)
		}
		if result.ReadsTools() && !result.WarnOnly {
			denying = append(denying, result.Name)
		}
	}
	if len(reading) == 0 {
		return
	}
	var awaited []string
	var blocked []*surface.Backend
	for _, b := range facts.Backends {
		switch {
		case !hasUnseenTools(facts, b):
		case len(denying) > 0 && lastingObstacle(b) != "":
			blocked = append(blocked, b)
		default:
			awaited = append(awaited, b.Name)
		}
	}
	if len(blocked) > 0 {
		r.Add(unenforceableFinding(facts, denying, blocked))
	}
	if len(awaited) > 0 {
		r.Add(finding.Finding{
			Place: facts.Config.In(toolhive.AggregationPath), Key: "unseen", Doubt: &finding.Doubt{NoEvidence: true},
			Message: fmt.Sprintf("%s could not be checked against all the tools of %s.", nameGuardrails(reading), text.QuoteAll(awaited)),
		})
	}
}

// GuardrailsOnUnreadSpecs is the part of the rule guardrail for a spec that is too large to read, and that
// ToolHive serves all the same. Its key is the spec's own, so a stored one excuses no edit of it.
func GuardrailsOnUnreadSpecs(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, obj := range facts.Config.Objects {
		manifest := obj.Manifest()
		if facts.Config.VMCP == nil || manifest.Malformed == nil || !manifest.Malformed.Oversize {
			continue
		}
		var denying []string
		for _, result := range facts.Guardrails.Judge(facts.Surface, nil) {
			if !result.WarnOnly {
				denying = append(denying, result.Name)
			}
		}
		if len(denying) == 0 {
			return nil
		}
		f := guardrailFinding(facts, finding.Key("unread", fmt.Sprintf("%x", manifest.SpecSum)))
		f.Doubt = &finding.Doubt{NoEvidence: true, Unenforced: denying}
		f.Message = fmt.Sprintf("%s cannot be enforced, since the spec of %s is too large to read.", nameGuardrails(denying), toolhive.RefTo(obj))
		f.Remedy = "Shorten it."
		r.Add(f)
	}
	return r.Findings()
}

func nameGuardrails(names []string) string {
	return text.Agree(len(names), "guardrail ", "guardrails ") + text.QuoteAll(names)
}

// unenforceableFinding has a part for each guardrail, and for each way to the backends' tools.
// So an edit of a stored vMCP may narrow those ways, and may not widen them.
func unenforceableFinding(facts *facts.Facts, guardrails []string, blocked []*surface.Backend) finding.Finding {
	f := guardrailFinding(facts, "unenforceable")
	f.Doubt = &finding.Doubt{NoEvidence: true, Unenforced: guardrails}
	var clauses []string
	for _, b := range blocked {
		clauses = append(clauses, fmt.Sprintf("backend %s, since %s", text.Quote(b.Name), lastingObstacle(b)))
		f.Parts = append(f.Parts, shownParts(facts, b)...)
	}
	f.Parts = append(f.Parts, stepParts(facts, blocked)...)
	for _, name := range guardrails {
		f.Parts = append(f.Parts, finding.Part{Key: finding.Key("guardrail", name)})
	}
	f.Message = fmt.Sprintf("%s cannot be enforced on the tools of %s. A guardrail fails closed, so no write may add a way to tools that it cannot see.",
		nameGuardrails(guardrails), text.Clauses(clauses))
	switch first := blocked[0]; {
	case first.Catalog.OverLimit:
		f.Remedy = "Bring the vMCP under that limit."
	case first.Workload == nil:
		f.Remedy = "Store the backend with excludeAll first, and show its tools once vmcp-guard can list them."
	default:
		f.Remedy = fmt.Sprintf("Let vmcp-guard list the backend, declare its tools in its annotation %s, or hide it with excludeAll.", toolhive.DeclaredAnnotation)
	}
	return f
}

func allToolsKey(b *surface.Backend) string { return finding.Key("all", b.Name) }

// shownParts stands for the tools of an unlisted backend that its entry shows.
func shownParts(facts *facts.Facts, b *surface.Backend) []finding.Part {
	switch {
	case facts.Hides(b) != surface.NotHidden:
		return nil
	case b.Entry == nil || len(b.Entry.Filter) == 0 || b.Entry.OverLimit:
		return []finding.Part{{Name: b.Name, Key: allToolsKey(b)}}
	}
	passes := map[string]bool{}
	for _, name := range b.Entry.Filter {
		passes[name] = true
	}
	// A filter matches new names, so an override can put another tool behind an item.
	ownNames := slices.Clone(b.Entry.Filter)
	for own, override := range b.Entry.Overrides {
		if passes[override.Name] {
			ownNames = append(ownNames, own)
		}
	}
	var parts []finding.Part
	for _, own := range text.Distinct(ownNames) {
		parts = append(parts, finding.Part{Name: own, Key: finding.Key("tool", b.Name, own), Within: allToolsKey(b)})
	}
	return parts
}

// stepParts stands for the steps that may call a tool of some unlisted backends.
func stepParts(facts *facts.Facts, blocked []*surface.Backend) []finding.Part {
	var parts []finding.Part
	for _, c := range facts.Composites {
		for i := range c.Calls {
			call := &c.Calls[i]
			mayCall := func(b *surface.Backend) bool {
				if call.Target != nil {
					return call.Target.Backend == b
				}
				return facts.CouldSupply(b.Name, call.Tool)
			}
			if slices.ContainsFunc(blocked, mayCall) {
				parts = append(parts, finding.Part{Name: call.Tool, Key: finding.Key("step", call.Tool)})
			}
		}
	}
	return parts
}
