package engine

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// followRenames gives a composite that an edit renames in place its new identity,
// so that its other faults are not taken for new ones.
func followRenames(before, after *resolve.Config) {
	names := func(config *resolve.Config) map[string]bool {
		set := make(map[string]bool, len(config.Composites))
		for _, c := range config.Composites {
			set[c.Name] = true
		}
		return set
	}
	if len(before.Composites) != len(after.Composites) {
		return
	}
	was, now := names(before), names(after)
	for i, c := range after.Composites {
		if old := &before.Composites[i]; !was[c.Name] && !now[old.Name] && len(old.Steps) == len(c.Steps) && old.Description == c.Description {
			old.Identity = c.Name
		}
	}
}

// drops reports whether a surface has the composite of a definition, and drops it.
func drops(s *surface.Surface, definition toolhive.Ref) bool {
	return slices.ContainsFunc(s.Composites, func(c *surface.Composite) bool {
		return c.Place.Object == definition && c.Dropped != surface.Kept
	})
}

// untouched returns the composites that are written the same and call the same
// tools on both sides of a change. Their steps can hold no news.
func untouched(before, after *surface.Surface) map[*toolhive.CompositeTool]bool {
	sameTool := func(a, b *surface.Tool) bool {
		return a.Backend.Name == b.Backend.Name && a.Hidden == b.Hidden && *a.Listed == *b.Listed
	}
	same := map[*toolhive.CompositeTool]bool{}
	for i, now := range after.Composites[:min(len(before.Composites), len(after.Composites))] {
		if was := before.Composites[i]; was.CompositeTool == now.CompositeTool {
			same[now.CompositeTool] = slices.EqualFunc(was.Calls, now.Calls, func(a, b surface.Call) bool {
				return slices.EqualFunc(a.Targets(), b.Targets(), sameTool)
			})
		}
	}
	return same
}
