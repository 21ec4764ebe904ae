// Package surface works out what a vMCP serves from its configuration and its
// backends' catalogs: each tool's origin, and why it is hidden or lost.
// It is pure. What differs between ToolHive's releases is in package release.
package surface

import (
	"cmp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// The tools that the runtime adds itself.
const (
	ScriptTool = "execute_tool_script"
	FindTool   = "find_tool"
	CallTool   = "call_tool"
)

// A Surface is everything that one vMCP does with its backends' tools.
type Surface struct {
	Config *resolve.Config
	// Backends are in the order of Config.Backends.
	Backends []*Backend
	// Composites are in the order of Config.Composites.
	Composites []*Composite
	// Collisions are sorted by name.
	Collisions []*Collision

	// prefixNamesWorkload is set if the strategy is prefix, with a format that has the placeholder.
	prefixNamesWorkload bool
	backendsByName      map[string]*Backend
	// byName holds the tool that has each final name.
	byName map[string]*Tool
	// discarded holds the discarded tools, by each name that a step might use.
	discarded map[string]*Tool
	// uncertain are the backends that may list something that we have not seen.
	uncertain []*Backend
}

// Build works out the surface. Catalogs are in the order of config.Backends, and must not be
// modified afterwards. Offline, where nothing is live, any catalog counts as live.
func Build(config *resolve.Config, catalogs []catalog.Catalog, offline bool) *Surface {
	s := &Surface{Config: config}
	s.prefixNamesWorkload = config.Strategy == toolhive.Prefix && strings.Contains(config.PrefixFormat, WorkloadPlaceholder)
	s.addBackends(catalogs)
	s.nameTools()
	s.hideTools()
	s.weighEvidence(offline)
	s.addComposites()
	return s
}

// Backend returns the backend of that name, or nil. Of several, it returns the last.
func (s *Surface) Backend(name string) *Backend { return s.backendsByName[name] }

// Named returns the backend tool that has a final name, shown or hidden, or nil.
func (s *Surface) Named(name string) *Tool { return s.byName[name] }

// Tools yields every backend tool, the hidden and the lost too.
func (s *Surface) Tools(yield func(*Tool) bool) {
	for _, b := range s.Backends {
		for i := range b.Tools {
			if !yield(&b.Tools[i]) {
				return
			}
		}
	}
}

// ListFails reports whether clients get an error in place of a tool list.
func (s *Surface) ListFails() bool {
	if s.Config.Strategy == toolhive.Manual && len(s.Collisions) > 0 {
		return true
	}
	if !s.Config.CodeMode || !s.Config.Release.Has(release.ScriptToolNameFailsTheList) {
		return false
	}
	if t := s.Named(ScriptTool); t != nil && t.Hidden == NotHidden {
		return true
	}
	return slices.ContainsFunc(s.Composites, func(c *Composite) bool { return c.Name == ScriptTool && c.Dropped == Kept })
}

// Served is one entry of the vMCP's tools/list. A built-in has neither Tool nor Composite.
type Served struct {
	Name      string
	Hints     catalog.Hints
	Tool      *Tool
	Composite *Composite
}

// Reachable returns the tools that clients can call, sorted by name: those in
// the list, or those behind the optimizer.
func (s *Surface) Reachable() []Served {
	return slices.SortedFunc(s.EachReachable, func(a, b Served) int { return cmp.Compare(a.Name, b.Name) })
}

// EachReachable yields the tools of Reachable, unsorted.
func (s *Surface) EachReachable(yield func(Served) bool) {
	if s.ListFails() {
		return
	}
	for t := range s.Tools {
		if t.Shown() && !s.replaces(t.Name) && !yield(Served{Name: t.Name, Hints: t.Hints, Tool: t}) {
			return
		}
	}
	for _, c := range s.Composites {
		if c.Dropped == Kept && !s.replaces(c.Name) && !yield(Served{Name: c.Name, Hints: c.Hints, Composite: c}) {
			return
		}
	}
	if s.Config.CodeMode {
		yield(Served{Name: ScriptTool})
	}
}

// replaces reports whether a built-in tool takes the place of any other of that name.
func (s *Surface) replaces(name string) bool { return s.Config.CodeMode && name == ScriptTool }

// Listed returns what clients get from tools/list, sorted by name.
func (s *Surface) Listed() []Served {
	if s.Config.Optimizer && !s.ListFails() {
		return []Served{{Name: CallTool}, {Name: FindTool}}
	}
	return s.Reachable()
}
