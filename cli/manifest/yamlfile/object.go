package yamlfile

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// SOPSPrefix starts every value that SOPS has encrypted.
const SOPSPrefix = "ENC[AES256_GCM,"

// An Object is the value of a mapping, with no trace of how it was spelt.
type Object struct {
	// JSON has no white space, and no escape that it can do without.
	JSON jsontext.Value
	Fields
}

// NewObject reads some JSON. If that is no object, the result has no fields.
func NewObject(data jsontext.Value) Object {
	data = data.Clone()
	if data.Kind() != '{' || data.Format(jsonutil.Lenient) != nil {
		return Object{}
	}
	return Object{data, FieldsOf(data)}
}

// Fields are the top level of a JSON object.
type Fields map[string]jsontext.Value

// FieldsOf returns nil for JSON that is no object.
func FieldsOf(data jsontext.Value) Fields {
	var f Fields
	_ = json.Unmarshal(data, &f, jsonutil.Lenient)
	return f
}

// In returns the fields of the object at a key, or nil.
func (f Fields) In(key string) Fields { return FieldsOf(f[key]) }

// Text returns the string at a key, or "".
func (f Fields) Text(key string) (s string) {
	_ = json.Unmarshal(f[key], &s, jsonutil.Lenient)
	return s
}

// Group returns the part of apiVersion before the slash, or all of it.
func (f Fields) Group() string {
	group, _, _ := strings.Cut(f.Text("apiVersion"), "/")
	return group
}

// Kind returns the kind of a Kubernetes object.
func (f Fields) Kind() string { return f.Text("kind") }

// Name returns the name of a Kubernetes object.
func (f Fields) Name() string { return f.In("metadata").Text("name") }

// Is reports whether the fields are those of one kind of Kubernetes object.
func (f Fields) Is(group, kind string) bool { return f.Kind() == kind && f.Group() == group }

// ValueAt returns the JSON at a path, or nil.
func ValueAt(data jsontext.Value, p *toolhive.Path) jsontext.Value {
	for _, s := range p.Segments() {
		var items []jsontext.Value
		switch {
		case s.Index < 0:
			data = FieldsOf(data)[s.Key]
		case json.Unmarshal(data, &items, jsonutil.Lenient) == nil && s.Index < len(items):
			data = items[s.Index]
		default:
			return nil
		}
	}
	return data
}

// Canonical returns the one spelling of some JSON, or "" if it is not valid.
func Canonical(data jsontext.Value) string {
	data = data.Clone()
	if data.Canonicalize(jsonutil.Lenient) != nil {
		return ""
	}
	return string(data)
}

// Same reports whether two values are present and equal.
func Same(a, b jsontext.Value) bool { return len(a) > 0 && Canonical(a) == Canonical(b) }
