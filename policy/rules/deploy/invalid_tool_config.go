// The part of invalid-config that reads the MCPToolConfig of a backend's own proxy.

package deploy

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func checkProxyToolConfigs(facts *facts.Facts, r *finding.Report) {
	for _, b := range facts.Backends {
		if b.ToolConfig == nil || facts.Config.VMCP != nil && !facts.Matters(b) || !r.First("proxy", b.ToolConfig.Name) {
			continue
		}
		overrides := b.ToolConfig.Spec.ToolsOverride
		for _, tool := range slices.Sorted(maps.Keys(overrides)) {
			if !overrides[tool].ChangesOnlyHints() {
				continue
			}
			place := toolhive.Place{Object: toolhive.RefTo(b.ToolConfig), Path: toolhive.SpecPath.Child("toolsOverride").Child(tool)}
			r.Add(finding.Finding{
				Place: place, Key: finding.Key("proxy", finding.FieldOf(place)), Fixes: finding.PossibleFix(finding.Remove(place)),
				Message: fmt.Sprintf("the override has neither name nor description. %s, whose proxy applies it, would fail, and serve no tools.", b.Place.Object),
				Remedy:  fmt.Sprintf("Remove it. A proxy ignores hints, so set those of %s in the vMCP's aggregation.tools.", text.Quote(tool)),
				Related: []toolhive.Ref{b.Place.Object, facts.Config.Root}, Cure: finding.InPlaceOrBackend,
			})
		}
	}
}
