// Package crd knows which keys ToolHive's CRDs have, and finds the keys in an
// object that ToolHive will ignore.
package crd

import (
	"cmp"
	_ "embed" // for fields.txt
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Fields is the tree of keys that ToolHive reads in a value. Nil allows anything.
type Fields struct {
	// Keys is set for an object with fixed keys.
	Keys map[string]*Fields
	// Each applies to the items of a list, or the values of a map.
	Each *Fields
	// Open objects may have further keys, which we cannot judge.
	Open bool
}

// Knows reports whether ToolHive reads the field at path, which starts at spec.
func (f *Fields) Knows(path *toolhive.Path) bool {
	for _, s := range path.Segments()[1:] {
		if f == nil {
			return true
		}
		next, known := f.Keys[s.Key]
		if f.Keys == nil {
			next = f.Each
		} else if !known && !f.Open {
			return false
		}
		f = next
	}
	return true
}

// linkRecursive closes the two loops that a CRD's schema cannot express.
func (f *Fields) linkRecursive() {
	if f == nil {
		return
	}
	f.Each.linkRecursive()
	for _, child := range f.Keys {
		child.linkRecursive()
	}
	if _, isStep := f.Keys["step"]; isStep {
		f.Keys["step"] = f
	}
	if nested, ok := f.Keys["properties"]; ok && nested == nil {
		f.Keys["properties"] = &Fields{Each: f}
	}
}

// outline has a line for each object with fixed keys: its path, where * is any
// list item or map value, and its keys. A test holds it to ToolHive's CRDs.
//
//go:embed fields.txt
var outline string

var modelled = sync.OnceValue(func() *Fields {
	root := &Fields{Keys: map[string]*Fields{}}
	for line := range strings.Lines(outline) {
		path, keys, _ := strings.Cut(line, ":")
		at := root
		for name := range strings.SplitSeq(path, ".") {
			if name == "*" {
				at.Each = cmp.Or(at.Each, &Fields{})
				at = at.Each
				continue
			}
			if at.Keys[name] == nil {
				at.Keys[name] = &Fields{}
			}
			at = at.Keys[name]
		}
		at.Keys = map[string]*Fields{}
		for key := range strings.FieldsSeq(keys) {
			at.Keys[key] = nil
		}
	}
	root.linkRecursive()
	return root
})

// ModelledFields returns the keys of a kind's spec in the ToolHive version that we model.
func ModelledFields(kind toolhive.Kind) *Fields { return modelled().Keys[string(kind)] }

// A CRD is what we need of one of ToolHive's CustomResourceDefinitions.
type CRD struct {
	Kind toolhive.Kind
	// Version is the best version that is both served and known to us, or "".
	Version string
	// Established is set once the API server serves it.
	Established bool
	// Fields is nil for kinds whose keys we do not judge.
	Fields *Fields
}

type openAPISchema struct {
	Properties map[string]*openAPISchema `json:"properties"`
	Items      *openAPISchema            `json:"items"`
	Additional jsontext.Value            `json:"additionalProperties"`
	Preserve   bool                      `json:"x-kubernetes-preserve-unknown-fields"`
}

type crdCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// Decode reads a CustomResourceDefinition from JSON. For another project's it
// returns ErrUnknownKind.
func Decode(data []byte) (CRD, error) {
	var doc struct {
		Spec struct {
			Group string `json:"group"`
			Names struct {
				Kind toolhive.Kind `json:"kind"`
			} `json:"names"`
			Versions []struct {
				Name   string `json:"name"`
				Served bool   `json:"served"`
				Schema struct {
					Root openAPISchema `json:"openAPIV3Schema"`
				} `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
		Status struct {
			Conditions []crdCondition `json:"conditions"`
		} `json:"status"`
	}
	err := json.Unmarshal(data, &doc, jsonutil.Lenient)
	if _, ours := toolhive.ResourceOf(doc.Spec.Group, doc.Spec.Names.Kind); err != nil || !ours {
		return CRD{}, errors.Join(fmt.Errorf("this CustomResourceDefinition is for %w", toolhive.ErrUnknownKind), err)
	}
	crd := CRD{Kind: doc.Spec.Names.Kind, Established: slices.Contains(doc.Status.Conditions, crdCondition{"Established", "True"})}
	for _, want := range toolhive.Versions {
		for _, version := range doc.Spec.Versions {
			if version.Name != want || !version.Served {
				continue
			}
			crd.Version = want
			if crd.Kind.ShapesTools() {
				crd.Fields = specFields(version.Schema.Root.Properties["spec"])
			}
			return crd, nil
		}
	}
	return crd, nil
}

func specFields(spec *openAPISchema) *Fields {
	fields := spec.fields()
	if fields == nil {
		return &Fields{}
	}
	if config := fields.Keys["config"]; config != nil {
		config.Open = false // the API server keeps unknown keys here, but nothing reads them
	}
	fields.linkRecursive()
	return fields
}

func (s *openAPISchema) fields() *Fields {
	if s == nil {
		return nil
	}
	if len(s.Properties) > 0 {
		fields := &Fields{Keys: make(map[string]*Fields, len(s.Properties)), Open: s.Preserve}
		for key, property := range s.Properties {
			fields.Keys[key] = property.fields()
		}
		return fields
	}
	each := s.Items
	if s.Additional.Kind() == '{' && json.Unmarshal(s.Additional, &each, jsonutil.Lenient) != nil {
		return nil
	}
	if fields := each.fields(); fields != nil {
		return &Fields{Each: fields}
	}
	return nil
}
