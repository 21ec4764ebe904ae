package authz

import "vmcp-guard.dev/vmcp-guard/catalog"

// A class is a set of tools that the policies cannot tell apart. Cedar can only
// compare a name with another string, match it with a pattern, or parse it.
type class struct {
	// name is empty for one that is compared with no equal string.
	name string
	// matches has a byte for each of the set's patterns, which is 1 if the name is like it.
	matches string
	backend string
	hints   catalog.Hints
}

func (e *evaluator) classOf(tool Tool) class {
	if e.literals == nil {
		e.literals = literalsIn(e.applicable)
	}
	c := class{backend: tool.Backend, hints: tool.Hints}
	if e.parsesNames || e.literals[tool.Name] || e.entityStrings[tool.Name] || e.claimStrings[tool.Name] {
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

// literalsIn returns the strings in some policies, with which a tool's name could be compared.
func literalsIn(policies []*Policy) map[string]bool {
	literals := map[string]bool{}
	for _, p := range policies {
		for _, literal := range p.literals {
			literals[literal] = true
		}
	}
	return literals
}
