package catalog

import "github.com/go-json-experiment/json/jsontext"

// coreKeywords are the keywords at a schema's root that a vMCP decodes into typed
// fields, in lower case, with the kind of value that each needs. KindInvalid allows any.
var coreKeywords = map[string]jsontext.Kind{
	"type":                 jsontext.KindString,
	"properties":           jsontext.KindBeginObject,
	"required":             jsontext.KindBeginArray,
	"$defs":                jsontext.KindBeginObject,
	"definitions":          jsontext.KindBeginObject,
	"additionalproperties": jsontext.KindInvalid,
}

// A keywordForm is the form of value that JSON Schema 2020-12 demands of a keyword.
type keywordForm int

const (
	anyValue keywordForm = iota
	oneSchema
	schemasByName
	schemaList
	combinator
	nameList
	valueList
	count
	number
	boolean
	oneString
)

var keywords = map[string]keywordForm{
	"items": oneSchema, "additionalProperties": oneSchema, "not": oneSchema, "contains": oneSchema,
	"if": oneSchema, "then": oneSchema, "else": oneSchema, "propertyNames": oneSchema,
	"unevaluatedItems": oneSchema, "unevaluatedProperties": oneSchema,

	"properties": schemasByName, "patternProperties": schemasByName, "dependentSchemas": schemasByName,
	"$defs": schemasByName, "definitions": schemasByName,

	"oneOf": combinator, "anyOf": combinator, "allOf": combinator, "prefixItems": schemaList,
	"required": nameList, "enum": valueList, "examples": valueList,

	"minLength": count, "maxLength": count, "minItems": count, "maxItems": count,
	"minProperties": count, "maxProperties": count, "minContains": count, "maxContains": count,

	"minimum": number, "maximum": number, "exclusiveMinimum": number, "exclusiveMaximum": number, "multipleOf": number,
	"uniqueItems": boolean, "deprecated": boolean, "readOnly": boolean, "writeOnly": boolean,

	"title": oneString, "description": oneString, "pattern": oneString, "format": oneString,
	"$ref": oneString, "$id": oneString, "$schema": oneString, "$comment": oneString,
}

// allows reports whether a value of the form can be of some kind.
func (f keywordForm) allows(kind jsontext.Kind) bool {
	switch f {
	case schemasByName:
		return kind == jsontext.KindBeginObject
	case schemaList, combinator, nameList, valueList:
		return kind == jsontext.KindBeginArray
	case count, number:
		return kind == jsontext.KindNumber
	case boolean:
		return kind == jsontext.KindTrue || kind == jsontext.KindFalse
	case oneString:
		return kind == jsontext.KindString
	default:
		return true
	}
}
