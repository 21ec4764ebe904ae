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
	if e.parsesNames || e.literals[tool.Name] || e.claimStrings[tool.Name] {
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

// A classMap is a map that is quick for the usual class, which only its hints define.
type classMap[V any] struct {
	byHints map[catalog.Hints]V
	others  map[class]V
}

func (m *classMap[V]) get(c class) (value V, known bool) {
	if c.goesByHints() {
		value, known = m.byHints[c.hints]
	} else {
		value, known = m.others[c]
	}
	return value, known
}

func (m *classMap[V]) set(c class, value V) {
	if m.byHints == nil {
		m.byHints = map[catalog.Hints]V{}
		m.others = map[class]V{}
	}
	if c.goesByHints() {
		m.byHints[c.hints] = value
	} else {
		m.others[c] = value
	}
}

func (c class) goesByHints() bool { return c.name == "" && c.matches == "" }
