// Fixes and remedies that change aggregation.tools.

package finding

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// NewEntry is an item of aggregation.tools, as a fix writes it.
type NewEntry struct {
	Workload  string                 `json:"workload"`
	Overrides map[string]NewOverride `json:"overrides,omitempty"`
}

// NewOverride is an override of one tool, as a fix writes it.
type NewOverride struct {
	Name        string               `json:"name"`
	Description string               `json:"description,omitzero"`
	Annotations toolhive.Annotations `json:"annotations,omitzero"`
}

// AddEntry returns the edit that adds an item to aggregation.tools.
func AddEntry(s *surface.Surface, entry NewEntry) Edit {
	return Append(s.Config.In(toolhive.AggregationPath.Child("tools")), entry)
}

// AddOverrides returns the edits that write overrides into the vMCP's entries,
// making those that it lacks.
func AddOverrides(s *surface.Surface, entries []NewEntry) []Edit {
	var edits []Edit
	for _, entry := range entries {
		existing := s.Backend(entry.Workload).Entry
		if existing == nil {
			edits = append(edits, AddEntry(s, entry))
			continue
		}
		for _, tool := range slices.Sorted(maps.Keys(entry.Overrides)) {
			edits = append(edits, Set(existing.Place.Child("overrides").Child(tool), entry.Overrides[tool]))
		}
	}
	return edits
}

// WithOverride returns entries with an override for a tool. An inline override
// replaces a tool config's whole, so it starts from the one that applies now.
func WithOverride(entries []NewEntry, t *surface.Tool, change func(*NewOverride)) []NewEntry {
	i := slices.IndexFunc(entries, func(e NewEntry) bool { return e.Workload == t.Backend.Name })
	if i < 0 {
		i = len(entries)
		entries = append(entries, NewEntry{Workload: t.Backend.Name, Overrides: map[string]NewOverride{}})
	}
	current, _ := t.Override()
	override := NewOverride{Name: t.Renamed, Description: current.Description, Annotations: current.Annotations}
	change(&override)
	entries[i].Overrides[t.Listed.Name] = override
	return entries
}

// MaxSpeltOut bounds the tools whose overrides one remedy writes out.
const MaxSpeltOut = 10

// HowToShow returns a clause that says how to show a hidden tool.
func HowToShow(t *surface.Tool) string {
	workload, name := text.Quote(t.Backend.Name), text.Quote(t.Renamed)
	switch t.Hidden {
	case surface.ByFilter:
		return fmt.Sprintf("add %s to the filter for %s", name, workload)
	case surface.ByDefault:
		return fmt.Sprintf("give %s an entry in aggregation.tools with %s in its filter", workload, name)
	case surface.ByExcludeAll:
		return fmt.Sprintf("replace excludeAll for %s with a filter that has %s", workload, name)
	default:
		return "replace excludeAllTools with defaultToolVisibility: deny and a filter for " + workload
	}
}

// SwapAdvice is for a name that two objects claim. They are written one at a time, so neither can take the other's name first.
const SwapAdvice = " To swap two names, go through a temporary name: apply that first, and then the other two renames."
