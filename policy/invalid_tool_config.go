// The part of invalid-config that reads the MCPToolConfig of a backend's own proxy.

package policy

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func checkProxyToolConfigs(facts *Facts, r *report) {
	for _, b := range facts.Backends {
		if b.ToolConfig == nil || facts.Config.VMCP != nil && !facts.Matters(b) || !r.first("proxy", b.ToolConfig.Name) {
			continue
		}
		overrides := b.ToolConfig.Spec.ToolsOverride
		for _, tool := range slices.Sorted(maps.Keys(overrides)) {
			if !overrides[tool].ChangesOnlyHints() {
				continue
			}
			place := toolhive.Place{Object: toolhive.RefTo(b.ToolConfig), Path: toolhive.SpecPath.Child("toolsOverride").Child(tool)}
			r.add(Finding{
				Place: place, Key: key("proxy", fieldOf(place)), Fixes: possibleFix(remove(place)),
				Message: fmt.Sprintf("the override has neither name nor description. %s, whose proxy applies it, would fail, and serve no tools.", b.Place.Object),
				Remedy:  fmt.Sprintf("Remove it. A proxy ignores hints, so set those of %s in the vMCP's aggregation.tools.", text.Quote(tool)),
				Related: []toolhive.Ref{b.Place.Object, facts.Config.Root}, Cure: InPlaceOrBackend,
			})
		}
	}
}
