package catalog

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// MaxSchemaDepth is how many levels of properties and items are read.
const MaxSchemaDepth = 32

// A Node is the part of a JSON Schema that something can be proven from. A nil
// Node, like an empty one, allows anything: that is what a $ref, a list of
// types or a malformed schema becomes.
type Node struct {
	// Type is one of JSON Schema's, other than null, or "".
	Type       string
	Properties map[string]*Node
	Items      *Node
	Required   []string
	// Limits holds the keywords that bound a single value, as a JSON Schema.
	Limits string
	// Open is set if the schema makes room for keys that Properties lacks.
	Open bool
	// Default is set if the schema gives a default.
	Default bool
}

// Property returns the schema of one key, or nil.
func (n *Node) Property(key string) *Node {
	if n == nil {
		return nil
	}
	return n.Properties[key]
}

// Lacks reports whether the schema lists its keys, and key is not among them.
func (n *Node) Lacks(key string) bool {
	return n != nil && n.Properties != nil && !n.Open && n.Properties[key] == nil
}

// ReadSchema returns the provable part of a JSON Schema, or nil if it is not JSON.
func ReadSchema(schema []byte) *Node {
	var r root
	if json.Unmarshal(schema, &r, jsonutil.Lenient) != nil {
		return nil
	}
	return r.node
}

// root reads one JSON Schema.
type root struct {
	node    *Node
	tooDeep bool
}

func (r *root) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	r.node, err = r.read(dec, 0)
	return err
}

func (r *root) read(dec *jsontext.Decoder, depth int) (*Node, error) {
	if dec.PeekKind() != '{' || depth > MaxSchemaDepth {
		r.tooDeep = r.tooDeep || depth > MaxSchemaDepth
		return &Node{Open: true}, dec.SkipValue()
	}
	node := &Node{}
	opaque := false
	var limits []byte
	err := jsonutil.EachMember(dec, func(key string) (err error) {
		switch kind := dec.PeekKind(); key {
		case "type":
			if kind == '"' {
				return json.UnmarshalDecode(dec, &node.Type)
			}
			opaque = true
		case "$ref", "$dynamicRef", "$recursiveRef", "nullable", "prefixItems":
			opaque = true
		case "anyOf", "oneOf", "allOf", "if", "patternProperties", "dependentSchemas", "dependencies":
			node.Open = true
		case "additionalProperties", "unevaluatedProperties":
			node.Open = node.Open || kind != 'f'
		case "default":
			node.Default = true
		case "items":
			node.Items, err = r.read(dec, depth+1)
			return err
		case "properties":
			if kind == '{' {
				node.Properties = map[string]*Node{}
				return jsonutil.EachMember(dec, func(name string) (err error) {
					node.Properties[name], err = r.read(dec, depth+1)
					return err
				})
			}
		case "required":
			raw, err := dec.ReadValue()
			if err == nil && json.Unmarshal(raw, &node.Required, jsonutil.Lenient) != nil {
				node.Required = nil
			}
			return err
		case "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
			"minLength", "maxLength", "pattern", "minItems", "maxItems":
			raw, err := dec.ReadValue()
			limits = fmt.Appendf(limits, "%q:%s,", key, []byte(raw))
			return err
		}
		return dec.SkipValue()
	})
	if len(limits) > 0 {
		node.Limits = "{" + string(limits[:len(limits)-1]) + "}"
	}
	if opaque || !slices.Contains(types, node.Type) {
		node = &Node{Open: true, Default: node.Default}
	}
	return node, err
}
