package surface

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// WorkloadPlaceholder stands for the workload's name in a prefix format.
const WorkloadPlaceholder = "{workload}"

// PrefixOf returns what the prefix strategy, or priority's fallback, puts before a workload's
// tools. Of a prefix that is over MaxPrefixBytes it returns only the start, which is over it too.
func (s *Surface) PrefixOf(workload string) string {
	if b := s.Backend(workload); b != nil {
		return b.prefix
	}
	return prefixOf(s.Config, workload)
}

func prefixOf(config *resolve.Config, workload string) string {
	const enough = MaxPrefixBytes + 1
	format := config.PrefixFormat
	if config.Strategy != toolhive.Prefix {
		format = resolve.DefaultPrefixFormat
	}
	format = start(format, enough*len(WorkloadPlaceholder))
	var prefix strings.Builder
	for format != "" && prefix.Len() < enough {
		literal, rest, hasPlaceholder := strings.Cut(format, WorkloadPlaceholder)
		prefix.WriteString(start(literal, enough))
		if hasPlaceholder {
			prefix.WriteString(start(workload, enough))
		}
		format = rest
	}
	return start(prefix.String(), enough)
}

func start(s string, bytes int) string { return s[:min(len(s), bytes)] }

// nameTools follows the runtime's order: overrides, and then conflict resolution over all tools, hidden ones too.
func (s *Surface) nameTools() {
	var used usage
	for _, b := range s.Backends {
		b.readTools(s.Config.Strategy, &used)
		s.markLosses(b)
		if s.Config.Strategy == toolhive.Prefix {
			for t := range b.All {
				t.Name = b.prefix + t.Name
			}
		}
	}
	if s.Config.Strategy == toolhive.Priority {
		s.rank()
	}
	s.findCollisions()
	s.indexDiscarded()
}

// readTools makes the backend's tools and applies its overrides to them. If they are
// over a limit, it leaves the backend with no tools, and with a catalog that says why.
func (b *Backend) readTools(strategy toolhive.Strategy, used *usage) {
	if limit := used.takeTools(b); limit != "" {
		b.leaveUnread(limit)
		return
	}
	descriptions := descriptionsAtProxy(b.ToolConfig)
	b.Tools = make([]Tool, len(b.Catalog.Tools))
	for i := range b.Tools {
		listed := &b.Catalog.Tools[i]
		t := &b.Tools[i]
		*t = Tool{Name: listed.Name, Listed: listed, Backend: b, Hints: listed.Hints}
		// A live list has this description already. One from before the tool config changed does not.
		if description := descriptions[listed.Name]; description != "" {
			t.apply(toolhive.Override{Description: description})
		}
		t.applyEntry()
		t.Renamed = t.Name
		if strategy == toolhive.Manual {
			t.applyEntry() // ToolHive applies the overrides again, now keyed by the new name.
		}
	}
	if limit := used.takeText(b); limit != "" {
		b.leaveUnread(limit)
	}
}

// descriptionsAtProxy returns the descriptions that a backend's own tool config gives, by the names that it lists.
func descriptionsAtProxy(config *toolhive.MCPToolConfig) map[string]string {
	if config == nil {
		return nil
	}
	descriptions := map[string]string{}
	for own, override := range config.Spec.ToolsOverride {
		listed := cmp.Or(override.Name, own)
		descriptions[listed] = max(descriptions[listed], override.Description) // The map's order must make no difference.
	}
	return descriptions
}

// applyEntry applies the override, if the backend's entry has one, that is keyed by the tool's present name.
func (t *Tool) applyEntry() {
	if t.Backend.Entry == nil {
		return
	}
	if override, ok := t.Backend.Entry.Overrides[t.Name]; ok {
		t.apply(override.Override)
	}
}

func (t *Tool) apply(top toolhive.Override) {
	all := t.Overridden()
	all.Description = cmp.Or(top.Description, all.Description)
	all.Annotations.Title = cmp.Or(top.Annotations.Title, all.Annotations.Title)
	all.Annotations.Hints = all.Annotations.With(top.Annotations.Hints)
	t.overridden = &all
	t.Name = cmp.Or(top.Name, t.Name)
	t.Hints = t.With(top.Annotations.Hints)
}

// rank settles shared names under priority.
func (s *Surface) rank() {
	_, shared := s.groupByName()
	for _, contenders := range shared {
		best := slices.MinFunc(contenders, func(a, b *Tool) int { return cmp.Compare(a.Backend.Rank, b.Backend.Rank) })
		unranked := slices.IndexFunc(contenders, func(t *Tool) bool { return t.Backend.Rank == Unranked })
		goesToNobody := unranked >= 0 && s.Config.Release.Has(release.UnrankedNamesAreLost)
		for _, t := range contenders {
			switch {
			case goesToNobody:
				t.unrankedRival = contenders[unranked]
			case best.Backend.Rank == Unranked:
				t.Name = t.Backend.prefix + t.Name
			case t.Backend.Rank != best.Backend.Rank:
				t.shadowedBy = best
			}
		}
	}
}

// findCollisions gives each final name to the first tool that has it.
func (s *Surface) findCollisions() {
	var shared map[string][]*Tool
	s.byName, shared = s.groupByName()
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		collision := &Collision{Name: name, Tools: shared[name]}
		s.Collisions = append(s.Collisions, collision)
		for _, t := range collision.Tools {
			t.collision = collision
		}
	}
}

// groupByName returns the first tool of each name, and all of those that share one.
func (s *Surface) groupByName() (first map[string]*Tool, shared map[string][]*Tool) {
	count := 0
	for _, b := range s.Backends {
		count += len(b.Tools)
	}
	first = make(map[string]*Tool, count)
	shared = map[string][]*Tool{}
	for t := range s.Tools {
		if t.LostToPriority() || t.Discarded() {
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
