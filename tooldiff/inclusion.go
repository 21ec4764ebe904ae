package tooldiff

import (
	"bytes"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// An inclusion tells whether one canonical schema, the outer, allows every value that an inner
// one does. It says no where it cannot tell. It takes it that nobody sends a property which the
// inner schema does not describe, and that a $ref which both have leads to the same schema.
type inclusion struct {
	inner, outer *document
	// assumed are the pairs that are being compared further up, which ends a recursion through $ref.
	assumed map[[2]string]bool
}

func (in *inclusion) holds(inner, outer jsontext.Value, depth int) bool {
	pair := [2]string{string(inner), string(outer)}
	if outer == nil || pair[0] == pair[1] || in.assumed[pair] {
		return true
	}
	in.assumed[pair] = true
	defer delete(in.assumed, pair)
	alternatives, known := in.inner.alternatives(inner, depth)
	return known && all(alternatives, func(schema object) bool { return in.holdsInParts(schema, outer, depth) })
}

// holdsInParts lets each type or listed value of the inner schema fit the outer one in a way of its own.
func (in *inclusion) holdsInParts(inner object, outer jsontext.Value, depth int) bool {
	if in.implies(inner, outer, depth) {
		return true
	}
	parts, isSplit := split(inner)
	return isSplit && all(parts, func(part object) bool { return in.implies(part, outer, depth) })
}

// implies needs an inner schema with no alternatives in it.
func (in *inclusion) implies(inner object, outer jsontext.Value, depth int) bool {
	keywords, ok := in.outer.read(outer, depth)
	return ok && all(keysOf(keywords, nil), func(keyword string) bool {
		return !constrains(keyword) || !mayApply(keyword, inner) || in.impliesKeyword(inner, keywords, keyword, depth+1)
	})
}

func (in *inclusion) impliesKeyword(inner, outer object, keyword string, depth int) bool {
	own, wanted := inner[keyword], outer[keyword]
	fits := func(branch jsontext.Value) bool { return in.implies(inner, branch, depth) }
	switch keyword {
	case "$ref":
		target := in.outer.resolve(wanted)
		return target != nil && fits(target)
	case "allOf":
		return all(elementsOf(wanted), fits)
	case "anyOf":
		return slices.ContainsFunc(elementsOf(wanted), fits)
	case "oneOf":
		return len(slices.DeleteFunc(elementsOf(wanted), func(branch jsontext.Value) bool { return !fits(branch) })) == 1
	case "type":
		return own != nil && len(without(elementsOf(own), withIntegers(wanted))) == 0
	case "enum":
		return valuesOf(inner) != nil && len(without(valuesOf(inner), elementsOf(wanted))) == 0
	case "required":
		return len(without(elementsOf(wanted), elementsOf(own))) == 0
	case "items":
		return string(inner["maxItems"]) == "0" || bytes.Equal(inner["prefixItems"], outer["prefixItems"]) && in.holds(own, wanted, depth)
	case "properties", "additionalProperties":
		// One call checks both.
		return keyword == "additionalProperties" && outer["properties"] != nil || in.impliesProperties(inner, outer, depth)
	default:
		return bytes.Equal(own, wanted) || impliesLimit(inner, keyword, wanted)
	}
}

func (in *inclusion) impliesProperties(inner, outer object, depth int) bool {
	own, _ := objectOf(inner["properties"])
	wanted, _ := objectOf(outer["properties"])
	ownRest, wantedRest := inner["additionalProperties"], outer["additionalProperties"]
	if wantedRest != nil && !bytes.Equal(inner["patternProperties"], outer["patternProperties"]) {
		return false
	}
	return in.holds(ownRest, wantedRest, depth) && all(keysOf(own, wanted), func(name string) bool {
		switch {
		case own[name] == nil:
			return ownRest == nil && inner["const"] == nil || in.holds(ownRest, wanted[name], depth)
		case wanted[name] == nil:
			return in.holds(own[name], wantedRest, depth)
		default:
			return in.holds(own[name], wanted[name], depth)
		}
	})
}

// impliesLimit reports whether a schema keeps to a limit that it does not state in the same way.
func impliesLimit(schema object, keyword string, limit jsontext.Value) bool {
	wanted := numberOf(limit)
	switch bound := catalog.KeywordOf(keyword).Bound; {
	case keyword == "minimum":
		return numberOf(schema["minimum"]) >= wanted || nextAllowed(schema, "exclusiveMinimum", 1) >= wanted
	case keyword == "maximum":
		return numberOf(schema["maximum"]) <= wanted || nextAllowed(schema, "exclusiveMaximum", -1) <= wanted
	case keyword == "exclusiveMinimum":
		return numberOf(schema[keyword]) >= wanted || numberOf(schema["minimum"]) > wanted
	case keyword == "exclusiveMaximum":
		return numberOf(schema[keyword]) <= wanted || numberOf(schema["maximum"]) < wanted
	case keyword == "multipleOf":
		return math.Mod(numberOf(schema[keyword]), wanted) == 0 || math.Mod(numberOf(schema["const"]), wanted) == 0 ||
			isInteger(schema) && math.Mod(1, wanted) == 0
	case keyword == "uniqueItems":
		return limit.Kind() == 'f'
	case keyword == "pattern" && schema["const"] != nil:
		matches, _ := regexp.MatchString(stringOf(limit), stringOf(schema["const"]))
		return matches
	case bound == catalog.LowerBound:
		return numberOf(schema[keyword]) >= wanted || wanted == 0
	default:
		return bound == catalog.UpperBound && numberOf(schema[keyword]) <= wanted
	}
}

// nextAllowed returns an exclusive bound as an inclusive one. The step leads into the allowed range.
func nextAllowed(schema object, keyword string, step float64) float64 {
	bound := numberOf(schema[keyword])
	if isInteger(schema) && bound == math.Trunc(bound) {
		return bound + step
	}
	return bound
}

func isInteger(schema object) bool { return string(schema["type"]) == `["integer"]` }

// numberOf returns NaN, with which no comparison holds, for anything but a number.
func numberOf(value jsontext.Value) float64 {
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

// constrains reports whether a keyword can refuse a value.
func constrains(keyword string) bool {
	known := catalog.KeywordOf(keyword)
	hasSchemas := known.Form == catalog.OneSchema || known.Form == catalog.Combinator || known.Form == catalog.SchemasByName
	return keyword == "type" || keyword == "required" || known.Bound != catalog.NoBound || hasSchemas && !holdsDefinitions(keyword)
}

func holdsDefinitions(keyword string) bool { return keyword == "$defs" || keyword == "definitions" }

// mayApply is false if a keyword is only for a type that the schema does not allow.
func mayApply(keyword string, schema object) bool {
	var types []string
	switch lower := strings.ToLower(keyword); {
	case strings.HasSuffix(lower, "properties"), keyword == "required":
		types = []string{"object"}
	case strings.HasSuffix(lower, "items"):
		types = []string{"array"}
	case strings.HasSuffix(lower, "length"), keyword == "pattern":
		types = []string{"string"}
	case strings.HasSuffix(lower, "imum"), keyword == "multipleOf":
		types = []string{"number", "integer"}
	case keyword == "format":
		types = []string{"string", "number", "integer"}
	}
	isOfThem := func(name jsontext.Value) bool { return slices.Contains(types, stringOf(name)) }
	return types == nil || schema["type"] == nil || slices.ContainsFunc(elementsOf(schema["type"]), isOfThem)
}

// valuesOf returns the values that a schema lists, or nil.
func valuesOf(schema object) []jsontext.Value {
	switch {
	case schema["const"] != nil:
		return []jsontext.Value{schema["const"]}
	case schema["enum"] != nil:
		return elementsOf(schema["enum"])
	case string(schema["type"]) == `["boolean"]`:
		return []jsontext.Value{jsontext.Value("false"), jsontext.Value("true")}
	case string(schema["type"]) == `["null"]`:
		return []jsontext.Value{jsontext.Value("null")}
	default:
		return nil
	}
}

// split returns a schema for each value that a schema lists, or else for each of its types.
func split(schema object) (parts []object, isSplit bool) {
	if values := valuesOf(schema); values != nil {
		for _, value := range values {
			part := schemaOfValue(value)
			if schema["type"] == nil || len(without(elementsOf(part["type"]), withIntegers(schema["type"]))) == 0 {
				parts = append(parts, part)
			}
		}
		return parts, true
	}
	for _, name := range elementsOf(schema["type"]) {
		part := maps.Clone(schema)
		part["type"] = encode([]jsontext.Value{name})
		if valuesOf(part) == nil {
			parts = append(parts, part)
		} else {
			values, _ := split(part)
			parts = append(parts, values...)
		}
	}
	return parts, len(parts) > 1
}

// schemaOfValue returns a schema that allows one value, and states the limits that it keeps to.
func schemaOfValue(value jsontext.Value) object {
	schema := object{"const": value}
	name := map[jsontext.Kind]string{'n': "null", 't': "boolean", 'f': "boolean", '"': "string", '0': "number", '[': "array", '{': "object"}[value.Kind()]
	switch name {
	case "string":
		length := jsontext.Value(strconv.Itoa(utf8.RuneCountInString(stringOf(value))))
		schema["minLength"] = length
		schema["maxLength"] = length
	case "number":
		schema["minimum"] = value
		schema["maximum"] = value
		if number := numberOf(value); number == math.Trunc(number) {
			name = "integer"
		}
	}
	schema["type"] = encode([]jsontext.Value{encode(name)})
	return schema
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
