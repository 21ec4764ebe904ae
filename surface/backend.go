package surface

import (
	"math"
	"slices"
	"sort"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Unranked is the rank of a backend that priorityOrder does not name.
const Unranked = math.MaxInt

// A Backend is a source of tools with its catalog.
type Backend struct {
	*resolve.Backend
	Catalog *catalog.Catalog
	// Entry is its item in aggregation.tools, or nil.
	Entry *resolve.ToolsEntry
	// Rank is its place in priorityOrder.
	Rank int
	// Tools are in the order of Catalog.Tools.
	Tools []Tool
	// Reliable is set if Tools is firm enough to deny a request on.
	Reliable bool
	// VariesByCaller is set if it may list further tools to some callers.
	VariesByCaller bool
	// Refuses is a request of the vMCP's that the backend refuses, such as "prompts/list"
	// or "initialize", or "". The vMCP then loses every tool of the backend.
	Refuses string
	// Undecodable are the tools whose schemas the vMCP cannot decode. One is enough
	// for it to lose every tool of the backend.
	Undecodable []*catalog.Tool
	// Namesake is another backend of the same name, if there is one.
	Namesake *Backend

	prefix string
	// called is set if a step calls one of its tools, or may once they are known.
	called bool
}

func (s *Surface) addBackends(catalogs []catalog.Catalog) {
	config := s.Config
	// Both loops run backwards, so that the first of two items for one name counts.
	entries := make(map[string]*resolve.ToolsEntry, len(config.Entries))
	for i := range slices.Backward(config.Entries) {
		entries[config.Entries[i].Workload] = &config.Entries[i]
	}
	ranks := make(map[string]int, len(config.PriorityOrder))
	for rank, name := range slices.Backward(config.PriorityOrder) {
		ranks[name] = rank
	}

	s.Backends = make([]*Backend, len(config.Backends))
	s.backendsByName = make(map[string]*Backend, len(config.Backends))
	for i := range config.Backends {
		name := config.Backends[i].Name
		b := &Backend{
			Backend: &config.Backends[i], Catalog: &catalogs[i], Entry: entries[name],
			Rank: Unranked, VariesByCaller: config.PassesHeaders, prefix: prefixOf(config, name),
		}
		if rank, ranked := ranks[name]; ranked {
			b.Rank = rank
		}
		if i > 0 && s.Backends[i-1].Name == name {
			b.Namesake = s.Backends[i-1]
			b.Namesake.Namesake = b
		}
		s.Backends[i] = b
		s.backendsByName[name] = b
	}
}

// weighEvidence finds the backends that are reliable, and those that may list more than we have seen.
func (s *Surface) weighEvidence(offline bool) {
	for _, b := range s.Backends {
		current := b.Catalog.Evidence == catalog.Live || offline && b.Catalog.Known()
		b.Reliable = current && !b.AwaitsToolConfig() && b.Namesake == nil
		if !b.Reliable || !b.Catalog.Whole() || b.VariesByCaller {
			s.uncertain = append(s.uncertain, b)
		}
	}
}

// AwaitsToolConfig reports whether the backend's entry names a tool config that
// does not exist yet, and which may rename anything.
func (b *Backend) AwaitsToolConfig() bool { return b.Entry != nil && b.Entry.Incomplete }

// All yields the backend's tools.
func (b *Backend) All(yield func(*Tool) bool) {
	for i := range b.Tools {
		if !yield(&b.Tools[i]) {
			return
		}
	}
}

// Own returns the tool that the backend lists under name, or nil.
func (b *Backend) Own(name string) *Tool {
	listed := b.Catalog.Tools
	i := sort.Search(len(listed), func(i int) bool { return listed[i].Name >= name })
	if i == len(listed) || listed[i].Name != name {
		return nil
	}
	return &b.Tools[i]
}

// MayHave reports whether a tool that we have not seen could have that name after overrides.
func (b *Backend) MayHave(renamed string) bool {
	if !b.Reliable || b.VariesByCaller || b.Catalog.MayList(renamed) {
		return true
	}
	if b.Entry != nil && !b.Catalog.Whole() {
		for own, override := range b.Entry.Overrides {
			if override.Name == renamed && b.Catalog.MayList(own) {
				return true
			}
		}
	}
	return false
}
