// Package tooldiff describes the tools that a vMCP's clients can call, and compares
// two such lists. The diff command, the audit's Events and pins all rest on it.
// It is pure.
package tooldiff

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/each"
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
	return each.Map(entries, NewTool)
}

// NewTool describes one tool of a surface, whether or not clients get it.
func NewTool(entry surface.Served) Tool {
	if entry.Tool == nil {
		return Tool{Served: entry}
	}
	return Tool{Served: entry, Override: entry.Tool.Overridden()}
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
func (t *Tool) Definition() catalog.Definition {
	switch {
	case t.Tool != nil:
		definition := t.Tool.Listed.Definition
		definition.Title = cmp.Or(t.Override.Annotations.Title, definition.Title)
		definition.Description = cmp.Or(t.Override.Description, definition.Description)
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
