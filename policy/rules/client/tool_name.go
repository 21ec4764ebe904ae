package client

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const maxModelName = 64

// ToolName is the rule tool-name. It guards against names that a vMCP serves happily and model APIs
// refuse, often together with the whole request.
func ToolName(facts *facts.Facts) []finding.Finding {
	if facts.Config.Optimizer {
		return nil // the model sees only the optimizer's own tools
	}
	var long, odd, badStart []string
	var places []toolhive.Place
	consider := func(name string, place toolhive.Place) {
		switch {
		case !text.IsWord(name):
			odd = append(odd, name)
		case len(name) > maxModelName:
			long = append(long, name)
		case name != "" && (name[0] == '-' || '0' <= name[0] && name[0] <= '9'):
			badStart = append(badStart, name)
		default:
			return
		}
		places = append(places, place)
	}
	aggregation := facts.Config.In(toolhive.AggregationPath)
	for t := range facts.Tools {
		if t.Shown() {
			consider(t.Name, aggregation)
		}
	}
	for _, b := range facts.Backends {
		// Whatever such a backend lists, each name starts with its prefix.
		if !b.Catalog.Known() && !b.Catalog.OverLimit && facts.Hides(b) == surface.NotHidden && facts.Config.Strategy == toolhive.Prefix {
			prefix := facts.PrefixOf(b.Name)
			consider(prefix+"TOOL", aggregation)
		}
	}
	for _, composite := range facts.Composites {
		if composite.Dropped == surface.Kept {
			consider(composite.Name, composite.Place.Child("name"))
		}
	}
	if len(places) == 0 {
		return nil
	}
	slices.Sort(long)
	slices.Sort(odd)
	slices.Sort(badStart)
	var clauses []string
	if len(long) > 0 {
		clauses = append(clauses, fmt.Sprintf("%s %s over %d characters", text.QuoteAll(long), text.Agree(len(long), "is", "are"), maxModelName))
	}
	if len(odd) > 0 {
		clauses = append(clauses, fmt.Sprintf("%s %s characters other than letters, digits, hyphens and underscores", text.QuoteAll(odd), text.Agree(len(odd), "has", "have")))
	}
	if len(badStart) > 0 {
		clauses = append(clauses, fmt.Sprintf("%s %s start with a letter or an underscore", text.QuoteAll(badStart), text.Agree(len(badStart), "does not", "do not")))
	}
	f := finding.Finding{
		Place: places[0], Message: text.Clauses(clauses) + ". Many model APIs refuse such a tool name, and the request with it.",
		Remedy: "Change prefixFormat, or rename or hide them.",
	}
	for _, place := range places {
		if !f.Involves(place.Object) {
			f.Related = append(f.Related, place.Object)
		}
	}
	return []finding.Finding{f}
}
