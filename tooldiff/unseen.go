package tooldiff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// The changes that no tool list shows.
const (
	// Steps means that a composite runs other tools.
	Steps ChangeType = "steps"
	// Unlisted is a change to the settings for tools that are not known.
	Unlisted ChangeType = "unlisted"
)

// Unknown is the grade of a change whose effect cannot be told without a tool list.
const Unknown Grade = "unknown"

// CompareSteps returns a change for each composite that is in both lists, and runs other tools.
func CompareSteps(before, after []Tool) []Change {
	former := map[string]*Tool{}
	for i := range before {
		former[before[i].Name] = &before[i]
	}
	var changes []Change
	for i := range after {
		was, now := former[after[i].Name], &after[i]
		if was == nil || was.Composite == nil || now.Composite == nil {
			continue
		}
		ran, runs := toolsRunBy(was.Composite), toolsRunBy(now.Composite)
		added, dropped := keysNotIn(runs, ran), keysNotIn(ran, runs)
		change := Change{Type: Steps, Grade: Compatible, Before: was, After: now}
		if slices.ContainsFunc(added, func(origin string) bool { return !runs[origin].Claims(catalog.ReadOnly) }) {
			change.Grade = LessSafe
		}
		var clauses []string
		if len(added) > 0 {
			clauses = append(clauses, "it now runs "+text.QuoteAll(added))
		}
		if len(dropped) > 0 {
			clauses = append(clauses, "it no longer runs "+text.QuoteAll(dropped))
		}
		if len(clauses) > 0 {
			change.Detail = text.Clauses(clauses)
			changes = append(changes, change)
		}
	}
	return changes
}

// toolsRunBy returns the tools by their origin.
func toolsRunBy(c *surface.Composite) map[string]*surface.Tool {
	tools := map[string]*surface.Tool{}
	for i := range c.Calls {
		for _, t := range c.Calls[i].Targets() {
			tools[t.Origin()] = t
		}
	}
	return tools
}

func keysNotIn[V any](these, those map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(key string) bool {
		_, found := those[key]
		return found
	})
}

// CompareUnlisted returns the changes that Compare cannot see, because they concern
// backends that have no tool list on either side, and composites that wait for one.
func CompareUnlisted(before, after *surface.Surface) []Change {
	var changes []Change
	add := func(format string, args ...any) {
		changes = append(changes, Change{Type: Unlisted, Grade: Unknown, Detail: fmt.Sprintf(format, args...)})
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
			add("backend %s is now shown", text.Quote(name))
		case was != nil && now == nil:
			add("backend %s is no longer shown", text.Quote(name))
		case !reflect.DeepEqual(was, now):
			add("backend %s has other names, filters or overrides", text.Quote(name))
		}
	}
	waited, waits := waitingComposites(before), waitingComposites(after)
	for _, name := range keysNotIn(waited, compositesOf(after)) {
		add("composite %s is removed", text.Quote(name))
	}
	former := compositesOf(before)
	for _, name := range slices.Sorted(maps.Keys(waits)) {
		if !reflect.DeepEqual(former[name], waits[name]) {
			add("composite %s is new or edited", text.Quote(name))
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
