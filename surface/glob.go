package surface

import (
	"fmt"
	"path"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Glob is a pattern for the names of tools, with the "*", "?" and "[...]" of a shell.
type Glob string

// ParseGlob fails if the pattern is malformed.
func ParseGlob(pattern string) (Glob, error) {
	if _, err := path.Match(withoutSlashes(pattern), ""); err != nil {
		return "", fmt.Errorf(`the pattern %s has an open "[", a bad range, or a "\" at its end`, text.Quote(pattern))
	}
	return Glob(pattern), nil
}

// withoutSlashes lets a wildcard match a slash, which is no separator in a tool's name.
func withoutSlashes(s string) string { return strings.ReplaceAll(s, "/", "\x00") }

// Matches reports whether a whole name fits the pattern.
func (g Glob) Matches(name string) bool {
	matched, _ := path.Match(withoutSlashes(string(g)), withoutSlashes(name)) // ParseGlob has checked the pattern.
	return matched
}

// MatchesTool goes by a backend tool's final name, its own name and its origin.
func (g Glob) MatchesTool(t *Tool) bool {
	return g.Matches(t.Name) || g.Matches(t.Listed.Name) || g.Matches(t.Origin())
}

// Finds reports whether the pattern matches a served tool, or one that it runs.
func (g Glob) Finds(served Served) bool {
	for t := range Reach([]Served{served}) {
		if g.MatchesTool(t) {
			return true
		}
	}
	return g.Matches(served.Name)
}
