package policy

import (
	"cmp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Sort puts findings in a stable order, the most important first.
func Sort(findings []Weighed) { slices.SortStableFunc(findings, compareFindings) }

func compareFindings(a, b Weighed) int {
	order := cmp.Or(
		cmp.Compare(a.Level, b.Level),
		cmp.Compare(a.Rule.position(), b.Rule.position()),
		compareRefs(a.Root, b.Root),
		compareRefs(a.Place.Object, b.Place.Object))
	if order != 0 {
		return order
	}
	if !a.Place.Path.Equal(b.Place.Path) {
		return slices.CompareFunc(a.Place.Path.Segments(), b.Place.Path.Segments(), compareSegments)
	}
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
}

// compareRefs puts a vMCP before the objects that it uses.
func compareRefs(a, b toolhive.Ref) int {
	return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name))
}

func compareSegments(a, b toolhive.Segment) int {
	return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Key, b.Key))
}

// Merge sorts findings from several vMCPs, and makes one of those that say the
// same of a shared object. It overwrites its argument.
func Merge(findings []Weighed) []Weighed {
	Sort(findings)
	type statement struct {
		object     toolhive.Ref
		level      Level
		path, text string
	}
	positions := map[statement]int{}
	merged := findings[:0]
	for _, f := range findings {
		if f.Place.Object == f.Root {
			merged = append(merged, f)
			continue
		}
		said := statement{f.Place.Object, f.Level, f.Place.Path.String(), f.Text()}
		if i, seen := positions[said]; seen {
			merged[i].MoreRoots = append(merged[i].MoreRoots, f.Root.Name)
			continue
		}
		positions[said] = len(merged)
		merged = append(merged, f)
	}
	return merged
}
