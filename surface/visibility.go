package surface

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// hideTools marks the tools that clients do not get.
func (s *Surface) hideTools() {
	for _, b := range s.Backends {
		hidden := s.Hides(b)
		for t := range b.All {
			t.Hidden = hidden
		}
		if hidden == NotHidden && b.Entry != nil && len(b.Entry.Filter) > 0 && len(b.Tools) > 0 {
			b.applyFilter()
		}
	}
	for _, c := range s.Collisions {
		c.Visible = slices.ContainsFunc(c.Tools, (*Tool).Visible)
	}
}

func (b *Backend) applyFilter() {
	passes := make(map[string]bool, len(b.Entry.Filter))
	for _, name := range b.Entry.Filter {
		passes[name] = true
	}
	for t := range b.All {
		if !passes[t.Renamed] {
			t.Hidden = ByFilter
		}
	}
}

// Hides returns the setting that hides all of a backend's tools, if one does.
func (s *Surface) Hides(b *Backend) HiddenBy {
	switch {
	case s.Config.ExcludeAll:
		return ByExcludeAllTools
	case b.Entry == nil && s.Config.Visibility == toolhive.Deny:
		return ByDefault
	case b.Entry != nil && b.Entry.ExcludeAll:
		return ByExcludeAll
	default:
		return NotHidden
	}
}
