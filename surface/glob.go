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

// specials are the characters that do not stand for themselves.
const specials = `*?[\`

// IsLiteral reports whether the pattern matches only its own text.
func (g Glob) IsLiteral() bool { return !strings.ContainsAny(string(g), specials) }

// MayStartWith is false if the pattern matches no name that has a prefix.
func (g Glob) MayStartWith(prefix string) bool {
	if g.IsLiteral() {
		return strings.HasPrefix(string(g), prefix)
	}
	head := string(g[:strings.IndexAny(string(g), specials)])
	return strings.HasPrefix(head, prefix) || strings.HasPrefix(prefix, head)
}

// MatchesOwn goes by the own name of a backend's tool: alone, after the backend and a dot, and after the backend's prefix.
func (g Glob) MatchesOwn(b *Backend, own string) bool {
	return g.Matches(own) || g.Matches(b.Name+"."+own) || g.Matches(b.prefix+own)
}

// MatchesTool goes by a backend tool's final name and by its own names, so that no rename hides it.
func (g Glob) MatchesTool(t *Tool) bool {
	for own := range t.OwnNames {
		if g.MatchesOwn(t.Backend, own) {
			return true
		}
	}
	return g.Matches(t.Name)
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
