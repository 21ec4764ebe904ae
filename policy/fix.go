package policy

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Fix is a set of edits that together end one finding.
type Fix struct {
	Edits []Edit
	// Certain is set if it is the one right answer, so that a program may apply it.
	Certain bool
}

// An Edit changes one field. It makes any mappings that are missing on the way there.
type Edit struct {
	Op    Op
	Place toolhive.Place
	// Value is what Set and Append write. Move has it for a key that the API server has pruned.
	Value jsontext.Value
	// To is where Move puts the value, in the same object.
	To *toolhive.Path
}

// An Op is what an Edit does.
type Op string

// The operations.
const (
	// Set writes Value at Place.
	Set Op = "set"
	// Append adds Value to the end of the list at Place.
	Append Op = "append"
	// Remove takes away the key at Place.
	Remove Op = "remove"
	// Move takes away the key at Place, and writes its value at To.
	Move Op = "move"
)

func toJSON[T any](value T) jsontext.Value {
	// Rules pass only strings, numbers and structs of those, which always encode.
	data, _ := json.Marshal(value, jsonutil.Lenient, json.Deterministic(true))
	return data
}

func set[T any](place toolhive.Place, value T) Edit {
	return Edit{Op: Set, Place: place, Value: toJSON(value)}
}

func remove(place toolhive.Place) Edit { return Edit{Op: Remove, Place: place} }

// certainFix returns a fix that is the one right answer.
func certainFix(edits ...Edit) []Fix { return []Fix{{Edits: edits, Certain: true}} }

// possibleFix returns a fix that the author has to choose.
func possibleFix(edits ...Edit) []Fix { return []Fix{{Edits: edits}} }

// moveFix returns the fix that moves a key, or none if that would overwrite a value.
func (facts *Facts) moveFix(from toolhive.Place, to *toolhive.Path, certain bool) []Fix {
	if facts.written(toolhive.Place{Object: from.Object, Path: to}) != nil {
		return nil
	}
	move := Edit{Op: Move, Place: from, To: to}
	if facts.written(from) == nil {
		for _, unknown := range facts.unknownKeys() {
			if unknown.Place.Object == from.Object && unknown.Place.Path.Equal(from.Path) {
				move.Value = unknown.Value
			}
		}
	}
	return []Fix{{Edits: []Edit{move}, Certain: certain}}
}

// newEntry is an item of aggregation.tools, as a fix writes it.
type newEntry struct {
	Workload  string                 `json:"workload"`
	Overrides map[string]newOverride `json:"overrides,omitempty"`
}

type newOverride struct {
	Name        string               `json:"name"`
	Description string               `json:"description,omitzero"`
	Annotations toolhive.Annotations `json:"annotations,omitzero"`
}

// addEntry returns the edit that adds an item to aggregation.tools.
func (facts *Facts) addEntry(entry newEntry) Edit {
	return Edit{Op: Append, Place: facts.Config.In(toolhive.AggregationPath.Child("tools")), Value: toJSON(entry)}
}

// addOverrides returns the edits that write overrides into the vMCP's entries,
// making those that it lacks.
func (facts *Facts) addOverrides(entries []newEntry) []Edit {
	var edits []Edit
	for _, entry := range entries {
		existing := facts.Backend(entry.Workload).Entry
		if existing == nil {
			edits = append(edits, facts.addEntry(entry))
			continue
		}
		for _, tool := range slices.Sorted(maps.Keys(entry.Overrides)) {
			edits = append(edits, set(existing.Place.Child("overrides").Child(tool), entry.Overrides[tool]))
		}
	}
	return edits
}

// withOverride returns entries with an override for a tool. An inline override
// replaces a tool config's whole, so it starts from the one that applies now.
func withOverride(entries []newEntry, t *surface.Tool, change func(*newOverride)) []newEntry {
	i := slices.IndexFunc(entries, func(e newEntry) bool { return e.Workload == t.Backend.Name })
	if i < 0 {
		i = len(entries)
		entries = append(entries, newEntry{Workload: t.Backend.Name, Overrides: map[string]newOverride{}})
	}
	current, _ := t.Override()
	override := newOverride{Name: t.Renamed, Description: current.Description, Annotations: current.Annotations}
	change(&override)
	entries[i].Overrides[t.Listed.Name] = override
	return entries
}
