package catalog

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// A Definition is what a model or a person reads of a tool, beside its name and hints.
type Definition struct {
	// Title is annotations.title. A vMCP does not pass on a tool's top-level title.
	Title       string
	Description string
	// InputSchema and OutputSchema are JSON as the backend wrote it, or "" if it gave none.
	InputSchema, OutputSchema string
}

func (d Definition) size() int {
	return len(d.Title) + len(d.Description) + len(d.InputSchema) + len(d.OutputSchema)
}

// compare orders definitions part by part, with the shorter text first.
func (d Definition) compare(other Definition) int {
	byText := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	return cmp.Or(
		byText(d.Title, other.Title), byText(d.Description, other.Description),
		byText(d.InputSchema, other.InputSchema), byText(d.OutputSchema, other.OutputSchema),
	)
}

// jsonOf returns a value as it was written, or "" if it is absent or null.
func jsonOf(value jsontext.Value) string {
	if value.Kind() == jsontext.KindNull {
		return ""
	}
	return string(value)
}

// stringOf decodes a JSON string. For any other value it is jsonOf.
func stringOf(value jsontext.Value) string {
	var s string
	if value.Kind() != jsontext.KindString || json.Unmarshal(value, &s, jsonutil.Lenient) != nil {
		return jsonOf(value)
	}
	return s
}
