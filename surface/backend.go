package surface

import (
	"math"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Unranked is the rank of a member that priorityOrder does not name.
const Unranked = math.MaxInt

// A Backend is a backend with its catalog.
type Backend struct {
	*resolve.Backend
	Catalog catalog.Catalog
	// Entry is its item in aggregation.tools, or nil.
	Entry *resolve.ToolsEntry
	// Rank is its place in priorityOrder.
	Rank int
	// Tools are in the order of Catalog.Tools.
	Tools []Tool
	// Sure is set if Tools is firm enough to deny a request on.
	Sure bool
	// Twin is another member of the same name, if there is one.
	Twin *Backend
}

func (s *Surface) addBackends(catalogs []catalog.Catalog, offline bool) {
	config := s.Config
	members := make([]Backend, len(config.Backends))
	s.Backends, s.byBackend = make([]*Backend, len(members)), make(map[string]*Backend, len(members))
	entries := make(map[string]*resolve.ToolsEntry, len(config.Entries))
	for i := range slices.Backward(config.Entries) {
		entries[config.Entries[i].Workload] = &config.Entries[i]
	}
	ranks := make(map[string]int, len(config.PriorityOrder))
	for rank, name := range slices.Backward(config.PriorityOrder) {
		ranks[name] = rank
	}
	for i := range members {
		m, b := &members[i], &config.Backends[i]
		*m = Backend{Backend: b, Catalog: catalogs[i], Entry: entries[b.Name], Rank: Unranked}
		if rank, ranked := ranks[b.Name]; ranked {
			m.Rank = rank
		}
		m.Sure = (m.Catalog.Evidence == catalog.Live || offline && m.Catalog.Known()) && !m.Incomplete()
		if twin := s.byBackend[b.Name]; twin != nil {
			m.Twin, twin.Twin, m.Sure, twin.Sure = twin, m, false, false
		}
		s.Backends[i], s.byBackend[b.Name] = m, m
	}
	for _, m := range s.Backends {
		if !m.Sure || !m.Catalog.Whole() {
			s.unsure = append(s.unsure, m)
		}
	}
}

// Incomplete reports whether the member's entry awaits a tool config, which may rename anything.
func (m *Backend) Incomplete() bool { return m.Entry != nil && m.Entry.Incomplete }

// All yields the member's tools.
func (m *Backend) All(yield func(*Tool) bool) {
	for i := range m.Tools {
		if !yield(&m.Tools[i]) {
			return
		}
	}
}

// Own returns the tool that the backend lists under name, or nil.
func (m *Backend) Own(name string) *Tool {
	i, found := slices.BinarySearchFunc(m.Tools, name, func(t Tool, name string) int {
		return strings.Compare(t.Listed.Name, name)
	})
	if !found {
		return nil
	}
	return &m.Tools[i]
}

// MayHave reports whether a tool that we have not seen could have that name after overrides.
func (m *Backend) MayHave(renamed string) bool {
	if !m.Sure || m.Catalog.MayList(renamed) {
		return true
	}
	if m.Entry != nil && !m.Catalog.Whole() {
		for own, override := range m.Entry.Overrides {
			if override.Name == renamed && m.Catalog.MayList(own) {
				return true
			}
		}
	}
	return false
}
