// unknown-field guards against a key that passes kubectl and then does nothing.

package policy

import (
	"fmt"
	"maps"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

func unknownField(c *check) {
	for _, stray := range c.strayKeys() {
		if ignoredRestriction(c, stray) != nil {
			continue
		}
		path, kind := stray.Place.Path, stray.Place.Object.Kind
		f := Finding{
			Place: stray.Place, Key: key(stray.Place.Object.String(), stray.Address),
			Message: fmt.Sprintf("ToolHive has no field %s here, and will ignore it.", text.Quote(path.Key)),
		}
		modelled := crd.ModelledFields(kind)
		switch home := homeOf(modelled, path.Key); {
		case modelled.Knows(path):
			f.Message = fmt.Sprintf("the installed %s CRD has no field %s, so it will be ignored.", kind, text.Quote(path.Key))
			f.Remedy = "Upgrade ToolHive and its CRDs, or remove it."
		case kind == toolhive.KindVMCP && home != nil:
			f.Remedy = fmt.Sprintf("Did you mean %s?", home)
		default:
			f.Remedy = c.suggest(path.Key, maps.Keys(stray.Siblings), "Remove it.")
		}
		c.report(f)
	}
}

// homeOf returns the level of spec.config to which a misplaced key belongs, or nil.
func homeOf(modelled *crd.Fields, written string) *toolhive.Path {
	if right := canonicalKey(written); right != "" {
		written = right
	}
	for _, parent := range []*toolhive.Path{toolhive.AggregationPath, toolhive.StrategyPath, toolhive.ConfigPath} {
		// Steps and entries have keys of these names too, so a stray one there says nothing.
		if home := parent.Child(written); written != "name" && written != "tools" && written != "metadata" && modelled.Knows(home) {
			return home
		}
	}
	return nil
}
