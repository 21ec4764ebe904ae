package tooldiff

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// Digests rest on this file. A change to the canonical form needs a new DigestVersion.

// emptyValues are the values with which a keyword says no more than its absence does.
var emptyValues = map[string]string{
	"required": "[]", "properties": "{}", "additionalProperties": "{}", "items": "{}", "description": `""`, "title": `""`,
}

// An object is one level of a JSON object.
type object map[string]jsontext.Value

// objectOf returns false if value is not a JSON object.
func objectOf(value jsontext.Value) (object, bool) {
	members := object{}
	ok := value.Kind() == '{' && json.Unmarshal(value, &members, jsonutil.Lenient) == nil
	return members, ok
}

// keysOf returns the sorted keys that either object has.
func keysOf(a, b object) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// elementsOf returns the elements of an array. Any other value is its own only element.
func elementsOf(value jsontext.Value) []jsontext.Value {
	var elements []jsontext.Value
	if len(value) > 0 && (value.Kind() != '[' || json.Unmarshal(value, &elements, jsonutil.Lenient) != nil) {
		return []jsontext.Value{value}
	}
	return elements
}

// stringOf decodes a JSON string. Any other value is returned as it is written.
func stringOf(value jsontext.Value) string {
	var s string
	if value.Kind() != '"' || json.Unmarshal(value, &s, jsonutil.Lenient) != nil {
		return string(value)
	}
	return s
}

func encode[T object | []jsontext.Value | string](value T) jsontext.Value {
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsonutil.Lenient) // These types always encode.
	return encoded
}

// canonicalSchema returns one spelling for all JSON Schemas that differ only in order
// and formatting. It is the form of RFC 8785, with the lists that stand for sets sorted,
// empty keywords left out, and each description on one line. No schema gives nil.
func canonicalSchema(schema string) jsontext.Value {
	if schema == "" {
		return nil
	}
	value := jsontext.Value(schema)
	if value.Canonicalize(jsonutil.Lenient) != nil {
		return encode(schema)
	}
	return normalize(value, 0)
}

func normalize(schema jsontext.Value, depth int) jsontext.Value {
	if schema.Kind() == 't' {
		return jsontext.Value("{}")
	}
	if depth > catalog.MaxSchemaDepth {
		return schema
	}
	keywords, ok := objectOf(schema)
	if !ok {
		return schema
	}
	for keyword, value := range keywords {
		keywords[keyword] = normalizeKeyword(keyword, value, depth)
		if string(keywords[keyword]) == emptyValues[keyword] {
			delete(keywords, keyword)
		}
	}
	return encode(keywords)
}

func normalizeKeyword(keyword string, value jsontext.Value, depth int) jsontext.Value {
	switch form := catalog.KeywordOf(keyword).Form; {
	case keyword == "description" || keyword == "title":
		return encode(oneLine(stringOf(value)))
	case keyword == "required" && value.Kind() == 'n':
		return jsontext.Value("[]")
	case keyword == "required" || keyword == "enum" || keyword == "type":
		return encodeSet(elementsOf(value))
	case form == catalog.OneSchema:
		return normalize(value, depth+1)
	case form == catalog.Combinator:
		branches := elementsOf(value)
		for i := range branches {
			branches[i] = normalize(branches[i], depth+1)
		}
		return encodeSet(branches)
	case form == catalog.SchemasByName:
		schemas, ok := objectOf(value)
		if !ok {
			return value
		}
		for name, schema := range schemas {
			schemas[name] = normalize(schema, depth+1)
		}
		return encode(schemas)
	default:
		return value
	}
}

func encodeSet(elements []jsontext.Value) jsontext.Value {
	slices.SortFunc(elements, func(a, b jsontext.Value) int { return bytes.Compare(a, b) })
	return encode(slices.CompactFunc(elements, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }))
}
