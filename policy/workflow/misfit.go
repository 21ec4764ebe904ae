// Checking the JSON Schemas which users write. The
// runtime accepts a mixture of drafts, so this asks only what all of them demand.

package workflow

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/policy/tree"
)

var schemaTypes = []string{"string", "integer", "number", "boolean", "object", "array", "null"}

// keywordKinds holds the kind of JSON value that some keywords must have.
var keywordKinds = map[string]struct {
	kind byte
	name string
}{
	"properties": {'{', "a mapping"}, "required": {'[', "a list of names"}, "enum": {'[', "a list"},
	"title": {'"', "a string"}, "description": {'"', "a string"}, "pattern": {'"', "a string"},
	"minimum": {'0', "a number"}, "maximum": {'0', "a number"}, "minLength": {'0', "a number"},
	"maxLength": {'0', "a number"}, "minItems": {'0', "a number"}, "maxItems": {'0', "a number"},
}

// misfit returns the first value in a schema that is not what it must be.
func misfit(schema *tree.Value) (wrong *tree.Value, want string) {
	if schema.Kind != '{' && schema.Kind != 't' && schema.Kind != 'f' {
		return schema, "a schema, such as {type: string}"
	}
	for i := range schema.Children {
		v := &schema.Children[i]
		keyword := v.Key()
		if must, known := keywordKinds[keyword]; known && byte(v.Kind) != must.kind {
			return v, must.name
		}
		items := schema.Children[i : i+1]
		if keyword == "properties" || v.Kind == '[' && keyword != "additionalProperties" {
			items = v.Children
		}
		for j := range items {
			switch item := &items[j]; keyword {
			case "properties", "items", "additionalProperties":
				wrong, want = misfit(item)
			case "type":
				if item.Kind != '"' || !slices.Contains(schemaTypes, item.Text) {
					wrong, want = item, "one of "+strings.Join(schemaTypes, ", ")
				}
			case "required":
				if item.Kind != '"' {
					wrong, want = item, "a name"
				}
			}
			if wrong != nil {
				return wrong, want
			}
		}
	}
	return nil, ""
}
