// unknown-field guards against a key that passes kubectl and then does nothing.

package policy

import (
	"fmt"
	"maps"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func unknownField(facts *Facts) []Finding {
	var r report
	for _, unknown := range facts.unknownKeys() {
		if r.full() {
			break
		}
		place := unknown.Place
		name, kind := place.Path.Key, place.Object.Kind
		f := Finding{
			Place: place, Key: key(place.Object.String(), unknown.Address),
			Message: fmt.Sprintf("ToolHive has no field %s here, and will ignore it.", text.Quote(name)),
		}
		removeIt := "Remove it."
		f.Doubt = facts.doubtOfUnknownKey(kind)
		if f.Doubt != nil {
			removeIt = "Remove it, unless your release has it."
			f.Message = fmt.Sprintf("ToolHive %s has no field %s here.", release.Newest, text.Quote(name))
		}
		modelled := crd.ModelledFields(kind)
		switch home := homeOf(modelled, name); {
		case modelled.Knows(place.Path):
			f.Message = fmt.Sprintf("the installed %s CRD has no field %s, so it will be ignored.", kind, text.Quote(name))
			f.Remedy = "Upgrade ToolHive and its CRDs, or remove it."
		case kind == toolhive.KindVMCP && home != nil && !place.Path.InList():
			f.Remedy = fmt.Sprintf("Did you mean %s?", home)
			f.Fixes = facts.moveFix(place, home, false)
		default:
			near := r.suggest(name, maps.Keys(unknown.Siblings))
			near.sole = false // A setting that starts to apply changes what the vMCP does.
			f.Remedy = near.or(removeIt)
			f.Fixes = near.asKey(facts, place)
		}
		r.add(f)
	}
	return r.findings
}

// homeOf returns the level of spec.config to which a misplaced key belongs, or nil.
func homeOf(modelled *crd.Fields, written string) *toolhive.Path {
	if right := visibilityKeyFor(written); right != "" {
		written = right
	}
	for _, parent := range []*toolhive.Path{toolhive.AggregationPath, toolhive.StrategyPath, toolhive.ConfigPath} {
		// Steps and entries have keys of these names too, so an unknown one there says nothing.
		if home := parent.Child(written); written != "name" && written != "tools" && written != "metadata" && modelled.Knows(home) {
			return home
		}
	}
	return nil
}
