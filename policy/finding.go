// Package policy turns what a vMCP serves into findings. It is pure.
//
// Each rule is a function from Facts to findings, in a file of its own and with a
// line in rules.go. Find runs the rules, and Weigh gives their findings a level.
package policy

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Finding is one thing wrong. Its text is bounded and free of control characters.
type Finding struct {
	// The rule sets these.

	// Place is the field to change.
	Place toolhive.Place
	// Message gives the evidence and what the vMCP would do. Remedy is the way out.
	Message, Remedy string
	// Fixes are the ways out that need no thought to carry out, in the order of Remedy.
	Fixes []Fix
	// WhyNoFix is a sentence that says why a fix that the rule usually offers is missing.
	WhyNoFix string
	// Key identifies the fault across edits, so it has names and no list positions.
	Key string
	// Parts are the tools of a finding that is about several. Each counts as a fault
	// of its own when a change is compared with what is stored.
	Parts []Part
	// Topics name the mistake for supersession, where Place alone does not: see Rule.Supersedes.
	Topics []string
	// Related are the further objects whose own fields take part in the fault.
	Related []toolhive.Ref
	// AboutBackend is set if the finding reports that backend's state, rather than any field.
	AboutBackend toolhive.Ref
	// Cure says which objects could be changed to end the fault.
	Cure Cure
	// Doubt is set if the fault is not proven. Such a finding never denies.
	Doubt *Doubt
	// Advisory is set if the vMCP can work in spite of the fault. Such a finding never denies.
	Advisory bool
	// Fatal is set if the vMCP would not start.
	Fatal bool
	// Widespread is set if the harm reaches beyond the tools that the finding names.
	Widespread bool
	// Masks is set if other checks cannot see past the value at Place until it is corrected.
	Masks bool

	// Find sets these.

	Rule ID
	// Root is the vMCP through which it was found, or the object that was judged alone.
	Root toolhive.Ref

	// Callers may set these between Find and Weigh.

	// Placeholders are texts such as ${NAME} that the finding may rest on, and
	// that are filled in on the way to the cluster.
	Placeholders []string
	// Excuse is a clause that says why the request under review is not to be denied for it.
	Excuse string

	// Weigh sets these.

	Level Level
	// Note says why Level is not what the rule's level alone would make it.
	Note string
	// Softened is set if it would deny, but for the reason in Note.
	Softened bool

	// MoreRoots names further vMCPs through which the very same was found. Merge sets it.
	MoreRoots []string
}

// A Part is one tool of a finding.
type Part struct {
	// Name is what clients call it, and Key identifies it across edits.
	Name, Key string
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

// Unverified reports whether the finding stands for a check that could not be finished.
func (f *Finding) Unverified() bool {
	if f.Rule == Unverified || f.Rule == AnnotationUnverifiable || f.undecided() {
		return true
	}
	return f.Doubt != nil && (f.Doubt.OfOutcome || f.Rule.Default() == Deny)
}

// undecided reports whether the check lacked what it needs to decide either way.
func (f *Finding) undecided() bool {
	return len(f.Placeholders) > 0 || f.Doubt != nil && f.Doubt.NoEvidence
}

// Text is the message, the remedy and the note.
func (f *Finding) Text() string {
	return strings.TrimSpace(f.Message + " " + strings.TrimSpace(f.Remedy+" "+f.Note))
}

// SeenFrom writes the finding on one line, for a reader who has viewer's manifest open.
func (f *Finding) SeenFrom(viewer toolhive.Ref) string {
	place := f.Place.SeenFrom(viewer)
	if f.Root != viewer && f.Root != f.Place.Object {
		users := append([]string{f.Root.Name}, f.MoreRoots...)
		kind := string(f.Root.Kind)
		place += ", as used by " + text.Agree(len(users), kind, kind+"s") + " " + text.QuoteAll(users)
	}
	return "[" + string(f.Rule) + "] " + place + ": " + f.Text()
}

// key joins the parts of a Finding.Key, which need be unique only within one rule.
func key(parts ...string) string { return strings.Join(parts, "\x00") }

const sharedPrefix = "shared\x00"

// sharedKey is key for a fault that more than one rule can report. An edit that
// turns one rule's finding into the other's then brings no new fault.
func sharedKey(parts ...string) string { return sharedPrefix + key(parts...) }
