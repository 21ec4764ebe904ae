// Package policy turns a vMCP's surface into findings. It is pure.
// Each rule has a file, and a line in Rules.
package policy

import (
	"cmp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Level is how much a finding weighs.
type Level string

// The levels.
const (
	Deny Level = "deny"
	Warn Level = "warn"
	Off  Level = "off"
)

// A Finding is one thing wrong. Its text is bounded and free of control characters.
type Finding struct {
	Rule  ID
	Level Level
	// Place is the field to change.
	Place toolhive.Place
	// Message gives the evidence and what the vMCP would do. Remedy is the way out.
	Message, Remedy string
	// Note says why Level is not what the rule's level alone would make it.
	Note string

	// Root is the vMCP through which it was found, or the object that was judged alone.
	Root toolhive.Ref
	// MoreRoots names further vMCPs through which the very same was found: see Merge.
	MoreRoots []string
	// Also are further objects whose own fields take part in it.
	Also []toolhive.Ref
	// About is the workload whose state, rather than any field, the finding reports.
	About toolhive.Ref
	// Key identifies it across edits: it has names, and no list positions.
	Key string
	// Unsure is set if it is not proven, as when it rests on a catalog that is not live. It never denies.
	Unsure bool
	// Softened is set if it would deny, but for the reason in Note.
	Softened bool
	// Local is set if only a change to Place.Object can cure it.
	Local bool
	// Fatal is set if the vMCP would not start.
	Fatal bool
	// Wide is set if the harm reaches beyond the tools that the finding names.
	Wide bool
}

// Severity orders findings of one Key.
func (f *Finding) Severity() int {
	switch {
	case f.Unsure:
		return 0
	case f.Fatal || f.Wide:
		return 2
	default:
		return 1
	}
}

// Involves reports whether an object's own fields take part in the finding.
func (f *Finding) Involves(ref toolhive.Ref) bool {
	return f.Place.Object == ref || slices.Contains(f.Also, ref)
}

// Unverified reports whether the finding stands for a check that could not be finished.
func (f *Finding) Unverified() bool {
	return f.Rule == Unverified || f.Rule == AnnotationUnverifiable || f.Unsure && f.Rule.Default() == Deny
}

// Soften turns a denial into a warning, and says why.
func (f *Finding) Soften(why string) {
	if f.Level == Deny {
		f.Level, f.Softened, f.Note = Warn, true, "Not denied: "+why+"."
	}
}

// Text is the message, the remedy and the note.
func (f *Finding) Text() string {
	return strings.TrimSpace(f.Message + " " + strings.TrimSpace(f.Remedy+" "+f.Note))
}

// SeenFrom writes the finding on one line, for a reader who has viewer's manifest open.
func (f *Finding) SeenFrom(viewer toolhive.Ref) string {
	place := f.Place.SeenFrom(viewer)
	if f.Root != viewer && f.Root != f.Place.Object {
		place += ", as used by " + string(f.Root.Kind) + text.Agree(1+len(f.MoreRoots), " ", "s ") + text.QuoteAll(append([]string{f.Root.Name}, f.MoreRoots...))
	}
	return "[" + string(f.Rule) + "] " + place + ": " + f.Text()
}

// Sort puts findings in a stable order, the most important first.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		if c := cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.Rule.rank(), b.Rule.rank()),
			compareRefs(a.Root, b.Root), compareRefs(a.Place.Object, b.Place.Object)); c != 0 {
			return c
		}
		return cmp.Or(slices.CompareFunc(a.Place.Path.Segments(), b.Place.Path.Segments(), func(x, y toolhive.Segment) int {
			return cmp.Or(cmp.Compare(x.Index, y.Index), cmp.Compare(x.Key, y.Key))
		}), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
	})
}

func compareRefs(a, b toolhive.Ref) int {
	return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name)) // a vMCP before what it uses
}

// Merge sorts findings from several vMCPs, and makes one of those that say the
// same of a shared object.
func Merge(findings []Finding) []Finding {
	Sort(findings)
	type identity struct {
		object     toolhive.Ref
		level      Level
		path, text string
	}
	first := map[identity]int{}
	var merged []Finding
	for _, f := range findings {
		if f.Place.Object != f.Root {
			id := identity{f.Place.Object, f.Level, f.Place.Path.String(), f.Text()}
			if i, seen := first[id]; seen {
				merged[i].MoreRoots = append(merged[i].MoreRoots, f.Root.Name)
				continue
			}
			first[id] = len(merged)
		}
		merged = append(merged, f)
	}
	return merged
}
