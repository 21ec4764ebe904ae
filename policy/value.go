package policy

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A value is free-form JSON that a user wrote, with the place of each part.
type value struct {
	kind jsontext.Kind
	// templated is set for a string with an action in it.
	templated bool
	// text is the content of a scalar.
	text  string
	place toolhive.Place
	// children are an object's members, whose keys end their places, or an array's items.
	children []value
}

// readValue reads JSON that Decode has accepted. Absent JSON is an empty object.
func readValue(data toolhive.JSON, place toolhive.Place) *value {
	v := &value{kind: jsontext.KindBeginObject, place: place}
	if len(data.Raw) > 0 {
		_ = json.Unmarshal(data.Raw, v, jsonutil.Lenient)
	}
	return v
}

// UnmarshalJSONFrom reads the value, whose place is set already.
func (v *value) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	readChild := func(place toolhive.Place) error {
		const usualChildren = 3
		if v.children == nil {
			v.children = make([]value, 0, usualChildren)
		}
		v.children = append(v.children, value{place: place})
		return v.children[len(v.children)-1].UnmarshalJSONFrom(dec)
	}
	v.kind = dec.PeekKind()
	switch v.kind {
	case jsontext.KindBeginObject:
		return jsonutil.EachMember(dec, func(key string) error { return readChild(v.place.Child(key)) })
	case jsontext.KindBeginArray:
		return jsonutil.EachItem(dec, func(index int) error { return readChild(v.place.At(index)) })
	default:
		token, err := dec.ReadToken()
		v.text = token.String()
		return err
	}
}

func (v *value) isObject() bool { return v.kind == jsontext.KindBeginObject }

// isScalar reports whether the value is a string, a number or a boolean.
func (v *value) isScalar() bool {
	return !v.isObject() && v.kind != jsontext.KindBeginArray && v.kind != jsontext.KindNull
}

// key returns the key under which the value stands in its object.
func (v *value) key() string { return v.place.Path.Key }

// member returns the value of one key, or nil.
func (v *value) member(key string) *value {
	if !v.isObject() {
		return nil
	}
	for i := range v.children {
		if v.children[i].key() == key {
			return &v.children[i]
		}
	}
	return nil
}

// find returns the value that a path leads to from v, or nil.
func (v *value) find(path []toolhive.Segment) *value {
	for _, s := range path {
		switch {
		case v == nil || s.Index >= len(v.children):
			return nil
		case s.Index >= 0:
			v = &v.children[s.Index]
		default:
			v = v.member(s.Key)
		}
	}
	return v
}

// String describes the value for a message.
func (v *value) String() string {
	switch v.kind {
	case jsontext.KindBeginObject:
		return "an object"
	case jsontext.KindBeginArray:
		return "an array of " + text.Count(len(v.children), "item")
	case jsontext.KindString:
		return "the string " + text.Quote(v.text)
	default:
		return text.Cut(v.text, 40)
	}
}
