// What step-arguments asks of the JSON Schema library. No schema that it compiles
// holds a user's $ref, so it never loads anything.

package policy

import (
	"bytes"
	"errors"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

const (
	maxCompiled      = 512
	maxCompiledBytes = 16 << 10
)

var (
	compiled, _ = lru.New[string, *jsonschema.Schema](maxCompiled)
	english     = message.NewPrinter(language.English)
)

// compile returns nil for a schema that the library cannot use.
func compile(schema []byte) *jsonschema.Schema {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	const url = "urn:schema"
	if compiler.AddResource(url, doc) != nil {
		return nil
	}
	result, _ := compiler.Compile(url)
	return result
}

// limitsOf returns the validator for the keywords that bound one value, or nil.
func limitsOf(node *catalog.Node) *jsonschema.Schema {
	if len(node.Limits) == 0 || len(node.Limits) > maxCompiledBytes {
		return nil
	}
	schema, ok := compiled.Get(node.Limits)
	if !ok {
		schema = compile([]byte(node.Limits))
		compiled.Add(strings.Clone(node.Limits), schema) // the clone lets its catalog go
	}
	return schema
}

// violations returns the innermost errors of a validation.
func violations(schema *jsonschema.Schema, instance any) []*jsonschema.ValidationError {
	var root *jsonschema.ValidationError
	if schema == nil || !errors.As(schema.Validate(instance), &root) {
		return nil
	}
	var leaves []*jsonschema.ValidationError
	for pending := []*jsonschema.ValidationError{root}; len(pending) > 0; pending = pending[1:] {
		pending = append(pending, pending[0].Causes...)
		if len(pending[0].Causes) == 0 {
			leaves = append(leaves, pending[0])
		}
	}
	return leaves
}

func describe(err *jsonschema.ValidationError) string {
	return text.Plain(err.ErrorKind.LocalizedString(english), 240)
}
