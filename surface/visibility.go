package surface

import "vmcp-guard.dev/vmcp-guard/toolhive"

// addTools gives each backend its tools, and hides those that clients do not get.
func (s *Surface) addTools() {
	s.naming = s.namingOf()
	s.tools = allot(&s.memory.tools, len(s.naming.tools))
	rest := s.tools
	for i, b := range s.Backends {
		named := &s.naming.backends[i]
		b.Tools = rest[:len(named.tools)]
		rest = rest[len(b.Tools):]
		b.Undecodable = named.undecodable
		b.Sum, b.UnfilteredSum = s.sumsOf(b, named)
		b.usual = membership{Backend: b, Hidden: s.Hides(b)}
		for j := range b.Tools {
			b.Tools[j] = Tool{&named.tools[j], &b.usual}
		}
		if b.usual.Hidden == NotHidden && b.Entry != nil && len(b.Entry.Filter) > 0 {
			b.applyFilter()
		}
	}
	for _, positions := range s.naming.collisions {
		collision := &Collision{Name: s.at(positions[0]).Name}
		for _, position := range positions {
			collision.Tools = append(collision.Tools, s.at(position))
		}
		s.Collisions = append(s.Collisions, collision)
	}
}

func (b *Backend) applyFilter() {
	passes := make(map[string]bool, len(b.Entry.Filter))
	for _, name := range b.Entry.Filter {
		passes[name] = true
	}
	filteredOut := &membership{Backend: b, Hidden: ByFilter}
	for t := range b.All {
		if !passes[t.Renamed] {
			t.membership = filteredOut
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
