package tooldiff

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A Mismatch is one tool on which a running vMCP and our prediction disagree.
type Mismatch struct {
	Name string
	Kind MismatchKind
}

// A MismatchKind says how they disagree.
type MismatchKind int

// The kinds of mismatch.
const (
	// Missing means that the tool is predicted, and not listed.
	Missing MismatchKind = iota
	// Unexpected means that it is listed, and not predicted.
	Unexpected
	// OtherHints means that it is listed as safer, or as less safe, than predicted.
	OtherHints
)

// Mismatches compares what a running vMCP lists with the tools that are predicted
// for that caller.
func Mismatches(predicted []surface.Served, listed *catalog.Catalog) []Mismatch {
	var mismatches []Mismatch
	expected := make(map[string]bool, len(predicted))
	for _, entry := range predicted {
		expected[entry.Name] = true
		switch actual := listed.Find(entry.Name); {
		case actual == nil:
			mismatches = append(mismatches, Mismatch{entry.Name, Missing})
		case actual != nil && hintsAreKnown(entry) && !sameClaims(entry.Hints, actual.Hints):
			mismatches = append(mismatches, Mismatch{entry.Name, OtherHints})
		}
	}
	for name := range listed.Names {
		if !expected[name] {
			mismatches = append(mismatches, Mismatch{name, Unexpected})
		}
	}
	return mismatches
}

// hintsAreKnown is false for a built-in tool, and where any of several tools may answer.
func hintsAreKnown(entry surface.Served) bool {
	if entry.Composite != nil {
		return !slices.ContainsFunc(entry.Composite.Calls, func(call surface.Call) bool { return len(call.Targets()) > 1 })
	}
	return entry.Tool != nil && entry.Tool.Collision() == nil && !entry.Tool.Listed.Ambiguous
}

func sameClaims(a, b catalog.Hints) bool {
	return !slices.ContainsFunc(catalog.Aspects[:], func(aspect catalog.Aspect) bool { return a.Claims(aspect) != b.Claims(aspect) })
}
