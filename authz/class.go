package authz

import "vmcp-guard.dev/vmcp-guard/catalog"

// A class is a set of tools that the policies cannot tell apart. Cedar can only
// compare a name with another string, match it with a pattern, or parse it.
type class struct {
	// name is empty for one that is compared with no equal string.
	name string
	// matches has a byte for each of the set's patterns, which is 1 if the name is like it.
	matches string
	hints   catalog.Hints
}

func (e *evaluator) classOf(tool Tool) class {
	c := class{hints: tool.Hints}
	if e.parsesNames || e.literals.has(tool.Name) || e.claimStrings.has(tool.Name) {
		c.name = tool.Name
	}
	matches := make([]byte, len(e.patterns))
	for i, pattern := range e.patterns {
		if e.matches(pattern, tool.Name) {
			matches[i] = 1
		}
	}
	c.matches = string(matches)
	return c
}

func (e *evaluator) matches(pattern Pattern, name string) bool {
	e.stepsLeft -= 1 + len(pattern.Text)*len(name)/bytesPerStep
	return !e.exhausted() && pattern.Matches(name)
}

// hintCombinations counts the ways to set four hints that each have three values.
const hintCombinations = 3 * 3 * 3 * 3

// combinationOf numbers those ways from zero.
func combinationOf(h catalog.Hints) int {
	return 27*int(h.ReadOnly) + 9*int(h.Destructive) + 3*int(h.Idempotent) + int(h.OpenWorld)
}

// A classMap is a map that is quick for the usual class, which only its hints define.
type classMap[V any] struct {
	byHints [hintCombinations]*V
	others  map[class]*V
}

// get returns nil for a class that has no value.
func (m *classMap[V]) get(c class) *V {
	if c.goesByHints() {
		return m.byHints[combinationOf(c.hints)]
	}
	return m.others[c]
}

func (m *classMap[V]) set(c class, value *V) {
	if c.goesByHints() {
		m.byHints[combinationOf(c.hints)] = value
		return
	}
	if m.others == nil {
		m.others = map[class]*V{}
	}
	m.others[c] = value
}

func (c class) goesByHints() bool { return c.name == "" && c.matches == "" }
