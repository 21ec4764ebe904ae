// filter-unmatched guards against filters and overrides that rot. A name that
// matches nothing is ignored, so the tool it meant is hidden, or left as it was.

package policy

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	filtersNothing   = "so the entry lets nothing through"
	overridesNothing = "so the override does nothing"
)

func filterUnmatched(c *check) {
	sharers := map[*toolhive.MCPToolConfig][]*surface.Backend{}
	var configs []*toolhive.MCPToolConfig
	for _, m := range c.Backends {
		if m.Entry != nil && m.Catalog.Known() && !m.Incomplete() {
			unmatchedInEntry(c, m)
		}
		if m.ToolConfig != nil {
			if sharers[m.ToolConfig] == nil {
				configs = append(configs, m.ToolConfig)
			}
			sharers[m.ToolConfig] = append(sharers[m.ToolConfig], m)
		}
	}
	for _, config := range configs {
		unmatchedAtProxy(c, config, sharers[config])
	}
}

func reportUnmatched(c *check, m *surface.Backend, place toolhive.Place, name, effect, remedy string) {
	c.reportFrom(unsure(m), Finding{
		Place: place, Key: key(m.Name, place.Object.String(), effect, name), Remedy: remedy,
		Message: fmt.Sprintf("backend %s has no tool %s, %s.", text.Quote(m.Name), text.Quote(name), effect),
	})
}

func reportOldName(c *check, m *surface.Backend, place toolhive.Place, old, renamed string) {
	c.report(Finding{
		Place: place, Key: key(m.Name, place.Object.String(), filtersNothing, old), Remedy: "Write " + text.Quote(renamed) + ".",
		Message: fmt.Sprintf("an override renames %s to %s, and filters match the new name, %s.", text.Quote(old), text.Quote(renamed), filtersNothing),
	})
}

// unmatchedInEntry checks the vMCP's own filter and overrides for one member.
func unmatchedInEntry(c *check, m *surface.Backend) {
	entry := m.Entry
	if len(entry.Filter) == 0 && len(entry.Overrides) == 0 {
		return
	}
	// Most names are the backend's own, so only the renamed ones need a map.
	renamed := map[string]bool{}
	for own, override := range entry.Overrides {
		renamed[override.Name] = renamed[override.Name] || m.Own(own) != nil || m.Catalog.MayList(own)
	}
	matches := func(name string) bool {
		t := m.Own(name)
		return renamed[name] || t != nil && t.Renamed == name || m.Catalog.MayList(name)
	}
	remedy := func(name string, meant func(*surface.Tool) string) string {
		if t := c.Named(name); t != nil && t.Backend == m {
			return fmt.Sprintf("That is a final name, and this is matched earlier. Write %s.", text.Quote(meant(t)))
		}
		return c.suggest(name, m.Catalog.Names, "Remove it, or name a tool that the backend lists.")
	}
	for i, name := range entry.Filter {
		if matches(name) {
			continue
		}
		if t := m.Own(name); t != nil {
			reportOldName(c, m, entry.FilterAt.At(i), name, t.Renamed)
		} else {
			reportUnmatched(c, m, entry.FilterAt.At(i), name, filtersNothing, remedy(name, func(t *surface.Tool) string { return t.Renamed }))
		}
	}
	for _, own := range slices.Sorted(maps.Keys(entry.Overrides)) {
		secondPass := c.Config.Strategy == toolhive.Manual && renamed[own] && entry.Overrides[own].Name != own
		if m.Own(own) == nil && !m.Catalog.MayList(own) && !secondPass {
			reportUnmatched(c, m, entry.Overrides[own].Place, own, overridesNothing, remedy(own, func(t *surface.Tool) string { return t.Listed.Name }))
		}
	}
}

// unmatchedAtProxy checks a tool config against the lists of the members whose
// proxies apply it. Where several share it, a name need match only one.
func unmatchedAtProxy(c *check, config *toolhive.MCPToolConfig, members []*surface.Backend) {
	listed := func(name string) bool {
		return slices.ContainsFunc(members, func(m *surface.Backend) bool { return m.Own(name) != nil || m.Catalog.MayList(name) })
	}
	m, proxy := members[0], config.AtProxy()
	spec := toolhive.Place{Object: toolhive.RefTo(config), Path: toolhive.SpecPath}
	const remove = "Remove it, or look up what the server calls it now."
	for i, name := range proxy.Allow {
		switch place := spec.Child("toolsFilter").At(i); {
		case listed(name):
		case proxy.Name(name) != name:
			reportOldName(c, m, place, name, proxy.Name(name))
		default:
			reportUnmatched(c, m, place, name, filtersNothing, remove)
		}
	}
	for _, own := range slices.Sorted(maps.Keys(config.Spec.ToolsOverride)) {
		// A tool that the filter removes cannot be seen, and one that it names is reported above.
		if len(proxy.Allow) == 0 && !listed(proxy.Name(own)) {
			reportUnmatched(c, m, spec.Child("toolsOverride").Child(own), own, overridesNothing, remove)
		}
	}
}
