package finding

import (
	"iter"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxComparisons bounds the work that one rule spends on suggestions.
const maxComparisons = 1_000_000

// A Suggestion is the name that was most likely meant. The zero value is none.
type Suggestion struct {
	Name string
	// Sole is set if no other name is near.
	Sole bool
}

// Suggest returns the candidate that name most plausibly misspells, for as long
// as the report's budget of comparisons lasts.
func (r *Report) Suggest(name string, candidates iter.Seq[string]) Suggestion {
	if r.comparisons >= maxComparisons {
		return Suggestion{}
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
	return Suggestion{nearest, sole}
}

// CanCompare reports whether the budget for suggestions lasts, and if so charges it for some names.
func (r *Report) CanCompare(names int) bool {
	if r.comparisons >= maxComparisons {
		return false
	}
	r.comparisons += names
	return true
}

// Or returns a question that offers the name, or otherwise if there is none.
func (s Suggestion) Or(otherwise string) string {
	if s.Name == "" {
		return otherwise
	}
	return "Did you mean " + text.Quote(s.Name) + "?"
}

// AsValue returns the fix that writes the name at a place.
func (s Suggestion) AsValue(place toolhive.Place) []Fix {
	if s.Name == "" {
		return nil
	}
	return []Fix{{Certain: s.Sole, Edits: []Edit{Set(place, s.Name)}}}
}
