// Package tree reads free-form JSON that a user wrote, and keeps the place of each part.
package tree

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Value is free-form JSON that a user wrote, with the place of each part.
type Value struct {
	Kind jsontext.Kind
	// Templated is set for a string with an action in it.
	Templated bool
	// Text is the content of a scalar.
	Text  string
	Place toolhive.Place
	// Children are an object's members, whose keys end their places, or an array's items.
	Children []Value
}

// Read reads JSON that Decode has accepted. Absent JSON is an empty object.
func Read(data toolhive.JSON, place toolhive.Place) *Value {
	v := &Value{Kind: jsontext.KindBeginObject, Place: place}
	if len(data.Raw) > 0 {
		_ = json.Unmarshal(data.Raw, v, jsonutil.Lenient)
	}
	return v
}

// UnmarshalJSONFrom reads the value, whose place is set already.
func (v *Value) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	readChild := func(place toolhive.Place) error {
		v.Children = append(v.Children, Value{Place: place})
		return v.Children[len(v.Children)-1].UnmarshalJSONFrom(dec)
	}
	v.Kind = dec.PeekKind()
	switch v.Kind {
	case jsontext.KindBeginObject:
		return jsonutil.EachMember(dec, func(key string) error { return readChild(v.Place.Child(key)) })
	case jsontext.KindBeginArray:
		return jsonutil.EachItem(dec, func(index int) error { return readChild(v.Place.At(index)) })
	default:
		token, err := dec.ReadToken()
		v.Text = token.String()
		return err
	}
}

// IsObject reports whether the value is a mapping.
func (v *Value) IsObject() bool { return v.Kind == jsontext.KindBeginObject }

// IsScalar reports whether the value is a string, a number or a boolean.
func (v *Value) IsScalar() bool {
	return !v.IsObject() && v.Kind != jsontext.KindBeginArray && v.Kind != jsontext.KindNull
}

// Key returns the key under which the value stands in its object.
func (v *Value) Key() string { return v.Place.Path.Key }

// Member returns the value of one key, or nil.
func (v *Value) Member(key string) *Value {
	if !v.IsObject() {
		return nil
	}
	for i := range v.Children {
		if v.Children[i].Key() == key {
			return &v.Children[i]
		}
	}
	return nil
}

// Find returns the value that a path leads to from v, or nil.
func (v *Value) Find(path []toolhive.Segment) *Value {
	for _, s := range path {
		switch {
		case v == nil || s.Index >= len(v.Children):
			return nil
		case s.Index >= 0:
			v = &v.Children[s.Index]
		default:
			v = v.Member(s.Key)
		}
	}
	return v
}

// String describes the value for a message.
func (v *Value) String() string {
	switch v.Kind {
	case jsontext.KindBeginObject:
		return "an object"
	case jsontext.KindBeginArray:
		return "an array of " + text.Count(len(v.Children), "item")
	case jsontext.KindString:
		return "the string " + text.Quote(v.Text)
	default:
		return text.Cut(v.Text, 40)
	}
}
