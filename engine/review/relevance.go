// Which backends a change, or a finding, has to do with.

package review

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// backendsBehind names the backends whose lists some findings rest on, or which could cure them.
func backendsBehind(s *surface.Surface, findings []*policy.Found) sets.Set[string] {
	names := sets.New[string]()
	restsOnAll := false
	for _, f := range findings {
		switch c := compositeAt(s, f.Place); {
		case !f.ReadsLists:
		case len(f.RestsOn) > 0:
			names.Insert(f.RestsOn...)
		case c != nil:
			names.Insert(c.Name)
		default:
			restsOnAll = true
		}
	}
	var called []string
	for _, c := range s.Composites {
		if !names.Has(c.Name) {
			continue
		}
		for i := range c.Calls {
			called = append(called, c.Calls[i].Tool)
		}
	}
	all := names.Insert(called...).UnsortedList()
	backends := sets.New[string]()
	for _, b := range s.Backends {
		if restsOnAll || slices.ContainsFunc(all, func(name string) bool { return s.CouldSupply(b.Name, name) }) {
			backends.Insert(b.Name)
		}
	}
	return backends
}

// compositeAt returns the composite within which a place lies, or nil.
func compositeAt(s *surface.Surface, place toolhive.Place) *surface.Composite {
	for _, c := range s.Composites {
		if c.Place.Object == place.Object && place.Path.IsWithin(c.Place.Path) {
			return c
		}
	}
	return nil
}

// concernedBackends names the backends that a change calls or names. Before may be nil.
func concernedBackends(before, after *surface.Surface) sets.Set[string] {
	concerned := sets.New[string]()
	markNamed(concerned, before, after)
	markCalled(concerned, before, after)
	return concerned
}

// markNamed marks the backends whose entry, rank or own tool config the change sets. Before may be nil.
func markNamed(concerned sets.Set[string], before, after *surface.Surface) {
	for _, b := range after.Backends {
		was := &surface.Backend{Backend: &resolve.Backend{ToolConfig: b.ToolConfig}, Rank: surface.Unranked}
		if before != nil {
			was = before.Backend(b.Name)
		}
		if was == nil || was.Rank != b.Rank || was.ToolConfig != b.ToolConfig || !reflect.DeepEqual(was.Entry, b.Entry) {
			concerned.Insert(b.Name)
		}
	}
}

// markCalled marks the backends that are called by a composite which the change
// writes, or whose steps it sends elsewhere. Before may be nil.
func markCalled(concerned sets.Set[string], before, after *surface.Surface) {
	stored := map[string]*toolhive.CompositeTool{}
	if before != nil && sameNaming(before.Config, after.Config) {
		for _, c := range before.Composites {
			stored[c.Name] = c.CompositeTool
		}
	}
	for _, c := range after.Composites {
		if reflect.DeepEqual(stored[c.Name], c.CompositeTool) {
			continue
		}
		for i := range c.Calls {
			for _, t := range c.Calls[i].Targets() {
				concerned.Insert(t.Backend.Name)
			}
		}
		for _, b := range after.Backends {
			if after.MayName(b, c) {
				concerned.Insert(b.Name)
			}
		}
	}
}

func sameNaming(a, b *resolve.Config) bool {
	return a.Strategy == b.Strategy && a.PrefixFormat == b.PrefixFormat && a.Visibility == b.Visibility && a.ExcludeAll == b.ExcludeAll
}
