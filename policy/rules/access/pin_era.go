package access

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// takeDifferencesOfEra removes and returns the differences that only come from pins and lists being
// of two eras of MCP. Where the eras may differ and that cannot be told, it casts doubt on them all.
func takeDifferencesOfEra(facts *facts.Facts, pins tooldiff.Pins, sure *pinDifferences) (taken []finding.Part) {
	if len(sure.parts()) == 0 {
		return nil
	}
	if pins.Stateless {
		sure.doubt = doubtOfEra(facts.Surface, sure.parts())
		return nil
	}
	old := cmp.Or(facts.AfterHandshake, facts.Surface)
	if doubtOfServedList(old) != nil && doubtOfServedList(facts.Surface) == nil {
		sure.doubt = &finding.Doubt{Reason: "the pins may be from the older handshake of MCP, in which the backends could not all be listed"}
		return nil
	}

	oldSure, oldDoubtful := compareWithPins(old, pins.Tools)
	differsInBothEras := map[string]bool{}
	for _, part := range slices.Concat(oldSure.parts(), oldDoubtful.parts()) {
		differsInBothEras[part.Key] = true
	}
	wasPinned := map[string]bool{}
	for _, part := range sure.changed {
		wasPinned[part.Key] = true
	}
	for served := range old.EachReachable {
		if label := tooldiff.LabelOf(served.Name); wasPinned[label] && mustDifferAfterHandshake(served.Tool) {
			delete(differsInBothEras, label)
		}
	}
	for _, parts := range []*[]finding.Part{&sure.changed, &sure.added, &sure.gone} {
		var kept []finding.Part
		for _, part := range *parts {
			if differsInBothEras[part.Key] {
				kept = append(kept, part)
			} else {
				taken = append(taken, part)
			}
		}
		*parts = kept
	}
	return taken
}

// mustDifferAfterHandshake is for a tool, or nil, whose backend could not be listed in the
// handshake era, and may speak it. That era allows only an object as an output schema.
func mustDifferAfterHandshake(t *surface.Tool) bool {
	return t != nil && t.Backend.Catalog.Era == catalog.Stateless && !t.Backend.Catalog.OnlyEra && t.Listed.Flaws.All.Has(catalog.OutputNotObject)
}

// doubtOfEra returns nil unless all the differences may come from lists of another era than the vMCP uses.
func doubtOfEra(s *surface.Surface, differences []finding.Part) *finding.Doubt {
	differs := map[string]bool{}
	for _, part := range differences {
		differs[part.Name] = true
	}
	for served := range s.EachReachable {
		if differs[served.Name] && served.Tool != nil && !served.Tool.Backend.MayBeOfOtherEra() {
			return nil
		}
	}
	for _, b := range s.Backends {
		if b.MayBeOfOtherEra() && s.Matters(b) {
			return &finding.Doubt{Reason: fmt.Sprintf("the list of %s may be from another revision of MCP than the vMCP uses", text.Quote(b.Name))}
		}
	}
	return nil
}
