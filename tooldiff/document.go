package tooldiff

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// A document is a whole canonical schema, within which a $ref can be followed.
type document struct {
	root jsontext.Value
	// budget is how many more bytes may be read. References and alternatives could multiply the work without end.
	budget int
	// targets and texts are filled in when they are first needed.
	targets map[string]jsontext.Value
	texts   map[string]bool
}

func newDocument(root jsontext.Value, budget int) *document {
	return &document{root: root, budget: budget, targets: map[string]jsontext.Value{}}
}

// read returns the keywords of a schema, of which an absent one has none. It fails for
// a schema that is no object, and past the budget or the limit of depth.
func (d *document) read(schema jsontext.Value, depth int) (object, bool) {
	d.budget -= len(schema) + 1
	if d.budget < 0 || depth > 2*catalog.MaxSchemaDepth {
		return nil, false
	}
	keywords, ok := objectOf(schema)
	return keywords, ok || schema == nil
}

// resolve returns the schema that a $ref within the document leads to, or nil.
func (d *document) resolve(ref jsontext.Value) jsontext.Value {
	if target, known := d.targets[string(ref)]; known {
		return target
	}
	var target jsontext.Value
	if pointer, isLocal := strings.CutPrefix(stringOf(ref), "#"); isLocal && jsontext.Pointer(pointer).IsValid() {
		target = d.root
		for key := range jsontext.Pointer(pointer).Tokens() {
			members, _ := d.read(target, 0)
			target = members[key]
		}
	}
	d.targets[string(ref)] = target
	return target
}

// combinators are the keywords by which a schema is made of others that describe the same value.
var combinators = []string{"$ref", "allOf", "anyOf", "oneOf"}

// alternatives returns schemas with none of the combinators, which together allow at least what a schema does.
func (d *document) alternatives(schema jsontext.Value, depth int) (alternatives []object, known bool) {
	if schema.Kind() == 'f' {
		return nil, true
	}
	keywords, ok := d.read(schema, depth)
	if !ok {
		return nil, false
	}
	// A value must fit one branch of each choice.
	var choices [][]jsontext.Value
	for _, keyword := range combinators {
		switch value := keywords[keyword]; {
		case value == nil:
		case keyword == "$ref" && d.resolve(value) == nil:
			return nil, false
		case keyword == "$ref":
			choices = append(choices, []jsontext.Value{d.resolve(value)})
		case keyword == "allOf":
			choices = slices.AppendSeq(choices, slices.Chunk(elementsOf(value), 1))
		default:
			choices = append(choices, elementsOf(value))
		}
		delete(keywords, keyword)
	}
	alternatives = []object{keywords}
	for _, branches := range choices {
		if alternatives, known = d.choose(alternatives, branches, depth+1); !known {
			return nil, false
		}
	}
	return alternatives, true
}

// choose returns each of some schemas together with each alternative of each branch.
func (d *document) choose(schemas []object, branches []jsontext.Value, depth int) (chosen []object, known bool) {
	for _, branch := range branches {
		alternatives, known := d.alternatives(branch, depth)
		if !known {
			return nil, false
		}
		for _, schema := range schemas {
			for _, alternative := range alternatives {
				if d.budget -= sizeOf(schema) + sizeOf(alternative); d.budget < 0 {
					return nil, false
				}
				chosen = append(chosen, both(schema, alternative))
			}
		}
	}
	return chosen, true
}

func sizeOf(schema object) int {
	size := 16
	for keyword, value := range schema {
		size += len(keyword) + len(value)
	}
	return size
}

// both returns a schema that allows at least the values that fit a and b.
func both(a, b object) object {
	merged := maps.Clone(a)
	maps.Copy(merged, b)
	if a["required"] != nil && b["required"] != nil {
		merged["required"] = encodeSet(slices.Concat(elementsOf(a["required"]), elementsOf(b["required"])))
	}
	if a["properties"] != nil && b["properties"] != nil {
		properties, _ := objectOf(a["properties"])
		further, _ := objectOf(b["properties"])
		for name, schema := range further {
			if properties[name] != nil {
				schema = encode(object{"allOf": encode([]jsontext.Value{properties[name], schema})})
			}
			properties[name] = schema
		}
		merged["properties"] = encode(properties)
	}
	return merged
}

// lacking joins those texts of a schema from another document that stand nowhere in this one.
func (d *document) lacking(schema jsontext.Value) string {
	if d.texts == nil {
		d.texts = map[string]bool{}
		for _, text := range textsOf(d.root, 0) {
			d.texts[text] = true
		}
	}
	return strings.Join(slices.DeleteFunc(textsOf(schema, 0), func(text string) bool { return d.texts[text] }), " ")
}

// textsOf returns all in a schema that is there to be read, such as descriptions and defaults.
func textsOf(schema jsontext.Value, depth int) []string {
	if depth > catalog.MaxSchemaDepth {
		return []string{textOf(schema)}
	}
	keywords, _ := objectOf(schema)
	var texts []string
	for _, keyword := range keysOf(keywords, nil) {
		var inner []jsontext.Value
		switch value := keywords[keyword]; catalog.KeywordOf(keyword).Form {
		case catalog.OneSchema, catalog.Combinator, catalog.SchemaList:
			inner = elementsOf(value)
		case catalog.SchemasByName:
			byName, _ := objectOf(value)
			for _, name := range keysOf(byName, nil) {
				inner = append(inner, byName[name])
			}
		default:
			if !constrains(keyword) && value.Kind() != 'n' {
				texts = append(texts, stringOf(value))
			}
		}
		for _, part := range inner {
			texts = append(texts, textsOf(part, depth+1)...)
		}
	}
	return texts
}
