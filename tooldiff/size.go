package tooldiff

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// sizedTool is the part of an entry of tools/list that counts for its size.
type sizedTool struct {
	Name         string         `json:"name"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  catalog.Hints  `json:"annotations,omitzero"`
}

// Bytes returns the size of the tool's definition as compact JSON: its served name, its description,
// its schemas and its hints. How a backend lays out or escapes its JSON makes no difference. Its title is
// left out, because a snapshot does not keep that, and must give the size that a listing does.
// Of a built-in tool only the name counts, since its text is ToolHive's own.
func (t *Tool) Bytes() int {
	definition := t.Definition()
	encoded, _ := json.Marshal(sizedTool{
		Name: t.Name, Description: definition.Description,
		InputSchema: schemaValue(definition.InputSchema), OutputSchema: schemaValue(definition.OutputSchema),
		Annotations: t.Hints,
	}, jsonutil.Lenient) // The schemas were read as JSON, and the rest always encodes.
	return len(encoded)
}

// schemaValue returns nil for a schema that is absent.
func schemaValue(schema string) jsontext.Value {
	if schema == "" {
		return nil
	}
	return jsontext.Value(schema)
}
