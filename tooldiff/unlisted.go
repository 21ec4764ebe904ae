package tooldiff

import (
	"maps"
	"reflect"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Unlisted is the type of a change to the settings for tools that are not known.
const Unlisted ChangeType = "unlisted"

// compareUnlisted returns the changes that Compare cannot see, because they concern
// backends that have no tool list on either side, and composites that wait for one.
func compareUnlisted(before, after *surface.Surface) []Change {
	var changes []Change
	ofBackend := func(name, predicate string) {
		changes = append(changes, Change{Type: Unlisted, Grade: Unknown, Detail: "backend " + text.Quote(name) + " " + predicate, backend: name})
	}
	ofComposite := func(name, predicate string) {
		changes = append(changes, Change{Type: Unlisted, Grade: Unknown, Detail: "composite " + text.Quote(name) + " " + predicate, topic: name})
	}
	names := map[string]bool{}
	for _, b := range slices.Concat(before.Backends, after.Backends) {
		names[b.Name] = names[b.Name] || b.Catalog.Known()
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if names[name] {
			continue
		}
		was, now := settingsOf(before, name), settingsOf(after, name)
		switch {
		case was == nil && now != nil:
			ofBackend(name, "is now shown")
		case was != nil && now == nil:
			ofBackend(name, "is no longer shown")
		case !reflect.DeepEqual(was, now):
			ofBackend(name, "has other names, filters or overrides")
		}
	}
	waited, waits := waitingComposites(before), waitingComposites(after)
	for _, name := range keysNotIn(waited, compositesOf(after)) {
		ofComposite(name, "is removed")
	}
	former := compositesOf(before)
	for _, name := range slices.Sorted(maps.Keys(waits)) {
		if former[name] == nil {
			ofComposite(name, "is new")
		}
	}
	return changes
}

// backendSettings is all that decides what clients get of a backend's tools.
type backendSettings struct {
	strategy  toolhive.Strategy
	prefix    string
	filter    []string
	overrides map[string]toolhive.Override
	atProxy   catalog.ToolConfig
}

// settingsOf returns nil for a backend that is absent, or wholly hidden.
func settingsOf(s *surface.Surface, name string) *backendSettings {
	b := s.Backend(name)
	if b == nil || s.Hides(b) != surface.NotHidden {
		return nil
	}
	settings := &backendSettings{
		strategy: s.Config.Strategy, prefix: s.PrefixOf(name), overrides: map[string]toolhive.Override{}, atProxy: b.ToolConfig.AtProxy(),
	}
	if b.Entry != nil {
		settings.filter = slices.Compact(slices.Sorted(slices.Values(b.Entry.Filter)))
		for tool, override := range b.Entry.Overrides {
			settings.overrides[tool] = override.Override
		}
	}
	return settings
}

func compositesOf(s *surface.Surface) map[string]*toolhive.CompositeTool {
	composites := map[string]*toolhive.CompositeTool{}
	for _, c := range s.Composites {
		composites[c.Name] = c.CompositeTool
	}
	return composites
}

func waitingComposites(s *surface.Surface) map[string]*toolhive.CompositeTool {
	composites := map[string]*toolhive.CompositeTool{}
	for _, c := range s.Composites {
		if c.AwaitedBackend() != nil {
			composites[c.Name] = c.CompositeTool
		}
	}
	return composites
}
