package limits

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Schema is a whole JSON Schema, ready for use. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// CompileSchema returns nil for a schema that is invalid, or that refers to another document.
// A pattern that Go cannot compile, as one with a lookahead, matches every string.
func CompileSchema(schema string) *Schema {
	if hasHugeNumber(schema) {
		return nil
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		if compiled, err := regexp.Compile(pattern); err == nil {
			return compiled, nil
		}
		return regexp.MustCompile(""), nil
	})
	if compiled := compileSchema(compiler, schema); compiled != nil {
		return &Schema{compiled}
	}
	return nil
}

// Refusal says why the schema refuses some JSON, or returns "" if it does not. A nil schema refuses nothing.
func (s *Schema) Refusal(data []byte) string {
	if s == nil {
		return ""
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err.Error()
	}
	var reasons []string
	for _, violation := range violations(s.compiled, value) {
		reasons = append(reasons, strings.TrimPrefix(violation.Error(), "at '': "))
	}
	slices.Sort(reasons) // The library finds them in no fixed order.
	return strings.Join(reasons, "; ")
}
