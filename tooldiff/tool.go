// Package tooldiff describes the tools that a vMCP's clients can call, and compares
// two such lists. The diff command, the audit's Events and pins all rest on it.
// It is pure.
package tooldiff

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Tool is one tool of a vMCP.
type Tool struct {
	surface.Served
	// Override is all that overrides say of a backend's tool, apart from its name.
	Override toolhive.Override
}

// Tools returns the tools that clients can call, sorted by name. Under the
// optimizer, those are its own two and all that are behind it.
func Tools(s *surface.Surface) []Tool {
	entries := s.Reachable()
	if s.Config.Optimizer {
		entries = append(entries, s.Listed()...)
		slices.SortStableFunc(entries, func(a, b surface.Served) int { return cmp.Compare(a.Name, b.Name) })
	}
	entries = slices.CompactFunc(entries, func(a, b surface.Served) bool { return a.Name == b.Name })
	tools := make([]Tool, len(entries))
	for i, entry := range entries {
		tools[i] = NewTool(s, entry)
	}
	return tools
}

// NewTool describes one tool of a surface, whether or not clients get it.
func NewTool(s *surface.Surface, entry surface.Served) Tool {
	tool := Tool{Served: entry}
	from := entry.Tool
	if from == nil {
		return tool
	}
	// A live list shows the description from the backend's own tool config already.
	// A list that was taken before that config changed does not.
	if config := from.Backend.ToolConfig; config != nil {
		tool.Override.Description = descriptionAtProxy(config, from.Listed.Name)
	}
	if from.Backend.Entry != nil {
		overrides := from.Backend.Entry.Overrides
		tool.addOverride(overrides[from.Listed.Name].Override)
		if s.Config.Strategy == toolhive.Manual {
			tool.addOverride(overrides[from.Renamed].Override) // ToolHive applies them again, by the new name.
		}
	}
	return tool
}

func descriptionAtProxy(config *toolhive.MCPToolConfig, listedName string) string {
	description := ""
	for own, override := range config.Spec.ToolsOverride {
		if cmp.Or(override.Name, own) == listedName {
			description = max(description, override.Description) // The result must not depend on the map's order.
		}
	}
	return description
}

func (t *Tool) addOverride(top toolhive.Override) {
	t.Override.Description = cmp.Or(top.Description, t.Override.Description)
	t.Override.Annotations.Title = cmp.Or(top.Annotations.Title, t.Override.Annotations.Title)
	t.Override.Annotations.Hints = t.Override.Annotations.With(top.Annotations.Hints)
}

// Origin says what answers a call: "<backend>.<own name>", "composite" or "built-in".
func (t *Tool) Origin() string {
	switch {
	case t.Tool != nil:
		return t.Tool.Origin()
	case t.Composite != nil:
		return "composite"
	default:
		return "built-in"
	}
}

// Definition returns the tool's text and schemas as clients get them. It is empty
// for a built-in tool, whose text is ToolHive's own.
func (t *Tool) Definition(reader *catalog.DefinitionReader) catalog.Definition {
	switch {
	case t.Tool != nil:
		definition := reader.Read(t.Tool.Listed.Definition)
		definition.Title = cmp.Or(t.Override.Annotations.Title, definition.Title)
		definition.Description = t.Description(reader)
		return definition
	case t.Composite != nil:
		return catalog.Definition{
			Title:        t.Composite.Annotations.Title,
			Description:  t.Composite.Description,
			InputSchema:  string(t.Composite.Parameters.Raw),
			OutputSchema: outputSchema(t.Composite.Output),
		}
	default:
		return catalog.Definition{}
	}
}

// Description is that of Definition, and much quicker to get.
func (t *Tool) Description(reader *catalog.DefinitionReader) string {
	switch {
	case t.Tool != nil:
		return cmp.Or(t.Override.Description, reader.Description(t.Tool.Listed.Definition))
	case t.Composite != nil:
		return t.Composite.Description
	default:
		return ""
	}
}

// resultSchema is the part of a composite's output that a vMCP shows to clients.
type resultSchema struct {
	Type        string                  `json:"type"`
	Description string                  `json:"description,omitempty"`
	Properties  map[string]resultSchema `json:"properties,omitempty"`
	Required    []string                `json:"required,omitempty"`
}

func outputSchema(output *toolhive.Output) string {
	if output == nil {
		return ""
	}
	schema := resultSchema{Type: "object", Properties: resultProperties(output.Properties), Required: output.Required}
	encoded, _ := json.Marshal(schema, json.Deterministic(true), jsonutil.Lenient) // These types always encode.
	return string(encoded)
}

func resultProperties(properties map[string]toolhive.OutputProperty) map[string]resultSchema {
	schemas := make(map[string]resultSchema, len(properties))
	for name, property := range properties {
		schema := resultSchema{Type: property.Type, Description: property.Description}
		if property.Type == "object" {
			schema.Properties = resultProperties(property.Properties)
		}
		schemas[name] = schema
	}
	return schemas
}

// AssumeUnchanged returns the surface as it is if each backend that has no tool list
// still lists what it did in earlier. Without that, a backend that is only pending
// would seem to lose its tools, its composites, and the names that it wins.
func AssumeUnchanged(s, earlier *surface.Surface) *surface.Surface {
	catalogs := make([]catalog.Catalog, len(s.Backends))
	for i, backend := range s.Backends {
		catalogs[i] = *backend.Catalog
		if was := earlier.Backend(backend.Name); !backend.Catalog.Known() && was != nil {
			catalogs[i] = was.Catalog.Under(backend.ToolConfig.AtProxy())
		}
	}
	return surface.Build(s.Config, catalogs, true)
}
