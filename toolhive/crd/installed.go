package crd

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A CRD is what we need of one of ToolHive's CustomResourceDefinitions.
type CRD struct {
	Kind toolhive.Kind
	// Version is the best version that is both served and known to us, or "".
	Version string
	// Established is set once the API server serves it.
	Established bool
	// Fields are those of its spec. It is nil if no version is served that we know.
	Fields *Fields
}

type openAPISchema struct {
	Properties map[string]*openAPISchema `json:"properties"`
	Items      *openAPISchema            `json:"items"`
	Additional jsontext.Value            `json:"additionalProperties"`
	Default    jsontext.Value            `json:"default"`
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
			crd.Fields = specFields(version.Schema.Root.Properties["spec"])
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

// fields returns nil for a value that may hold anything, and has no default.
func (s *openAPISchema) fields() *Fields {
	if s == nil {
		return nil
	}
	if len(s.Properties) > 0 {
		fields := &Fields{Keys: make(map[string]*Fields, len(s.Properties)), Open: s.Preserve, Default: s.Default}
		for key, property := range s.Properties {
			fields.Keys[key] = property.fields()
		}
		return fields
	}
	each := s.Items
	if s.Additional.Kind() == '{' && json.Unmarshal(s.Additional, &each, jsonutil.Lenient) != nil {
		return nil
	}
	if fields := each.fields(); fields != nil || s.Default != nil {
		return &Fields{Each: fields, Default: s.Default}
	}
	return nil
}

// isDefault reports whether a value is what the API server fills in where an author writes nothing.
func (f *Fields) isDefault(value jsontext.Value) bool {
	if f == nil || f.Default == nil {
		return false
	}
	if string(f.Default) != "{}" {
		return bytes.Equal(value, f.Default)
	}
	// An empty object goes on to get the defaults of its own fields.
	var members map[string]jsontext.Value
	if json.Unmarshal(value, &members, jsonutil.Lenient) != nil {
		return false
	}
	for key, member := range members {
		if !f.Keys[key].isDefault(member) {
			return false
		}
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
