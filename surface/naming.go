package surface

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// WorkloadPlaceholder stands for the workload's name in a prefix format.
const WorkloadPlaceholder = "{workload}"

const usualNameLength = 24

// A naming is what becomes of every backend tool before visibility applies. Most
// vMCPs over one group have the same, and so have both sides of most changes, so
// they share it: see namingOf. It is never modified.
type naming struct {
	// tools are in the order of the backends, and then of their catalogs.
	tools    []namedTool
	backends []namedBackend
	byName   map[string]toolPosition
	// collisions are sorted by name, and each has the tools that share one.
	collisions [][]toolPosition
	// discarded holds the discarded tools, by each name that a step might use.
	discarded map[string]toolPosition
}

// A toolPosition is one more than an index into naming.tools, so that zero is none.
type toolPosition int32

func (n *naming) at(p toolPosition) *namedTool { return &n.tools[p-1] }

// A namedTool is the part of a Tool that is in the naming.
type namedTool struct {
	// Name is the final name, which it has unless it is lost.
	Name string
	// Renamed is the name after overrides and before any prefix. Filters match this one.
	Renamed string
	Listed  *catalog.Tool
	// Hints are after overrides.
	catalog.Hints
	// Loss is set if a schema keeps the tool from clients.
	Loss Loss
	// NameIsWord is set if Name has only ASCII letters, digits, hyphens and underscores.
	NameIsWord bool

	lost                      bool
	shadowedBy, unrankedRival toolPosition
	// backend is an index into naming.backends, and collision one more than an index into naming.collisions.
	backend, collision int32
}

// A namedBackend is the part of a Backend that is in the naming.
type namedBackend struct {
	tools       []namedTool
	undecodable []*catalog.Tool
	// sum is a hash of all that is in its tools.
	sum uint64
}

// PrefixOf returns what the prefix strategy, or priority's fallback, puts before a workload's tools.
func (s *Surface) PrefixOf(workload string) string { return s.settings.prefixOf(workload) }

func (s namingSettings) prefixOf(workload string) string {
	format := s.prefixFormat
	if s.strategy != toolhive.Prefix {
		format = resolve.DefaultPrefixFormat
	}
	return strings.ReplaceAll(format, WorkloadPlaceholder, workload)
}

// name follows the runtime's order: overrides, and then conflict resolution over all tools, hidden ones too.
func (in *namingInput) name() *naming {
	total := 0
	for _, b := range in.backends {
		total += len(b.tools)
	}
	n := &naming{tools: make([]namedTool, total), backends: make([]namedBackend, len(in.backends))}
	rest := n.tools
	for i := range n.backends {
		b := &n.backends[i]
		b.tools = rest[:len(in.backends[i].tools)]
		rest = rest[len(b.tools):]
		in.nameBackend(b, int32(i))
		in.markLosses(b)
	}
	if in.strategy == toolhive.Priority {
		in.rank(n)
	}
	n.findCollisions()
	for i := range n.tools {
		t := &n.tools[i]
		t.NameIsWord = text.IsWord(t.Name)
		t.lost = t.lost || t.shadowedBy != 0 || t.Discarded()
		if t.Discarded() {
			n.indexDiscarded(toolPosition(i+1), in.backends[t.backend].name)
		}
	}
	for i := range n.backends {
		n.backends[i].sum = sumOfTools(n.backends[i].tools)
	}
	return n
}

func (in *namingInput) nameBackend(b *namedBackend, position int32) {
	from := &in.backends[position]
	prefix := in.prefixOf(from.name)
	var names strings.Builder // The prefixed names share its buffer.
	if in.strategy == toolhive.Prefix {
		names.Grow(len(b.tools) * (len(prefix) + usualNameLength))
	}
	for i := range b.tools {
		listed := &from.tools[i]
		t := &b.tools[i]
		*t = namedTool{Name: listed.Name, Listed: listed, Hints: listed.Hints, backend: position}
		t.override(from.overrides)
		t.Renamed = t.Name
		switch in.strategy {
		case toolhive.Prefix:
			start := names.Len()
			names.WriteString(prefix)
			names.WriteString(t.Name)
			t.Name = names.String()[start:]
		case toolhive.Manual:
			t.override(from.overrides) // again, now keyed by the new name
		case toolhive.Priority:
		}
	}
}

func (t *namedTool) override(overrides map[string]resolve.PlacedOverride) {
	if override, ok := overrides[t.Name]; ok {
		t.Name = cmp.Or(override.Name, t.Name)
		t.Hints = t.With(override.Annotations.Hints)
	}
}

// rank settles shared names under priority.
func (in *namingInput) rank(n *naming) {
	rankOf := func(p toolPosition) int { return in.backends[n.at(p).backend].rank }
	_, shared := n.groupByName()
	for _, contenders := range shared {
		best := slices.MinFunc(contenders, func(a, b toolPosition) int { return cmp.Compare(rankOf(a), rankOf(b)) })
		unranked := slices.IndexFunc(contenders, func(p toolPosition) bool { return rankOf(p) == Unranked })
		for _, p := range contenders {
			t := n.at(p)
			if unranked >= 0 && in.unrankedMayWin {
				t.unrankedRival = contenders[unranked]
			}
			if rankOf(best) == Unranked {
				t.Name = in.prefixOf(in.backends[t.backend].name) + t.Name
			} else if rankOf(p) != rankOf(best) {
				t.shadowedBy = best
			}
		}
	}
}

// findCollisions gives each final name to the first tool that has it.
func (n *naming) findCollisions() {
	var shared map[string][]toolPosition
	n.byName, shared = n.groupByName()
	for i, name := range slices.Sorted(maps.Keys(shared)) {
		n.collisions = append(n.collisions, shared[name])
		for _, p := range shared[name] {
			n.at(p).collision = int32(i + 1)
			n.at(p).lost = p != n.byName[name]
		}
	}
}

// groupByName returns the first tool of each name, and all of those that share one.
func (n *naming) groupByName() (first map[string]toolPosition, shared map[string][]toolPosition) {
	first = make(map[string]toolPosition, len(n.tools))
	shared = map[string][]toolPosition{}
	for i := range n.tools {
		t, position := &n.tools[i], toolPosition(i+1)
		if t.shadowedBy != 0 || t.Discarded() {
			continue
		}
		switch earlier := first[t.Name]; {
		case earlier == 0:
			first[t.Name] = position
		case shared[t.Name] == nil:
			shared[t.Name] = []toolPosition{earlier, position}
		default:
			shared[t.Name] = append(shared[t.Name], position)
		}
	}
	return first, shared
}

// sumOfTools is the same for two listings that gave the same tools.
func sumOfTools(tools []namedTool) uint64 {
	type traits struct {
		name, renamed, ownName uint64
		definition             catalog.DefinitionID
		hints, ownHints        catalog.Hints
		loss                   Loss
		annotated, lost        bool
	}
	var h maphash.Hash
	h.SetSeed(seed)
	for i := range tools {
		t := &tools[i]
		maphash.WriteComparable(&h, traits{
			name: maphash.String(seed, t.Name), renamed: maphash.String(seed, t.Renamed), ownName: maphash.String(seed, t.Listed.Name),
			definition: t.Listed.Definition.ID(), hints: t.Hints, ownHints: t.Listed.Hints,
			loss: t.Loss, annotated: t.Listed.Annotated, lost: t.lost,
		})
	}
	return h.Sum64()
}
