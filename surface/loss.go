package surface

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Loss is the reason for which a schema keeps a tool from clients.
type Loss int8

// The losses. Up to OutputNotObject, the tool is only left out of tools/list: it holds
// its name, and steps can call it. From BadHeader on, the vMCP discards it.
const (
	NoLoss Loss = iota
	InputNotObject
	InputUntyped
	OutputNotObject
	BadHeader
	TooDeep
	// WithBackend is the loss of every tool of a backend: see Backend.Undecodable.
	WithBackend
)

// Discarded reports whether the vMCP acts as if the backend did not list the tool.
func (t *namedTool) Discarded() bool { return t.Loss >= BadHeader }

// Cause says what is wrong with a tool of that loss, as a clause.
func (l Loss) Cause() string {
	return [...]string{
		InputNotObject:  "its input schema has a type other than object",
		InputUntyped:    "its input schema lacks type: object",
		OutputNotObject: "its output schema has a type other than object",
		BadHeader:       "its input schema has an invalid x-mcp-header",
		TooDeep:         fmt.Sprintf("its input schema is over %d levels deep", catalog.MaxServedDepth),
		WithBackend:     "the vMCP cannot decode its backend's tool list",
	}[l]
}

// schemaAbsence is Absence for a tool that has a Loss.
func (t *Tool) schemaAbsence() string {
	if t.Loss == WithBackend {
		return fmt.Sprintf("dropped with all of backend %s, as the vMCP cannot decode a schema of %s",
			text.Quote(t.Backend.Name), text.Quote(t.Backend.Undecodable[0].Name))
	}
	return "dropped, as " + t.Loss.Cause()
}

// markLosses sets the Loss of a backend's tools.
func (s namingSettings) markLosses(b *namedBackend) {
	for i := range b.tools {
		t := &b.tools[i]
		flaws := t.Listed.Flaws.All
		t.Loss = s.lossOf(flaws)
		discardedFirst := flaws.Has(catalog.BadHeaderSeenFirst) && s.checksHeaders
		if flaws.Has(catalog.Undecodable) && !discardedFirst {
			b.undecodable = append(b.undecodable, t.Listed)
		}
	}
	if len(b.undecodable) == 0 {
		return
	}
	for i := range b.tools {
		b.tools[i].Loss = WithBackend
	}
}

func (s namingSettings) lossOf(flaws catalog.Flaws) Loss {
	switch {
	case flaws.Has(catalog.BadHeader) && s.checksHeaders:
		return BadHeader
	case flaws.Has(catalog.TooDeep) && s.checksHeaders:
		return TooDeep
	case s.optimizer || !s.inputMustBeObject:
		// The other losses come about as a tool is put in tools/list, and the optimizer puts none there.
		return NoLoss
	case flaws.Has(catalog.InputNotObject):
		return InputNotObject
	case flaws.Has(catalog.InputUntyped) && s.servesWholeSchema:
		return InputUntyped
	case flaws.Has(catalog.OutputNotObject) && !s.outputMayBeAnyType:
		return OutputNotObject
	default:
		return NoLoss
	}
}

// DiscardedTarget returns the discarded tool that a step would otherwise reach by a name, or nil.
func (s *Surface) DiscardedTarget(name string) *Tool { return s.at(s.naming.discarded[name]) }

func (n *naming) indexDiscarded(position toolPosition, backend string) {
	if n.discarded == nil {
		n.discarded = map[string]toolPosition{}
	}
	t := n.at(position)
	n.discarded[t.Name] = position
	n.discarded[origin(backend, t.Listed.Name)] = position
}
