package facts

import (
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Group tells which workloads the vMCP has, and which it seems to expect.
type Group struct {
	// Strays returns the workloads that are most likely meant to be in the vMCP's
	// group: theirs does not exist, and is a slip away from it.
	Strays func() []toolhive.Workload

	vmcp    *surface.Surface
	entries map[string]bool
}

func newGroup(s *surface.Surface) *Group {
	g := &Group{vmcp: s, entries: map[string]bool{}}
	g.Strays = sync.OnceValue(g.findStrays)
	for _, entry := range s.Config.Entries {
		g.entries[entry.Workload] = true
	}
	return g
}

// HasEntry reports whether a workload has an entry in aggregation.tools.
func (g *Group) HasEntry(workload string) bool { return g.entries[workload] }

// IsStray reports whether a workload is one of Strays.
func (g *Group) IsStray(workload string) bool {
	return slices.ContainsFunc(g.Strays(), func(w toolhive.Workload) bool { return w.GetName() == workload })
}

// IsEmpty reports whether the group has no member, not even one that the vMCP leaves out.
func (g *Group) IsEmpty() bool {
	return len(g.vmcp.Backends) == 0 && len(g.vmcp.Config.LeftOut) == 0
}

// Lacks reports whether the group has no workload of that name.
func (g *Group) Lacks(workload string) bool {
	isLeftOut := slices.ContainsFunc(g.vmcp.Config.LeftOut, func(l resolve.LeftOut) bool { return l.Ref.Name == workload })
	return g.vmcp.Backend(workload) == nil && !isLeftOut
}

func (g *Group) findStrays() []toolhive.Workload {
	ns := g.vmcp.Config.Namespace
	exists := func(group string) bool { return ns.Get(toolhive.Ref{Kind: toolhive.KindGroup, Name: group}) != nil }
	if g.vmcp.Config.VMCP == nil || !exists(g.vmcp.Config.VMCP.Group()) {
		return nil
	}
	group := g.vmcp.Config.VMCP.Group()
	var strays []toolhive.Workload
	for _, kind := range []toolhive.Kind{toolhive.KindMCPServer, toolhive.KindRemoteProxy, toolhive.KindServerEntry} {
		for _, obj := range ns.All(kind) {
			w, _ := obj.(toolhive.Workload)
			own := w.Body().Spec.GroupRef.Name
			if own == group || own == "" || exists(own) {
				continue
			}
			// Groups such as team-a and team-b are a slip apart too, so another vMCP's group is no typo.
			if near, _ := text.Nearest(own, slices.Values([]string{group})); near != "" && !g.someServerUses(own) {
				strays = append(strays, w)
			}
		}
	}
	return strays
}

func (g *Group) someServerUses(group string) bool {
	return slices.ContainsFunc(g.vmcp.Config.Namespace.All(toolhive.KindVMCP), func(obj toolhive.Object) bool {
		v, ok := obj.(*toolhive.VirtualMCPServer)
		return ok && v.Group() == group
	})
}
