package tooldiff

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// isReshaped reports whether two schemas are made up in different ways, so that their keywords do not line up.
func isReshaped(before, after object) bool {
	return slices.ContainsFunc(combinators, func(keyword string) bool { return !bytes.Equal(before[keyword], after[keyword]) })
}

// compareReshaped compares what two schemas allow, and then their text, wherever in them it stands.
func (c *schemaComparison) compareReshaped(at location, before, after jsontext.Value) {
	was, wasKnown := c.before.alternatives(before, at.depth)
	now, isKnown := c.after.alternatives(after, at.depth)
	first, breaks := len(c.changes), c.counts[Breaking]
	wasTypes, nowTypes := typesOf(was), typesOf(now)
	if wasKnown && isKnown && !bytes.Equal(wasTypes, nowTypes) {
		c.compareKeyword(at, "type", wasTypes, nowTypes)
	}
	c.compareAlternatives(at, was, now)
	if c.counts[Breaking] == breaks && !c.isHarmless() {
		c.report(different, at, "has other alternatives")
	}
	c.compareMovedText(at, before, after)
	if len(c.changes) == first {
		c.add(Compatible, at, "is written differently", Words{})
	}
}

// compareMovedText reports only the text that the other side has nowhere.
func (c *schemaComparison) compareMovedText(at location, before, after jsontext.Value) {
	c.reportText(at, "text", c.after.lacking(before), c.before.lacking(after))
}

// compareAlternatives compares the edited alternatives that are the only ones of their type on each side.
func (c *schemaComparison) compareAlternatives(at location, before, after []object) {
	was, now := encodeAlternatives(before), encodeAlternatives(after)
	pair := [2]string{string(encode(was)), string(encode(now))}
	if c.following[pair] {
		return
	}
	c.following[pair] = true
	defer delete(c.following, pair)
	removed, added := byType(without(was, now)), byType(without(now, was))
	for _, name := range keysOf(removed, added) {
		if removed[name] != nil && added[name] != nil {
			c.compare(at.child(""), removed[name], added[name])
		}
	}
}

// encodeAlternatives leaves out the definitions, which are compared where they stand.
func encodeAlternatives(alternatives []object) []jsontext.Value {
	encoded := make([]jsontext.Value, len(alternatives))
	for i, schema := range alternatives {
		delete(schema, "$defs")
		delete(schema, "definitions")
		encoded[i] = encode(schema)
	}
	return encoded
}

// byType returns nil for a type that several schemas have.
func byType(schemas []jsontext.Value) object {
	only := object{}
	for _, schema := range schemas {
		keywords, _ := objectOf(schema)
		name := string(keywords["type"])
		if _, taken := only[name]; taken {
			schema = nil
		}
		only[name] = schema
	}
	return only
}

// typesOf returns the types that some alternatives allow, or nil for any.
func typesOf(alternatives []object) jsontext.Value {
	var names []jsontext.Value
	for _, schema := range alternatives {
		if schema["type"] == nil {
			return nil
		}
		names = append(names, elementsOf(schema["type"])...)
	}
	return encodeSet(names)
}
