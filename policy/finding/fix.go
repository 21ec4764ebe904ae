package finding

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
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
	// OpSet writes Value at Place.
	OpSet Op = "set"
	// OpAppend adds Value to the end of the list at Place.
	OpAppend Op = "append"
	// OpRemove takes away the key at Place.
	OpRemove Op = "remove"
	// OpMove takes away the key at Place, and writes its value at To.
	OpMove Op = "move"
)

// toJSON encodes the value of an edit.
func toJSON[T any](value T) jsontext.Value {
	// Rules pass only strings, numbers and structs of those, which always encode.
	data, _ := json.Marshal(value, jsonutil.Lenient, json.Deterministic(true))
	return data
}

// Set returns the edit that writes a value.
func Set[T any](place toolhive.Place, value T) Edit {
	return Edit{Op: OpSet, Place: place, Value: toJSON(value)}
}

// Remove returns the edit that takes away a key.
func Remove(place toolhive.Place) Edit { return Edit{Op: OpRemove, Place: place} }

// Append returns the edit that adds a value to the end of a list.
func Append[T any](list toolhive.Place, value T) Edit {
	return Edit{Op: OpAppend, Place: list, Value: toJSON(value)}
}

// CertainFix returns a fix that is the one right answer.
func CertainFix(edits ...Edit) []Fix { return []Fix{{Edits: edits, Certain: true}} }

// PossibleFix returns a fix that the author has to choose.
func PossibleFix(edits ...Edit) []Fix { return []Fix{{Edits: edits}} }
