package review

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// untouchedComposites returns the composites in whose arguments and templates a change can bring no
// new fault. Such a one is written the same on both sides, and each step calls what it did, or nothing.
func untouchedComposites(before, after *surface.Surface) map[*toolhive.CompositeTool]bool {
	sameTool := func(a, b *surface.Tool) bool {
		sameBackend := a.Backend.Name == b.Backend.Name && a.Backend.Reliable == b.Backend.Reliable
		return sameBackend && a.Hidden == b.Hidden && *a.Listed == *b.Listed
	}
	sameTargets := func(was, now surface.Call) bool {
		return now.Target == nil || slices.EqualFunc(was.Targets(), now.Targets(), sameTool)
	}
	untouched := map[*toolhive.CompositeTool]bool{}
	for i := range min(len(before.Composites), len(after.Composites)) {
		was, now := before.Composites[i], after.Composites[i]
		comesBack := was.Dropped != surface.Kept && now.Dropped == surface.Kept
		if was.CompositeTool == now.CompositeTool && !comesBack {
			untouched[now.CompositeTool] = slices.EqualFunc(was.Calls, now.Calls, sameTargets)
		}
	}
	return untouched
}
