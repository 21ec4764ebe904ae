// What the runtime asks of a composite as it starts.

package workflow

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

// MaxSteps is the most steps that a composite may have.
const MaxSteps = 100

// IsReadAtStart reports whether the runtime looks at the template as it starts.
func (t *Template) IsReadAtStart() bool { return !t.Inner && t.Site != inNestedArgument }

// NeedsDefaultResults reports whether the runtime refuses to start if the template lacks a default.
func (t *Template) NeedsDefaultResults() bool { return t.IsReadAtStart() && t.Site != InCollection }

// LacksDefaultResult reports whether a reference reads an output field that a skipped step would not have.
func (w *Workflow) LacksDefaultResult(ref tmpl.Ref) bool {
	if !ref.Plain || len(ref.Keys) < 4 || ref.Keys[0] != "steps" || ref.Keys[2] != "output" {
		return false
	}
	i, known := w.IDs[ref.Keys[1]]
	return known && w.Steps[i].Skippable() && !w.DefaultResults(i)[ref.Keys[3]]
}

// StopsPod reports whether the vMCP would not start with a candidate in a template's place.
func (w *Workflow) StopsPod(t *Template, candidate *tmpl.Template) bool {
	if t.Site == InOutput && !BracesPair(candidate.Source) {
		return true
	}
	return t.NeedsDefaultResults() && slices.ContainsFunc(candidate.Refs, w.LacksDefaultResult)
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
