package facts

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Unresolved tells what a step may mean by a name that resolves to no tool.
type Unresolved struct {
	// Awaited returns what could yet supply the name.
	Awaited func(name string) Awaited
	// BareNames returns the tools by each name that they have before any prefix.
	BareNames func() map[string][]*surface.Tool

	vmcp, before *surface.Surface
	group        *Group
}

func newUnresolved(s, before *surface.Surface, group *Group) *Unresolved {
	u := &Unresolved{vmcp: s, before: before, group: group}
	u.Awaited = memo.Func(u.findAwaited)
	u.BareNames = sync.OnceValue(u.indexBareNames)
	return u
}

func (u *Unresolved) indexBareNames() map[string][]*surface.Tool {
	tools := map[string][]*surface.Tool{}
	for t := range u.vmcp.Tools {
		tools[t.Renamed] = append(tools[t.Renamed], t)
		if t.Renamed != t.Listed.Name {
			tools[t.Listed.Name] = append(tools[t.Listed.Name], t)
		}
	}
	return tools
}

// Awaited is what could yet supply a tool that a step names and no backend lists.
// At most one field is set.
type Awaited struct {
	// Backend is one that may have tools which we have not seen.
	Backend *surface.Backend
	// EmptyGroup is set if the group has no members yet.
	EmptyGroup bool
	// Workload is not in the group, and could supply the tool if it joined.
	Workload string
	// UnlikelyWorkload is one that the name is spelt for, though a typo is likelier.
	UnlikelyWorkload string
}

// Likely reports whether the tool may really be on its way.
func (a Awaited) Likely() bool { return a.Backend != nil || a.EmptyGroup || a.Workload != "" }

func (u *Unresolved) findAwaited(name string) Awaited {
	for _, b := range u.Suppliers(name) {
		// An old or declared list that lacks the tool is evidence against it.
		if !b.Catalog.Known() || b.Reliable || b.AwaitsToolConfig() {
			return Awaited{Backend: b}
		}
	}
	if u.vmcp.Config.VMCP.Standalone || u.FormerTarget(name) != nil || u.SpeltForLeftOut(name) != nil {
		return Awaited{}
	}
	if u.group.IsEmpty() {
		return Awaited{EmptyGroup: true}
	}
	backend, _ := u.SpeltForBackend(name)
	for _, entry := range u.vmcp.Config.Entries {
		_, spelt := u.vmcp.SpeltFor(entry.Workload, name)
		if u.group.Lacks(entry.Workload) && (spelt || backend == nil && u.vmcp.CouldSupply(entry.Workload, name)) {
			return Awaited{Workload: entry.Workload}
		}
	}
	if backend != nil {
		return Awaited{}
	}
	for _, workload := range u.vmcp.Config.PriorityOrder {
		if u.group.Lacks(workload) && u.vmcp.CouldSupply(workload, name) {
			return Awaited{Workload: workload}
		}
	}
	workload, rest := u.SpeltForAbsentWorkload(name)
	if len(u.BareNames()[name]) > 0 || u.ToolOfSimilarBackend(workload, rest) != nil {
		return Awaited{UnlikelyWorkload: workload}
	}
	return Awaited{Workload: workload}
}

// Suppliers returns the backends that could make name resolve with a tool that
// we have not seen. A backend's own name, with no tool after it, calls none of its tools.
func (u *Unresolved) Suppliers(name string) []*surface.Backend {
	return slices.DeleteFunc(u.vmcp.Suppliers(name), func(b *surface.Backend) bool {
		return b.Name == name && u.vmcp.Config.Strategy == toolhive.Prefix && !strings.HasPrefix(name, u.vmcp.PrefixOf(b.Name))
	})
}

// FormerTarget returns the tool that name resolved to before the change under review, or nil.
func (u *Unresolved) FormerTarget(name string) *surface.Tool {
	if u.before == nil {
		return nil
	}
	t, _ := u.before.Resolve(name)
	return t
}

// SpeltForLeftOut returns the workload that name is spelt for, if the operator leaves it out.
func (u *Unresolved) SpeltForLeftOut(name string) *resolve.LeftOut {
	for i, l := range u.vmcp.Config.LeftOut {
		if _, spelt := u.vmcp.SpeltFor(l.Ref.Name, name); spelt {
			return &u.vmcp.Config.LeftOut[i]
		}
	}
	return nil
}

// SpeltForBackend returns the backend that name singles out, and the rest of the
// name. If several fit, it takes the one with the longest name.
func (u *Unresolved) SpeltForBackend(name string) (backend *surface.Backend, rest string) {
	for _, b := range u.vmcp.Backends {
		if !strings.Contains(name, b.Name) {
			continue
		}
		after, spelt := u.vmcp.SpeltFor(b.Name, name)
		if spelt && (backend == nil || len(after) < len(rest)) {
			backend, rest = b, after
		}
	}
	return backend, rest
}

// SpeltForAbsentWorkload returns a possible workload that name singles out, and the rest of the name.
func (u *Unresolved) SpeltForAbsentWorkload(name string) (workload, rest string) {
	start := 0
	if u.vmcp.Config.Strategy == toolhive.Prefix {
		start = max(strings.Index(u.vmcp.Config.PrefixFormat, surface.WorkloadPlaceholder), 0)
	}
	for end := 1; end < min(len(name), start+validation.DNS1123SubdomainMaxLength); end++ {
		for _, candidate := range []string{name[min(start, end):end], name[:end]} {
			rest, spelt := u.vmcp.SpeltFor(candidate, name)
			if !spelt && u.vmcp.Config.Strategy == toolhive.Priority && name[end] == '_' {
				// An unranked newcomer gets a prefix only where an unranked backend has the same tool.
				rest = name[end+1:]
				spelt = slices.ContainsFunc(u.BareNames()[rest], func(t *surface.Tool) bool { return t.Backend.Rank == surface.Unranked })
			}
			if spelt && u.group.Lacks(candidate) && len(validation.IsDNS1123Subdomain(candidate)) == 0 {
				return candidate, rest
			}
		}
	}
	return "", ""
}

// ToolOfSimilarBackend returns the tool of that name in a backend whose name is a typo away from workload.
func (u *Unresolved) ToolOfSimilarBackend(workload, tool string) *surface.Tool {
	for _, t := range u.BareNames()[tool] {
		// Two typos in a short name would take "gitlab" for "github".
		if text.Near(workload, t.Backend.Name, 1+len(workload)/8) {
			return t
		}
	}
	return nil
}

// SuggestTool offers the tool whose name, with or without its prefix, is nearest.
func (u *Unresolved) SuggestTool(r *finding.Report, name string) finding.Suggestion {
	near := r.Suggest(name, surface.FinalNames(u.vmcp.Tools))
	if t := u.vmcp.Named(near.Name); near.Name != "" && t != nil {
		return near.ForTool(t)
	}
	bare := r.Suggest(name, maps.Keys(u.BareNames()))
	tools := u.BareNames()[bare.Name]
	if len(tools) == 0 || tools[0].Lost() {
		return finding.Suggestion{}
	}
	return finding.Suggestion{Name: tools[0].Name, Certain: bare.ForTool(tools[0]).Certain && len(tools) == 1}
}
