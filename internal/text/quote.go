// Package text keeps what users and backends wrote from acting as anything but
// text, and holds the small pieces of English that messages share.
package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"vmcp-guard.dev/vmcp-guard/internal/each"
)

const (
	maxQuoted = 100
	maxListed = 5
)

// Quote returns s in double quotes, bounded, with every character that is not
// printable escaped.
func Quote(s string) string { return strconv.Quote(Cut(s, maxQuoted)) }

// Plain escapes s as Quote does, but adds no quotes. It suits error text that
// may have a user's words inside.
func Plain(s string, limit int) string {
	var out strings.Builder
	for _, r := range Cut(s, limit) {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Cut shortens s to at most limit runes, the last of them an ellipsis.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	runes, keep := 0, 0
	for i := range s {
		runes++
		switch {
		case runes == limit:
			keep = i
		case runes > limit:
			return s[:keep] + "…"
		}
	}
	return s
}

// Width is the length of s as the API server counts it.
func Width(s string) int { return utf8.RuneCountInString(s) }

// Join lists the first few items as a sentence would, and counts the rest.
func Join(items []string) string { return JoinUpTo(items, maxListed) }

// JoinUpTo is Join with another limit.
func JoinUpTo(items []string, most int) string {
	return join(items, Room(most), func(s string) string { return s })
}

// QuoteAll is Join for names.
func QuoteAll(names []string) string { return join(names, Room(maxListed), Quote) }

// maxChoices holds even where lists are in full.
const maxChoices = 200

// QuoteChoices is QuoteAll for the names that could have been written instead. Any number
// of findings may each repeat the same ones, so this list always has a bound.
func QuoteChoices(names []string) string { return join(names, min(Room(maxListed), maxChoices), Quote) }

// FlowList writes names as a YAML list on one line. A long list ends in an ellipsis.
func FlowList(names []string) string {
	most := Room(50)
	items := each.Map(names[:min(len(names), most)], Quote)
	if len(names) > most {
		items = append(items, "…")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func join(items []string, most int, show func(string) string) string {
	count := min(len(items), most)
	shown := each.Map(items[:count], show)
	if rest := len(items) - count; rest > 0 {
		shown = append(shown, fmt.Sprintf("%d more", rest))
	}
	if len(shown) < 2 {
		return strings.Join(shown, "")
	}
	return strings.Join(shown[:len(shown)-1], ", ") + " and " + shown[len(shown)-1]
}

// Distinct returns a sorted copy of some names, with none twice.
func Distinct(names []string) []string {
	sorted := slices.Clone(names)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// Count returns "1 tool" or "3 tools".
func Count(n int, noun string) string {
	return fmt.Sprintf("%d %s", n, Agree(n, noun, noun+"s"))
}

// Agree picks the word that suits a count of n.
func Agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Clauses joins the first several clauses with semicolons, and counts the rest.
func Clauses(clauses []string) string {
	most := Room(20)
	joined := strings.Join(clauses[:min(len(clauses), most)], "; ")
	if rest := len(clauses) - most; rest > 0 {
		joined += fmt.Sprintf("; and %d more like these", rest)
	}
	return joined
}

// IsWord reports whether s has only ASCII letters, digits, hyphens and underscores.
func IsWord(s string) bool {
	for i := range len(s) {
		if c := lower(s[i]); (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' && c != '-' {
			return false
		}
	}
	return true
}

// Sentence makes a sentence of a clause that starts with one of our own words.
func Sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }
