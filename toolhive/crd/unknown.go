package crd

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxUnknownKeys bounds what is recorded of one object.
const maxUnknownKeys = 10_000

// An UnknownKey is a key that ToolHive will ignore.
type UnknownKey struct {
	Place toolhive.Place
	// Address is the path without list positions, which edits shift.
	Address string
	Value   jsontext.Value
	// Siblings are the keys that would be read in its place.
	Siblings map[string]*Fields
}

// UnknownKeys returns the keys that ToolHive will ignore in obj's spec and in its
// Manifest.Applied, which has the pruned keys too.
func (f *Fields) UnknownKeys(obj toolhive.Object) []UnknownKey {
	w := keyWalker{object: toolhive.RefTo(obj)}
	for _, spec := range slices.CompactFunc([][]byte{obj.Manifest().Spec(), obj.Manifest().Applied}, bytes.Equal) {
		if len(spec) > 0 {
			w.dec, w.stack = jsontext.NewDecoder(bytes.NewBuffer(spec), jsonutil.Lenient), []toolhive.Segment{toolhive.SpecPath.Segment}
			_ = w.walk(f) // Decode has seen that it is JSON
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(w.found, func(s UnknownKey) bool {
		path := s.Place.Path.String()
		repeated := seen[path]
		seen[path] = true
		return repeated
	})
}

type keyWalker struct {
	object toolhive.Ref
	dec    *jsontext.Decoder
	stack  []toolhive.Segment
	found  []UnknownKey
}

func (w *keyWalker) walk(fields *Fields) error {
	switch kind := w.dec.PeekKind(); {
	case fields != nil && kind == '{':
		return jsonutil.EachMember(w.dec, func(key string) error {
			child, known := fields.Keys[key]
			if fields.Keys == nil {
				child = fields.Each
			} else if !known && !fields.Open {
				return w.record(key, fields)
			}
			return w.descend(toolhive.Segment{Key: key, Index: -1}, child)
		})
	case fields != nil && kind == '[':
		return jsonutil.EachItem(w.dec, func(index int) error {
			return w.descend(toolhive.Segment{Index: index}, fields.Each)
		})
	default:
		return w.dec.SkipValue()
	}
}

func (w *keyWalker) descend(step toolhive.Segment, fields *Fields) error {
	w.stack = append(w.stack, step)
	err := w.walk(fields)
	w.stack = w.stack[:len(w.stack)-1]
	return err
}

func (w *keyWalker) record(key string, in *Fields) error {
	value, err := w.dec.ReadValue()
	if err != nil || len(w.found) == maxUnknownKeys {
		return err
	}
	var path *toolhive.Path
	var address strings.Builder
	for _, step := range w.stack {
		path = path.Then(step)
		address.WriteString(step.Key + "/")
	}
	w.found = append(w.found, UnknownKey{toolhive.Place{Object: w.object, Path: path.Child(key)}, address.String() + key, value.Clone(), in.Keys})
	return nil
}
