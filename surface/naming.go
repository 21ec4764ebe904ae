package surface

import (
	"cmp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// WorkloadPlaceholder stands for the workload's name in a prefix format.
const WorkloadPlaceholder = "{workload}"

const usualNameLength = 24

// PrefixOf returns what the prefix strategy, or priority's fallback, puts before a workload's tools.
func (s *Surface) PrefixOf(workload string) string {
	format := s.Config.PrefixFormat
	if s.Config.Strategy != toolhive.Prefix {
		format = resolve.DefaultPrefixFormat
	}
	return strings.ReplaceAll(format, WorkloadPlaceholder, workload)
}

// nameTools follows the runtime's order: overrides, conflict resolution over all
// tools, hidden ones too, and visibility.
func (s *Surface) nameTools() {
	total := 0
	for _, b := range s.Backends {
		total += len(b.Catalog.Tools)
	}
	all := make([]Tool, total)
	for _, b := range s.Backends {
		b.Tools = all[:len(b.Catalog.Tools)]
		all = all[len(b.Tools):]
		s.nameBackend(b)
		s.markLosses(b)
	}
	if s.Config.Strategy == toolhive.Priority {
		s.rank(total)
	}
	var shared map[string][]*Tool
	s.byName, shared = s.groupByName(total)
	for name, tools := range shared {
		collision := &Collision{name, tools}
		for _, t := range tools {
			t.Collision = collision
		}
		s.Collisions = append(s.Collisions, collision)
	}
	slices.SortFunc(s.Collisions, func(a, b *Collision) int { return cmp.Compare(a.Name, b.Name) })
}

func (s *Surface) nameBackend(b *Backend) {
	var overrides map[string]resolve.PlacedOverride
	var filter map[string]bool
	if b.Entry != nil {
		overrides = b.Entry.Overrides
		if len(b.Entry.Filter) > 0 {
			filter = make(map[string]bool, len(b.Entry.Filter))
			for _, name := range b.Entry.Filter {
				filter[name] = true
			}
		}
	}
	hidden := s.Hides(b)
	prefix := s.PrefixOf(b.Name)
	var names strings.Builder // The prefixed names share its buffer.
	if s.Config.Strategy == toolhive.Prefix {
		names.Grow(len(b.Tools) * (len(prefix) + usualNameLength))
	}
	for i := range b.Tools {
		listed := &b.Catalog.Tools[i]
		t := &b.Tools[i]
		*t = Tool{Name: listed.Name, Backend: b, Listed: listed, Hints: listed.Hints, Hidden: hidden}
		t.override(overrides)
		t.Renamed = t.Name
		if hidden == NotHidden && filter != nil && !filter[t.Renamed] {
			t.Hidden = ByFilter
		}
		switch s.Config.Strategy {
		case toolhive.Prefix:
			start := names.Len()
			names.WriteString(prefix)
			names.WriteString(t.Name)
			t.Name = names.String()[start:]
		case toolhive.Manual:
			t.override(overrides) // again, now keyed by the new name
		case toolhive.Priority:
		}
	}
}

func (t *Tool) override(overrides map[string]resolve.PlacedOverride) {
	if override, ok := overrides[t.Name]; ok {
		t.Name = cmp.Or(override.Name, t.Name)
		t.Hints = t.With(override.Annotations.Hints)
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

// rank settles shared names under priority.
func (s *Surface) rank(total int) {
	_, shared := s.groupByName(total)
	for _, contenders := range shared {
		best := slices.MinFunc(contenders, func(a, b *Tool) int { return cmp.Compare(a.Backend.Rank, b.Backend.Rank) })
		if s.Config.Release.MayHaveFixed(release.UnrankedToolsLoseToRanked) {
			markUnrankedRivals(contenders)
		}
		for _, t := range contenders {
			if best.Backend.Rank == Unranked {
				t.Name = s.PrefixOf(t.Backend.Name) + t.Name
			} else if t.Backend.Rank != best.Backend.Rank {
				t.ShadowedBy = best
			}
		}
	}
}

func markUnrankedRivals(contenders []*Tool) {
	i := slices.IndexFunc(contenders, func(t *Tool) bool { return t.Backend.Rank == Unranked })
	if i < 0 {
		return
	}
	for _, t := range contenders {
		t.UnrankedRival = contenders[i]
	}
}

// groupByName returns the first tool of each name, and all of those that share one.
func (s *Surface) groupByName(total int) (first map[string]*Tool, shared map[string][]*Tool) {
	first = make(map[string]*Tool, total)
	shared = map[string][]*Tool{}
	for t := range s.Tools {
		if t.ShadowedBy != nil || t.Discarded() {
			continue
		}
		switch earlier := first[t.Name]; {
		case earlier == nil:
			first[t.Name] = t
		case shared[t.Name] == nil:
			shared[t.Name] = []*Tool{earlier, t}
		default:
			shared[t.Name] = append(shared[t.Name], t)
		}
	}
	return first, shared
}
