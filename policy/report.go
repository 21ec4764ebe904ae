package policy

import (
	"iter"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// MaxFindingsPerRule bounds the memory that one vMCP can take. A thousand steps
// that each lack a thousand arguments would otherwise be a million findings.
const MaxFindingsPerRule = 5000

// maxComparisons bounds the work that one rule spends on suggestions.
const maxComparisons = 1_000_000

// A report collects the findings of one run of one rule. The zero value is empty.
type report struct {
	findings    []Finding
	seen        map[string]bool
	comparisons int
}

// add takes a finding, unless the report is full.
func (r *report) add(f Finding) {
	if !r.full() {
		r.findings = append(r.findings, f)
	}
}

func (r *report) full() bool { return len(r.findings) >= MaxFindingsPerRule }

// first reports whether this is the first time that the rule asks about something.
func (r *report) first(parts ...string) bool {
	identity := key(parts...)
	if r.seen[identity] {
		return false
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[identity] = true
	return true
}

// A suggestion is the name that was most likely meant. The zero value is none.
type suggestion struct {
	name string
	// sole is set if no other name is near.
	sole bool
}

// suggest returns the candidate that name most plausibly misspells, for as long
// as the report's budget of comparisons lasts.
func (r *report) suggest(name string, candidates iter.Seq[string]) suggestion {
	if r.comparisons >= maxComparisons {
		return suggestion{}
	}
	counted := func(yield func(string) bool) {
		for candidate := range candidates {
			r.comparisons++
			if !yield(candidate) {
				return
			}
		}
	}
	nearest, sole := text.Nearest(name, counted)
	return suggestion{nearest, sole}
}

// or returns a question that offers the name, or otherwise if there is none.
func (s suggestion) or(otherwise string) string {
	if s.name == "" {
		return otherwise
	}
	return "Did you mean " + text.Quote(s.name) + "?"
}

// asValue returns the fix that writes the name at a place.
func (s suggestion) asValue(place toolhive.Place) []Fix {
	if s.name == "" {
		return nil
	}
	return []Fix{{Certain: s.sole, Edits: []Edit{set(place, s.name)}}}
}

// asKey returns the fix that gives the name to the key at a place.
func (s suggestion) asKey(facts *Facts, place toolhive.Place) []Fix {
	if s.name == "" {
		return nil
	}
	return facts.moveFix(place, place.Path.Parent().Child(s.name), s.sole)
}
