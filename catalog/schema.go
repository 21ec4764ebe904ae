package catalog

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// MaxSchemaDepth is how many levels of properties and items are read.
const MaxSchemaDepth = 32

// types are the values of Node.Type.
var types = []string{"", "string", "integer", "number", "boolean", "object", "array"}

// A Schema is a JSON Schema as it was written. Empty means that the tool gave none.
type Schema string

// Node returns the provable part of the schema, or nil if there is no schema. A schema may be
// large, so each property is read only when it is asked for. The result is for one goroutine.
func (s Schema) Node() *Node { return schemaReader{node: &Node{}}.parse([]byte(s)) }

// ReadSchema returns the provable part of a JSON Schema, or nil if it is not JSON.
// It reads all of it at once, so the result is safe for concurrent use.
func ReadSchema(schema []byte) *Node { return schemaReader{node: &Node{}, whole: true}.parse(schema) }

func (s Schema) provesTheSame(other Schema) bool {
	return s == other || reflect.DeepEqual(ReadSchema([]byte(s)), ReadSchema([]byte(other)))
}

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
	// Closed is set if it refuses such keys. A schema may be neither.
	Closed bool
	// Default is set if the schema gives a default.
	Default bool

	depth int
}

// A Property is one key of an object, with its schema.
type Property struct {
	Name string
	// node is nil while the schema is still in unread.
	node   *Node
	unread jsontext.Value
}

// Property returns the schema of one key, or nil.
func (n *Node) Property(key string) *Node {
	if n == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(n.Properties, key, func(p Property, key string) int { return strings.Compare(p.Name, key) })
	if !found {
		return nil
	}
	property := &n.Properties[i]
	if property.node == nil {
		property.node = schemaReader{node: &Node{depth: n.depth + 1}}.parse(property.unread)
	}
	return property.node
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

// A schemaReader fills in a node.
type schemaReader struct {
	node *Node
	// whole is set if properties are read at once.
	whole bool
}

// parse returns nil for text that is not JSON.
func (r schemaReader) parse(schema []byte) *Node {
	if len(schema) == 0 || json.Unmarshal(schema, &r, jsonutil.Lenient) != nil {
		return nil
	}
	return r.node
}

// below returns the reader of a property or of the items.
func (r *schemaReader) below() *schemaReader {
	return &schemaReader{node: &Node{depth: r.node.depth + 1}, whole: r.whole}
}

// UnmarshalJSONFrom reads one schema.
func (r *schemaReader) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	node := r.node
	if dec.PeekKind() != jsontext.KindBeginObject || node.depth > MaxSchemaDepth {
		node.Open = true
		return dec.SkipValue()
	}
	opaque := false
	var limits []byte
	err := jsonutil.EachMember(dec, func(key string) error {
		kind := dec.PeekKind()
		switch role := keywords[key].role; {
		case key == "type" && kind == jsontext.KindString:
			return json.UnmarshalDecode(dec, &node.Type)
		case key == "type" || role == hidesSchema:
			opaque = true
		case role == addsKeys || role == allowsOtherKeys && kind != jsontext.KindFalse:
			node.Open = true
		case role == allowsOtherKeys:
			node.Closed = true
		case key == "default":
			node.Default = true
		case key == "items":
			items := r.below()
			node.Items = items.node
			return items.UnmarshalJSONFrom(dec)
		case key == "properties" && kind == jsontext.KindBeginObject:
			return r.readProperties(dec)
		case key == "required":
			raw, err := dec.ReadValue()
			if err == nil && json.Unmarshal(raw, &node.Required, jsonutil.Lenient) != nil {
				node.Required = nil
			}
			return err
		case role == limitsValue:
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

func (r *schemaReader) readProperties(dec *jsontext.Decoder) error {
	properties := []Property{}
	err := jsonutil.EachMember(dec, func(name string) error {
		if r.whole {
			property := r.below()
			properties = append(properties, Property{Name: name, node: property.node})
			return property.UnmarshalJSONFrom(dec)
		}
		schema, err := dec.ReadValue()
		properties = append(properties, Property{Name: name, unread: schema.Clone()})
		return err
	})
	slices.Reverse(properties) // Of two with one name, the last counts.
	slices.SortStableFunc(properties, func(a, b Property) int { return strings.Compare(a.Name, b.Name) })
	r.node.Properties = slices.CompactFunc(properties, func(a, b Property) bool { return a.Name == b.Name })
	return err
}
