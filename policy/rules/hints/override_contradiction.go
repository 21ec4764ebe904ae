package hints

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// OverrideContradiction is the rule override-contradiction. It guards against an override that passes
// a tool off as safer than its own server says. Prompts and Cedar policies believe it.
func OverrideContradiction(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, b := range facts.Backends {
		if b.Entry == nil {
			continue
		}
		for _, own := range slices.Sorted(maps.Keys(b.Entry.Overrides)) {
			if t := b.Own(own); t != nil {
				checkOverriddenHints(&r, t, b.Entry.Overrides[own])
			}
		}
	}
	return r.Findings()
}

func checkOverriddenHints(r *finding.Report, t *surface.Tool, override resolve.PlacedOverride) {
	for _, aspect := range catalog.Aspects {
		if !override.Annotations.Claims(aspect) || t.Listed.Get(aspect) != aspect.Cautious() {
			continue
		}
		place := override.Place.Child("annotations").Child(aspect.String())
		r.Add(finding.Finding{
			Place: place, Key: finding.Key(t.Backend.Name, t.Listed.Name, aspect.String()), Doubt: finding.DoubtOfList(t.Backend),
			Message: fmt.Sprintf("the override calls %s %s, but the backend declares %s: %s. Clients and policies would believe the override for %s.",
				t, aspect.Claim(), aspect, aspect.Cautious(), text.Quote(t.Name)),
			Remedy: "Remove the hint, unless you know that the server only writes out MCP's default.",
			Fixes:  finding.PossibleFix(finding.Remove(place)),
		})
	}
}
