package policy

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Weighed is a finding with its level, as users see it.
type Weighed struct {
	Found
	Level Level
	// Note says why Level is not what the rule's level alone would make it.
	Note string
	// Softened is set if it would deny, but for the reason in Note.
	Softened bool
	// MoreRoots names further vMCPs through which the very same was found. Merge sets it.
	MoreRoots []string
	// Scope words the command of its Lookup.
	Scope Scope
}

// Text is the message, the remedy and the note.
func (f *Weighed) Text() string {
	return strings.TrimSpace(f.Message + " " + strings.TrimSpace(f.Remedy+" "+f.Note))
}

// SeenFrom writes the finding on one line, for a reader who has viewer's manifest open.
func (f *Weighed) SeenFrom(viewer toolhive.Ref) string { return f.Line(viewer, math.MaxInt) }

// Line is SeenFrom within a limit of runes. It ends in a whole command, or in none.
func (f *Weighed) Line(viewer toolhive.Ref, limit int) string {
	place := f.Place.SeenFrom(viewer)
	if f.Root != viewer && f.Root != f.Place.Object {
		users := append([]string{f.Root.Name}, f.MoreRoots...)
		kind := string(f.Root.Kind)
		place += ", as used by " + text.Agree(len(users), kind, kind+"s") + " " + text.QuoteAll(users)
	}
	line := "[" + string(f.Rule) + "] " + place + ": " + f.Text()
	suggestion := f.Suggestion(f.Scope.Suggest)
	if suggestion == "" || text.Width(suggestion) > limit/2 {
		return text.Cut(line, limit)
	}
	return text.Cut(line, limit-text.Width(suggestion)-1) + " " + suggestion
}

// A Weigher gives levels to the findings of one vMCP. It is the only place where a level is decided.
type Weigher struct {
	settings  *Settings
	namespace string
	waivers   map[toolhive.Ref]waivers
}

// Weigher returns the weigher for a vMCP of a namespace. It honours the waivers of some objects: the vMCP, and those that it uses.
func (s *Settings) Weigher(namespace string, objects []toolhive.Object) Weigher {
	return Weigher{s, namespace, readWaivers(objects)}
}

// WeighAll weighs findings that have no excuse, and returns those that are to be reported, sorted.
func (w Weigher) WeighAll(found []Found) []Weighed {
	weighed := make([]Weighed, len(found))
	for i, f := range found {
		weighed[i] = w.Weigh(f, "")
	}
	return Reportable(weighed)
}

// Weigh starts from the rule's level, and lowers a denial for the first reason that applies.
// The excuse, if there is one, is a clause that says why the request under review is not to be denied.
func (w Weigher) Weigh(found Found, excuse string) Weighed {
	if w.settings.level(found.Rule) == Off {
		return Weighed{Found: found, Level: Off}
	}
	f := withDoubtExplained(found)
	f.Scope.Namespace = w.namespace
	f.Level = w.settings.level(f.Rule)
	if f.Level != Deny {
		return f
	}
	waiver := cmp.Or(w.waivers[f.Place.Object].reasons[f.Rule], w.waivers[f.Root].reasons[f.Rule])
	switch {
	case f.Advisory, f.Doubt != nil && f.Rule != Unverified:
		f.Level = Warn
	case !w.settings.Enforces(w.namespace):
		f.soften("vmcp-guard is in warn-only mode here")
	case waiver != "" && w.settings.WaiverNamespaces.Has(w.namespace):
		f.soften("waived, for the reason " + text.Quote(waiver))
	case excuse != "":
		f.soften(excuse)
	case waiver != "":
		f.Note = fmt.Sprintf("The waiver was not honoured: the administrator allows none in namespace %s.", text.Quote(w.namespace))
	}
	return f
}

// withDoubtExplained says what is not known, and turns a finding with no evidence into an unverified one.
func withDoubtExplained(found Found) Weighed {
	f := Weighed{Found: found}
	switch {
	case f.Doubt == nil:
	case len(f.Doubt.Placeholders) > 0:
		f.Message = fmt.Sprintf("this rests on %s, which is filled in on the way to the cluster, so it is not checked.", text.QuoteAll(f.Doubt.Placeholders))
		f.Remedy = "To check it, pipe the manifests in with their values, as flux build kustomization prints them."
		f.Fixes = nil
		f.Lookup = nil
		if f.Rule != Unverified {
			f.Note = fmt.Sprintf("As written, it would be %s.", f.Rule)
		}
	case f.Doubt.Reason != "":
		f.Note = "Not certain: " + f.Doubt.Reason + "."
	}
	if f.undecided() {
		f.Rule = Unverified
	}
	return f
}

func (f *Weighed) soften(why string) {
	f.Level = Warn
	f.Softened = true
	f.Note = "Not denied: " + why + "."
}
