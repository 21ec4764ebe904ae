package policy

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// awaited is what could yet supply a tool that a step names and no backend lists.
// At most one field is set.
type awaited struct {
	// backend is one that may have tools which we have not seen.
	backend *surface.Backend
	// emptyGroup is set if the group has no members yet.
	emptyGroup bool
	// workload is not in the group, and could supply the tool if it joined.
	workload string
	// unlikelyWorkload is one that the name is spelt for, though a typo is likelier.
	unlikelyWorkload string
}

// likely reports whether the tool may really be on its way.
func (a awaited) likely() bool { return a.backend != nil || a.emptyGroup || a.workload != "" }

func (facts *Facts) findAwaited(name string) awaited {
	for _, b := range facts.possibleSuppliers(name) {
		// An old or declared list that lacks the tool is evidence against it.
		if !b.Catalog.Known() || b.Reliable || b.AwaitsToolConfig() {
			return awaited{backend: b}
		}
	}
	if facts.Config.VMCP.Standalone || facts.formerTarget(name) != nil || facts.speltForLeftOut(name) != nil {
		return awaited{}
	}
	if facts.groupIsEmpty() {
		return awaited{emptyGroup: true}
	}
	backend, _ := facts.speltForBackend(name)
	for _, entry := range facts.Config.Entries {
		_, spelt := facts.SpeltFor(entry.Workload, name)
		if facts.absent(entry.Workload) && (spelt || backend == nil && facts.CouldSupply(entry.Workload, name)) {
			return awaited{workload: entry.Workload}
		}
	}
	if backend != nil {
		return awaited{}
	}
	for _, workload := range facts.Config.PriorityOrder {
		if facts.absent(workload) && facts.CouldSupply(workload, name) {
			return awaited{workload: workload}
		}
	}
	workload, rest := facts.speltForAbsentWorkload(name)
	if len(facts.bareNames()[name]) > 0 || facts.toolOfSimilarBackend(workload, rest) != nil {
		return awaited{unlikelyWorkload: workload}
	}
	return awaited{workload: workload}
}

// possibleSuppliers returns the backends that could make name resolve with a tool that
// we have not seen. A backend's own name, with no tool after it, calls none of its tools.
func (facts *Facts) possibleSuppliers(name string) []*surface.Backend {
	return slices.DeleteFunc(facts.Suppliers(name), func(b *surface.Backend) bool {
		return b.Name == name && facts.Config.Strategy == toolhive.Prefix && !strings.HasPrefix(name, facts.PrefixOf(b.Name))
	})
}

func (facts *Facts) groupIsEmpty() bool {
	return len(facts.Backends) == 0 && len(facts.Config.LeftOut) == 0
}

// absent reports whether the group has no workload of that name.
func (facts *Facts) absent(workload string) bool {
	isLeftOut := slices.ContainsFunc(facts.Config.LeftOut, func(l resolve.LeftOut) bool { return l.Ref.Name == workload })
	return facts.Backend(workload) == nil && !isLeftOut
}

// formerTarget returns the tool that name resolved to before the change under review, or nil.
func (facts *Facts) formerTarget(name string) *surface.Tool {
	if facts.before == nil {
		return nil
	}
	t, _ := facts.before.Resolve(name)
	return t
}

// speltForLeftOut returns the workload that name is spelt for, if the operator leaves it out.
func (facts *Facts) speltForLeftOut(name string) *resolve.LeftOut {
	for i, l := range facts.Config.LeftOut {
		if _, spelt := facts.SpeltFor(l.Ref.Name, name); spelt {
			return &facts.Config.LeftOut[i]
		}
	}
	return nil
}

// speltForBackend returns the backend that name singles out, and the rest of the
// name. If several fit, it takes the one with the longest name.
func (facts *Facts) speltForBackend(name string) (backend *surface.Backend, rest string) {
	for _, b := range facts.Backends {
		if !strings.Contains(name, b.Name) {
			continue
		}
		after, spelt := facts.SpeltFor(b.Name, name)
		if spelt && (backend == nil || len(after) < len(rest)) {
			backend, rest = b, after
		}
	}
	return backend, rest
}

// speltForAbsentWorkload returns a possible workload that name singles out, and the rest of the name.
func (facts *Facts) speltForAbsentWorkload(name string) (workload, rest string) {
	start := 0
	if facts.Config.Strategy == toolhive.Prefix {
		start = max(strings.Index(facts.Config.PrefixFormat, surface.WorkloadPlaceholder), 0)
	}
	for end := 1; end < min(len(name), start+validation.DNS1123SubdomainMaxLength); end++ {
		for _, candidate := range []string{name[min(start, end):end], name[:end]} {
			rest, spelt := facts.SpeltFor(candidate, name)
			if !spelt && facts.Config.Strategy == toolhive.Priority && name[end] == '_' {
				// An unranked newcomer gets a prefix only where an unranked backend has the same tool.
				rest = name[end+1:]
				spelt = slices.ContainsFunc(facts.bareNames()[rest], func(t *surface.Tool) bool { return t.Backend.Rank == surface.Unranked })
			}
			if spelt && facts.absent(candidate) && len(validation.IsDNS1123Subdomain(candidate)) == 0 {
				return candidate, rest
			}
		}
	}
	return "", ""
}

// toolOfSimilarBackend returns the tool of that name in a backend whose name is a typo away from workload.
func (facts *Facts) toolOfSimilarBackend(workload, tool string) *surface.Tool {
	for _, t := range facts.bareNames()[tool] {
		// Two typos in a short name would take "gitlab" for "github".
		if text.Near(workload, t.Backend.Name, 1+len(workload)/8) {
			return t
		}
	}
	return nil
}
