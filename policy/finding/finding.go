// Package finding holds what a rule writes: a place, a message, a remedy and fixes.
// It knows nothing of rules or levels.
package finding

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Finding is one thing wrong, as a rule writes it. Its text is bounded and free of control characters.
type Finding struct {
	// Place is the field to change.
	Place toolhive.Place
	// Message gives the evidence and what the vMCP would do. Remedy is the way out.
	Message, Remedy string
	// Lookup is a command that shows more. It may be nil. Remedy holds no command, since the right one depends on who reads it.
	Lookup *Lookup
	// Fixes are the ways out that need no thought to carry out, in the order of Remedy.
	Fixes []Fix
	// WhyNoFix is a sentence that says why a fix that the rule usually offers is missing.
	WhyNoFix string

	// Key identifies the fault across edits, so it has names and no list positions.
	Key string
	// Parts are the tools of a finding that is about several. Each counts as a fault
	// of its own when a change is compared with what is stored.
	Parts []Part
	// Topics name the mistake, if a rule that says less of it reports it at another Place.
	Topics []string

	// Guardrail is the name of the guardrail that does not hold, if that is the fault.
	Guardrail string

	// Related are the further objects whose own fields take part in the fault. Only a
	// write of one of these, or of the object at Place, is denied for it.
	Related []toolhive.Ref
	// AboutBackend is set if the finding reports that backend's state, rather than any field.
	AboutBackend toolhive.Ref
	// RestsOn are the final names whose tools decide the fault. Before a denial, only the
	// backends that could supply those are listed again. If it is empty, a finding within a
	// composite rests on that composite, and any other on every backend.
	RestsOn []string
	// Cure says which objects could be changed to end the fault.
	Cure Cure
	// Doubt is set if the fault is not proven. Such a finding never denies.
	Doubt *Doubt

	// Advisory is set if the vMCP can work in spite of the fault. Such a finding never denies.
	Advisory bool
	// SparesRemovals is set if a change that only takes tools away is not to be denied for the fault.
	SparesRemovals bool
	// Fatal is set if the vMCP would not start.
	Fatal bool
	// Widespread is set if the harm reaches beyond the tools that the finding names.
	Widespread bool
	// Masks is set if other checks cannot see past the value at Place until it is corrected.
	// The change that corrects it is not denied for what then comes to light.
	Masks bool
}

// A Lookup is a command about the finding's vMCP.
type Lookup struct {
	// Purpose starts the sentence, as in "To see the names".
	Purpose string
	// Command is the subcommand and its own flags, as words. It must take --server.
	Command []string
}

// A Cure says which objects could be changed to end a fault. GitOps tools apply
// a commit one object at a time, so the cure may be on its way.
type Cure int

// The cures, from the most possibilities to the fewest.
const (
	// InAnyObject is for a fault that an edit to the vMCP, or to anything that it uses, could end.
	InAnyObject Cure = iota
	// InPlaceOrBackend is for a fault that only the object at Place, or a backend, could end.
	InPlaceOrBackend
	// InPlace is for a fault that the text of the object at Place proves.
	InPlace
)

// A Severity orders the findings of one Key.
type Severity int

// The severities.
const (
	Unproven Severity = iota
	Proven
	Sweeping
)

// Severity returns how bad the fault is known to be.
func (f *Finding) Severity() Severity {
	switch {
	case f.Doubt != nil || f.Advisory:
		return Unproven
	case f.Fatal || f.Widespread:
		return Sweeping
	default:
		return Proven
	}
}

// Involves reports whether an object's own fields take part in the finding.
func (f *Finding) Involves(ref toolhive.Ref) bool {
	return f.Place.Object == ref || slices.Contains(f.Related, ref)
}
