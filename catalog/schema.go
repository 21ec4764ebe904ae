package catalog

import (
	"fmt"
	"slices"
	"sort"
	"strings"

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
	Type string
	// Properties are sorted by name, with no name twice. Nil means that the schema lists none, not even an empty set.
	Properties []Property
	Items      *Node
	Required   []string
	// Limits holds the keywords that bound a single value, as a JSON Schema.
	Limits string
	// Open is set if the schema makes room for keys that Properties lacks.
	Open bool
	// Default is set if the schema gives a default.
	Default bool
}

// A Property is one key of an object, with its schema.
type Property struct {
	Name string
	// node is nil while the schema is still in packed.
	node   *Node
	packed Schema
}

// Property returns the schema of one key, or nil.
func (n *Node) Property(key string) *Node {
	if n == nil {
		return nil
	}
	i, found := n.positionOf(key)
	if !found {
		return nil
	}
	property := &n.Properties[i]
	if property.node == nil {
		property.node = property.packed.Node()
	}
	return property.node
}

func (n *Node) positionOf(key string) (position int, found bool) {
	i := sort.Search(len(n.Properties), func(i int) bool { return n.Properties[i].Name >= key })
	return i, i < len(n.Properties) && n.Properties[i].Name == key
}

// Keys yields the names of the properties, in order.
func (n *Node) Keys(yield func(string) bool) {
	for i := range n.Properties {
		if !yield(n.Properties[i].Name) {
			return
		}
	}
}

// Lacks reports whether the schema lists its keys, and key is not among them.
func (n *Node) Lacks(key string) bool {
	return n != nil && n.Properties != nil && !n.Open && n.Property(key) == nil
}

// ReadSchema returns the provable part of a JSON Schema, or nil if it is not JSON.
func ReadSchema(schema []byte) *Node { return readRoot(schema).node }

func readRoot(schema []byte) root {
	var r root
	if len(schema) == 0 || json.Unmarshal(schema, &r, jsonutil.Lenient) != nil {
		return root{}
	}
	return r
}

// root reads one JSON Schema.
type root struct {
	node    *Node
	tooDeep bool
}

func (r *root) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	r.node = &Node{}
	return r.read(dec, r.node, 0)
}

// read fills in an empty node.
func (r *root) read(dec *jsontext.Decoder, node *Node, depth int) error {
	if dec.PeekKind() != '{' || depth > MaxSchemaDepth {
		r.tooDeep = r.tooDeep || depth > MaxSchemaDepth
		node.Open = true
		return dec.SkipValue()
	}
	opaque := false
	var limits []byte
	err := jsonutil.EachMember(dec, func(key string) error {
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
			node.Items = &Node{}
			return r.read(dec, node.Items, depth+1)
		case "properties":
			if kind == '{' {
				return r.readProperties(dec, node, depth+1)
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
		*node = Node{Open: true, Default: node.Default}
	}
	return err
}

func (r *root) readProperties(dec *jsontext.Decoder, node *Node, depth int) error {
	const usualProperties = 4
	properties := make([]Property, 0, usualProperties)
	err := jsonutil.EachMember(dec, func(name string) error {
		property := Property{Name: name, node: &Node{}}
		properties = append(properties, property)
		return r.read(dec, property.node, depth)
	})
	slices.Reverse(properties) // Of two with one name, the last counts.
	slices.SortStableFunc(properties, func(a, b Property) int { return strings.Compare(a.Name, b.Name) })
	node.Properties = slices.CompactFunc(properties, func(a, b Property) bool { return a.Name == b.Name })
	return err
}
