package surface

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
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
	// WithBackend is the loss of every tool of a backend: see Backend.Refuses and Backend.Undecodable.
	WithBackend
)

// Discarded reports whether the vMCP acts as if the backend did not list the tool.
func (t *Tool) Discarded() bool { return t.Loss >= BadHeader }

// Cause says what is wrong with a tool of that loss, as a clause.
func (l Loss) Cause() string {
	return [...]string{
		InputNotObject:  "its input schema has a type other than object",
		InputUntyped:    "its input schema lacks type: object",
		OutputNotObject: "its output schema has a type other than object",
		BadHeader:       "its input schema has an invalid x-mcp-header",
		TooDeep:         fmt.Sprintf("its input schema is over %d levels deep", catalog.MaxServedDepth),
		WithBackend:     "the vMCP loses its whole backend",
	}[l]
}

// schemaAbsence is Absence for a tool that has a Loss.
func (t *Tool) schemaAbsence() string {
	if t.Backend.Refuses != "" {
		return fmt.Sprintf("dropped with all of backend %s, which refuses the vMCP's request %s", text.Quote(t.Backend.Name), t.Backend.Refuses)
	}
	if t.Loss == WithBackend {
		return fmt.Sprintf("dropped with all of backend %s, as the vMCP cannot decode a schema of %s",
			text.Quote(t.Backend.Name), text.Quote(t.Backend.Undecodable[0].Name))
	}
	return "dropped, as " + t.Loss.Cause()
}

// markLosses sets the Loss of a backend's tools.
func (s *Surface) markLosses(b *Backend) {
	for t := range b.All {
		flaws := t.Listed.Flaws.All
		if flaws == 0 {
			continue
		}
		t.Loss = s.lossOf(flaws)
		discardedFirst := flaws.Has(catalog.BadHeaderSeenFirst) && s.Config.Release.Has(release.HeadersAreChecked)
		if flaws.Has(catalog.Undecodable) && !discardedFirst && !s.Config.Release.Has(release.BackendSurvivesOneSchema) {
			b.Undecodable = append(b.Undecodable, t.Listed)
		}
	}
	b.Refuses = s.refusalOf(b)
	if len(b.Undecodable) == 0 && b.Refuses == "" {
		return
	}
	for t := range b.All {
		t.Loss = WithBackend
	}
}

// Initialize is Backend.Refuses for a backend that speaks only the stateless era, to a vMCP that does not.
const Initialize = "initialize"

func (s *Surface) refusalOf(b *Backend) string {
	switch listed := b.Catalog; {
	case b.HandshakeFirst && listed.Era == catalog.Stateless && listed.OnlyEra:
		return Initialize
	case listed.FailedList == catalog.TemplatesList && !s.Config.Release.Has(release.TemplatesAreListed):
		return ""
	case listed.FailedList != "" && s.Config.Release.Has(release.BackendSurvivesOneList):
		return ""
	default:
		return listed.FailedList
	}
}

func (s *Surface) lossOf(flaws catalog.Flaws) Loss {
	installed := s.Config.Release
	switch {
	case flaws.Has(catalog.BadHeader) && installed.Has(release.HeadersAreChecked):
		return BadHeader
	case flaws.Has(catalog.TooDeep) && installed.Has(release.HeadersAreChecked):
		return TooDeep
	case s.Config.Optimizer || !installed.Has(release.InputMustBeObject):
		// The other losses come about as a tool is put in tools/list, and the optimizer puts none there.
		return NoLoss
	case flaws.Has(catalog.InputNotObject):
		return InputNotObject
	case flaws.Has(catalog.InputUntyped) && installed.Has(release.WholeSchemaIsServed):
		return InputUntyped
	case flaws.Has(catalog.OutputNotObject) && !installed.Has(release.OutputMayBeAnyType):
		return OutputNotObject
	default:
		return NoLoss
	}
}

// DiscardedTarget returns the discarded tool that a step would otherwise reach by a name, or nil.
func (s *Surface) DiscardedTarget(name string) *Tool { return s.discarded[name] }

func (s *Surface) indexDiscarded() {
	s.discarded = map[string]*Tool{}
	for t := range s.Tools {
		if t.Discarded() {
			s.discarded[t.Name] = t
			s.discarded[t.Origin()] = t
		}
	}
}
