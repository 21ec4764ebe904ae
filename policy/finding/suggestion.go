package finding

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxComparisons bounds the work that one rule spends on suggestions.
const maxComparisons = 1_000_000

// maxComparedName keeps a huge prefix from being copied for every step.
const maxComparedName = 256

// A Suggestion is the name that was most likely meant. The zero value is none.
//
// This file decides which near misses a program may correct. A name that is merely close
// may mean the opposite, as lock_user and unlock_user do, so that is only offered.
type Suggestion struct {
	Name string
	// Certain is set if it is the one name that was written in another case, or with other separators.
	Certain bool
	// swapped is set if two neighbouring letters were swapped, and no other name is near.
	swapped bool
}

// Suggest returns the candidate that name most plausibly misspells, for as long
// as the report's budget of comparisons lasts.
func (r *Report) Suggest(name string, candidates iter.Seq[string]) Suggestion {
	if r.comparisons >= maxComparisons {
		return Suggestion{}
	}
	var near []string
	for candidate := range candidates {
		r.comparisons++
		if text.MayMisspell(name, candidate) {
			near = append(near, candidate)
		}
	}
	same := text.Distinct(slices.DeleteFunc(slices.Clone(near), func(candidate string) bool { return !SameName(name, candidate) }))
	if len(same) == 1 {
		return Suggestion{Name: same[0], Certain: true}
	}
	nearest, sole := text.Nearest(name, slices.Values(near))
	return Suggestion{Name: nearest, swapped: sole && isSwap(name, nearest)}
}

// ForTool is for the name of a tool, or of one of its arguments. If the tool is read-only,
// a wrong guess harms nothing, so swapped letters are certain too.
func (s Suggestion) ForTool(t *surface.Tool) Suggestion {
	s.Certain = s.Certain || s.swapped && t.Listed.Claims(catalog.ReadOnly) && t.Claims(catalog.ReadOnly)
	return s
}

// SuggestionOfTool offers a tool for a name that has a backend's name or prefix in front, or lacks it.
func SuggestionOfTool(vmcp *surface.Surface, written string, t *surface.Tool) Suggestion {
	if len(t.Name) > maxComparedName {
		return Suggestion{Name: t.Name}
	}
	s := Suggestion{Name: t.Name, swapped: isSwap(written, t.Name)}
	for _, prefix := range []string{"", t.Backend.Name, vmcp.PrefixOf(t.Backend.Name)} {
		s.Certain = s.Certain || SameName(written, prefix+t.Listed.Name) || SameName(written, prefix+t.Renamed)
	}
	return s.ForTool(t)
}

// SameName reports whether two names differ at most in case and in separators.
func SameName(a, b string) bool { return folded(a) == folded(b) }

func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-./: ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// isSwap reports whether two names are the same but for two neighbouring letters that changed places.
func isSwap(a, b string) bool {
	a, b = folded(a), folded(b)
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			areLetters := unicode.IsLetter(rune(a[i])) && unicode.IsLetter(rune(b[i]))
			return areLetters && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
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
	return []Fix{{Certain: s.Certain, Edits: []Edit{Set(place, s.Name)}}}
}
