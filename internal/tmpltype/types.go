// Package tmpltype works out what a Go template does for all data of a type: whether
// it fails, and what form of text it renders. It is pure.
//
// It is an abstract interpreter of text/template, with the functions that a vMCP
// adds. One run follows one path: wherever the data could be one thing or another,
// the run makes a choice and keeps to it. Check runs the template until it has
// tried every combination of choices, or its budget is spent.
//
// The paths cover everything that real data can do, and may cover more. So if no
// path works, no data does.
package tmpltype

import (
	"math"

	"vmcp-guard.dev/vmcp-guard/internal/each"
)

// A Kind is the Go type of a value in a template's data.
type Kind int8

// The kinds.
const (
	// Any is a value of which nothing is known. It may be missing. Nothing fails on it.
	Any Kind = iota
	// Missing is what reading an absent key gives.
	Missing
	// Null is JSON's null under a key or in a list.
	Null
	Bool
	Int
	Float
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"a value", "a missing value", "null", "a boolean", "an int", "a float64", "a string", "a list", "a map"}[k]
}

// A Type is the variants that a value may have, the most usual first. An empty Type allows anything.
type Type []Variant

// A Variant is one form of value.
type Variant struct {
	Kind Kind
	// Constant is the only value, if there is just one: a bool, an int, a float64 or a string.
	Constant any
	// Unlikely is set if the variant is possible, but nothing suggests that it occurs.
	// It keeps a template from always failing, and is never the reason for a warning.
	Unlikely bool
	// Whole is set for a Float with no fraction, and Small for one that is known to be below a million.
	Whole, Small bool
	// Size says whether a List or a Map has items.
	Size Size
	// Items returns the type of a List's items. Nil allows anything.
	Items func() Type
	// Field returns the type of one key of a Map. Nil allows anything.
	Field func(key string) Type
	// Vocabulary is set for a String that is one of a few words.
	Vocabulary *Vocabulary

	// decoded is set if it has been through JSON, which a second trip would not change.
	decoded bool
}

// A Size says whether a list or a map has items.
type Size int8

// The sizes.
const (
	AnySize Size = iota
	Empty
	NotEmpty
	// NilMap is an empty map that JSON writes as null.
	NilMap
)

// A Vocabulary is the words that a string can be, such as a step's status.
type Vocabulary struct {
	// Name says whose they are, for a message.
	Name string
	// Words are those that this string can be.
	Words []string
	// Others are words of the same sort that this string never is.
	Others []string
}

// Types that need no detail.
var (
	Absent = Type{{Kind: Missing}}
	// Undeclared is a key that a schema does not have, but does not forbid either.
	Undeclared = Type{{Kind: Missing}, {Kind: Any, Unlikely: true}}
)

// Record returns a map that has the given keys. Any other key has the type otherwise.
func Record(fields map[string]Type, otherwise Type) Variant {
	return Variant{Kind: Map, Field: func(key string) Type {
		if field, ok := fields[key]; ok {
			return field
		}
		return otherwise
	}}
}

// maxVariants bounds the variants that are made from the items of a constant list.
const maxVariants = 8

// Of returns the variant whose only value is v, which holds what encoding/json
// decodes into an any, or ints. The order of a list's items is not kept.
func Of(v any) Variant {
	switch v := v.(type) {
	case nil:
		return Variant{Kind: Null}
	case bool:
		return Variant{Kind: Bool, Constant: v}
	case int:
		return Variant{Kind: Int, Constant: v}
	case float64:
		return Variant{Kind: Float, Constant: v, Whole: v == math.Trunc(v)}
	case string:
		return Variant{Kind: String, Constant: v}
	case []any:
		return Variant{Kind: List, Size: sizeOf(len(v)), Items: func() Type { return ofEach(v) }}
	case map[string]any:
		return ofMap(v)
	default:
		return Variant{}
	}
}

func ofEach(items []any) Type {
	if len(items) > maxVariants {
		return nil
	}
	return each.Map(items, Of)
}

func ofMap(m map[string]any) Variant {
	v := Variant{Kind: Map, Size: sizeOf(len(m)), Field: func(key string) Type {
		if field, ok := m[key]; ok {
			return Type{Of(field)}
		}
		return Absent
	}}
	if m == nil {
		v.Size = NilMap
	}
	return v
}

func sizeOf(items int) Size {
	if items == 0 {
		return Empty
	}
	return NotEmpty
}

// throughJSON returns the type that values have once they are written as JSON and read back.
func (t Type) throughJSON() Type {
	return each.Map(t, Variant.throughJSON)
}

func (v Variant) throughJSON() Variant {
	if v.decoded {
		return v
	}
	v.decoded = true
	items := v.Items
	field := v.Field
	switch {
	case v.Kind == Int:
		v.Kind = Float
		v.Whole = true
		v.Small = true
		if n, known := v.Constant.(int); known {
			v.Constant = float64(n)
		}
	case v.Size == NilMap:
		return Variant{Kind: Null, Unlikely: v.Unlikely}
	case items != nil:
		v.Items = func() Type { return items().throughJSON() }
	case field != nil:
		v.Field = func(key string) Type { return field(key).throughJSON() }
	}
	return v
}
