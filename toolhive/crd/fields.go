// Package crd accounts for every field of ToolHive's kinds. It has the table of what is
// checked, reads the installed CRDs, and holds an object against the two.
package crd

import (
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Fields describes a value and the keys in it, by the table or by a CRD. Nil allows anything.
type Fields struct {
	// Keys is set for an object with fixed keys.
	Keys map[string]*Fields
	// Each applies to the items of a list, or the values of a map.
	Each *Fields
	// Open objects may have further keys. Only a CRD has them.
	Open bool
	// Default is what the API server fills in, if anything. Only a CRD has it.
	Default jsontext.Value
	// Mark is what vmcp-guard makes of the value. Only the table has it.
	Mark Mark
}

// child returns what is known of a key or a list item, and whether one may be there at all.
func (f *Fields) child(key string) (child *Fields, allowed bool) {
	switch {
	case f == nil:
		return nil, true
	case f.Keys == nil:
		return f.Each, true
	default:
		child, known := f.Keys[key]
		return child, known || f.Open
	}
}

// allowsAnything reports whether nothing is known of what is inside the value.
func (f *Fields) allowsAnything() bool { return f == nil || f.Keys == nil && f.Each == nil }

// Knows reports whether there may be a field at path, which starts at spec.
func (f *Fields) Knows(path *toolhive.Path) bool {
	for _, segment := range path.Segments()[1:] {
		child, allowed := f.child(segment.Key)
		if !allowed {
			return false
		}
		f = child
	}
	return true
}
