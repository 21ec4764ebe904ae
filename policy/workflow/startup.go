// What the runtime asks of a composite as it starts.

package workflow

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

// MaxSteps is the most steps that a composite may have.
const MaxSteps = 100

// IsParsedAtStart reports whether the runtime refuses to start if a template does not parse.
func (w *Workflow) IsParsedAtStart(t *Template) bool {
	switch t.Site {
	case inNestedArgument:
		return false
	case InCollection:
		return !t.Unused
	case InOutput:
		// It looks there only for references to steps that can be skipped.
		return !BracesPair(t.Source) || w.hasSkippableStep
	default:
		return true
	}
}

// LacksDefaultResult reports whether a reference reads an output field that a skipped step would not have.
func (w *Workflow) LacksDefaultResult(ref tmpl.Ref) bool {
	if len(ref.Keys) < 4 || ref.Keys[0] != "steps" || ref.Keys[2] != "output" {
		return false
	}
	i, known := w.IDs[ref.Keys[1]]
	return known && w.Steps[i].Skippable() && !w.DefaultResults(i)[ref.Keys[3]]
}

// IsRefusedAtStart reports whether the runtime refuses to start because a reference lacks a default.
func (w *Workflow) IsRefusedAtStart(t *Template, ref tmpl.Ref) bool {
	return !t.Inner && t.Site != inNestedArgument && t.Site != InCollection && ref.Plain && w.LacksDefaultResult(ref)
}

// StopsPod reports whether the vMCP would not start with a candidate in a template's place.
func (w *Workflow) StopsPod(t *Template, candidate *tmpl.Template) bool {
	if t.Site == InOutput && !BracesPair(candidate.Source) {
		return true
	}
	return slices.ContainsFunc(candidate.Refs, func(ref tmpl.Ref) bool { return w.IsRefusedAtStart(t, ref) })
}

// BracesPair reports whether "{{" and "}}" strictly alternate. The runtime asks
// this of output values before it parses them.
func BracesPair(value string) bool {
	open := false
	for i := 0; i+1 < len(value); i++ {
		if pair := value[i : i+2]; pair == "{{" || pair == "}}" {
			if open == (pair == "{{") {
				return false
			}
			open = !open
			i++
		}
	}
	return !open
}
