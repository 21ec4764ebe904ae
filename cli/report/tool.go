package report

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// A ToolType says where a tool comes from.
type ToolType string

// The types of tool.
const (
	FromBackend ToolType = "backend"
	Composite   ToolType = "composite"
	BuiltIn     ToolType = "built-in"
)

// A Tool is one tool of a vMCP.
type Tool struct {
	Name string `json:"name"`
	// Annotations are as on the wire, where an unset readOnlyHint or idempotentHint is false.
	Annotations catalog.Hints `json:"annotations"`
	Type        ToolType      `json:"type"`
	Backend     string        `json:"backend,omitzero"`
	OwnName     string        `json:"ownName,omitzero"`
	// Declared are the hints that a backend, an override or a composite's author wrote.
	Declared catalog.Hints `json:"declared"`
	// Derived are the hints that a composite takes from its steps.
	Derived catalog.Hints `json:"derived,omitzero"`
	// Bytes is the size of its definition as compact JSON.
	Bytes int `json:"bytes"`
	// Reason says why it is absent.
	Reason string `json:"reason,omitzero"`
	// Overridden are those of Declared that an override wrote.
	Overridden catalog.Hints `json:"overridden,omitzero"`

	// These are filled in only for the tool that was asked for by name.
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`

	source tooldiff.Tool
}

func (t *Tool) origin() string {
	return word(t.source.Origin())
}

func (t *Tool) cell(a catalog.Aspect) string {
	switch declared := t.Declared.Get(a); {
	case declared != catalog.Unset && t.Type == Composite:
		return declared.String() + " (declared)"
	case t.Overridden.Get(a) != catalog.Unset:
		return declared.String() + " (override)"
	case declared != catalog.Unset:
		return declared.String()
	case t.Derived.Get(a) != catalog.Unset:
		return t.Derived.Get(a).String() + " (derived)"
	default:
		return "-"
	}
}

// alwaysSent are the hints that a vMCP writes out even where nobody set them.
var alwaysSent = catalog.Hints{ReadOnly: catalog.False, Idempotent: catalog.False}

func describe(s tooldiff.Tool) Tool {
	t := Tool{Name: s.Name, Annotations: alwaysSent.With(s.Hints), Type: BuiltIn, Declared: s.Hints, Bytes: s.Bytes(), source: s}
	switch {
	case s.Tool != nil:
		t.Type = FromBackend
		t.Backend = s.Tool.Backend.Name
		t.OwnName = s.Tool.Listed.Name
		t.Overridden = s.Override.Annotations.Hints
	case s.Composite != nil:
		t.Type = Composite
		t.Declared = s.Composite.Annotations.Hints
		for _, a := range catalog.Aspects {
			if t.Declared.Get(a) == catalog.Unset {
				*t.Derived.At(a) = s.Hints.Get(a)
			}
		}
	}
	return t
}

func describeAll(entries []surface.Served) []Tool {
	tools := make([]Tool, len(entries))
	for i, entry := range entries {
		tools[i] = describe(tooldiff.NewTool(entry))
	}
	return tools
}

// absentTools returns the tools that clients do not get, each with its reason.
func absentTools(s *surface.Surface) []Tool {
	var tools []Tool
	add := func(entry surface.Served, reason string) {
		if reason != "" {
			tool := describe(tooldiff.NewTool(entry))
			tool.Reason = reason
			tools = append(tools, tool)
		}
	}
	for t := range s.Tools {
		add(surface.Served{Name: t.Name, Hints: t.Hints, Tool: t}, t.Absence())
	}
	for _, c := range s.Composites {
		add(surface.Served{Name: c.Name, Hints: c.Hints, Composite: c}, c.Absence())
	}
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}
