package authz

import (
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Tool is all that Cedar is told of one.
type Tool struct {
	Name string
	// Backend is empty for a composite, and where Cedar is not told of backends.
	Backend string
	Hints   catalog.Hints
}

// A falseHints is what ToolHive's client of the handshake era does to readOnlyHint and idempotentHint,
// which it may decode into plain Booleans. The other two hints reach Cedar as they are declared.
type falseHints int8

const (
	asDeclared falseHints = iota
	// dropped takes a false hint for an unset one.
	dropped
	// filledIn takes an unset hint for a false one, if the tool has any annotations.
	filledIn
)

func falseHintsOf(installed release.Reading) falseHints {
	switch {
	case installed.Has(release.UnsetHintsAreFalse):
		return filledIn
	case installed.Has(release.FalseHintsAreUnset):
		return dropped
	default:
		return asDeclared
	}
}

// ToolOf returns what Cedar is told of a served tool.
func (p *Policies) ToolOf(served surface.Served) Tool {
	if served.Tool == nil {
		return Tool{Name: served.Name, Hints: served.Hints}
	}
	return p.backendTool(served.Tool)
}

// backendTool takes a backend whose era is not known for one of the handshake era.
func (p *Policies) backendTool(t *surface.Tool) Tool {
	if t.Backend.Era() == catalog.Stateless {
		return p.withHints(t, t.Hints)
	}
	hints := t.Hints
	for _, aspect := range [...]catalog.Aspect{catalog.ReadOnly, catalog.Idempotent} {
		switch hint := hints.At(aspect); {
		case p.falseHints == filledIn && *hint == catalog.Unset && t.Listed.Annotated:
			*hint = catalog.False
		case p.falseHints == dropped && *hint == catalog.False:
			override, _ := t.Override()
			*hint = override.Annotations.Get(aspect)
		}
	}
	return p.withHints(t, hints)
}

func (p *Policies) withHints(t *surface.Tool, hints catalog.Hints) Tool {
	tool := Tool{Name: t.Name, Hints: hints}
	if p.backendParents {
		tool.Backend = t.Backend.Name
	}
	return tool
}

// inStatelessEra returns what Cedar may be told of a tool in place of backendTool. It is false if nothing else is possible.
func (p *Policies) inStatelessEra(t *surface.Tool) (Tool, bool) {
	if t == nil || t.Backend.Era() != "" {
		return Tool{}, false
	}
	declared := p.withHints(t, t.Hints)
	return declared, declared != p.backendTool(t)
}

// isBuiltIn reports whether a tool is one of ToolHive's own, which it adds after authorization.
func isBuiltIn(served surface.Served) bool { return served.Tool == nil && served.Composite == nil }
