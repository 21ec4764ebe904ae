// The part of invalid-config that reads the JSON Schemas which users write. The
// runtime accepts a mixture of drafts, so this asks only what all of them demand.

package policy

import (
	"fmt"
	"slices"
	"strings"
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

// schemaProblem says why the runtime would refuse a schema, or returns "". Its places must start at the schema.
func schemaProblem(root *value, ofObject bool) string {
	if declared := root.member("type"); root.kind != '{' || ofObject && len(root.children) > 0 && (declared == nil || declared.text != "object") {
		return "type: object is missing at the top"
	}
	if v, want := misfit(root); v != nil {
		return fmt.Sprintf("%s must be %s, not %s", v.place.Path, want, v)
	}
	return ""
}

// misfit returns the first value in a schema that is not what it must be.
func misfit(schema *value) (wrong *value, want string) {
	if schema.kind != '{' && schema.kind != 't' && schema.kind != 'f' {
		return schema, "a schema, such as {type: string}"
	}
	for i := range schema.children {
		v := &schema.children[i]
		keyword := v.key()
		if must, known := keywordKinds[keyword]; known && byte(v.kind) != must.kind {
			return v, must.name
		}
		items := schema.children[i : i+1]
		if keyword == "properties" || v.kind == '[' && keyword != "additionalProperties" {
			items = v.children
		}
		for j := range items {
			switch item := &items[j]; keyword {
			case "properties", "items", "additionalProperties":
				wrong, want = misfit(item)
			case "type":
				if item.kind != '"' || !slices.Contains(schemaTypes, item.text) {
					wrong, want = item, "one of "+strings.Join(schemaTypes, ", ")
				}
			case "required":
				if item.kind != '"' {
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
