// A step that resolves to nothing is excused, and so only unverified, if
// something that could supply it may be on its way.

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

// An excuse is what an unresolved step may be waiting for.
type excuse struct {
	// member is one whose tools we have not seen.
	member *surface.Backend
	// emptyGroup is set if the group has no members yet.
	emptyGroup bool
	// workload is not in the group, and could supply the step.
	workload string
	// slip is a workload that the step is spelt for, though it is more likely a mistake.
	slip string
}

func (e excuse) holds() bool { return e.member != nil || e.emptyGroup || e.workload != "" }

func (c *check) excuse(call *surface.Call) excuse {
	e, known := c.excuses[call.Tool]
	if !known {
		e = c.findExcuse(call)
		c.excuses[call.Tool] = e
	}
	return e
}

func (c *check) findExcuse(call *surface.Call) excuse {
	if i := slices.IndexFunc(call.Suppliers, func(m *surface.Backend) bool { return !m.Catalog.Known() || m.Sure || m.Incomplete() }); i >= 0 {
		return excuse{member: call.Suppliers[i]}
	}
	name := call.Tool
	if c.Config.VMCP.Standalone || c.formerly(name) != nil || c.leftOut(name) != nil {
		return excuse{}
	}
	if len(c.Backends)+len(c.Config.LeftOut) == 0 {
		return excuse{emptyGroup: true}
	}
	member, _ := c.speltForMember(name)
	for _, entry := range c.Config.Entries {
		if _, spelt := c.SpeltFor(entry.Workload, name); c.absent(entry.Workload) && (spelt || member == nil && c.CouldSupply(entry.Workload, name)) {
			return excuse{workload: entry.Workload}
		}
	}
	if member != nil {
		return excuse{}
	}
	for _, workload := range c.Config.PriorityOrder {
		if c.absent(workload) && c.CouldSupply(workload, name) {
			return excuse{workload: workload}
		}
	}
	workload, rest := c.speltForStranger(name)
	if workload != "" && (len(c.ownersOf(name)) > 0 || c.nearMember(workload, rest) != nil) {
		return excuse{slip: workload}
	}
	return excuse{workload: workload}
}

// absent reports whether the group has no workload of that name.
func (c *check) absent(workload string) bool {
	return c.Backend(workload) == nil && !slices.ContainsFunc(c.Config.LeftOut, func(l resolve.LeftOut) bool { return l.Ref.Name == workload })
}

// formerly returns the tool that name resolved to before the change under review, or nil.
func (c *check) formerly(name string) (t *surface.Tool) {
	if c.before != nil {
		t, _ = c.before.Resolve(name)
	}
	return t
}

// leftOut returns the workload that name is spelt for, if the operator leaves it out.
func (c *check) leftOut(name string) *resolve.LeftOut {
	for i, l := range c.Config.LeftOut {
		if _, spelt := c.SpeltFor(l.Ref.Name, name); spelt {
			return &c.Config.LeftOut[i]
		}
	}
	return nil
}

// speltForMember returns the member that name singles out, the longest name first.
func (c *check) speltForMember(name string) (member *surface.Backend, rest string) {
	for _, m := range c.Backends {
		if !strings.Contains(name, m.Name) {
			continue
		}
		if r, ok := c.SpeltFor(m.Name, name); ok && (member == nil || len(r) < len(rest)) {
			member, rest = m, r
		}
	}
	return member, rest
}

// speltForStranger returns a possible workload that name singles out.
func (c *check) speltForStranger(name string) (workload, rest string) {
	start := 0
	if c.Config.Strategy == toolhive.Prefix {
		start = max(strings.Index(c.Config.PrefixFormat, surface.WorkloadPlaceholder), 0)
	}
	for end := 1; end < min(len(name), start+validation.DNS1123SubdomainMaxLength); end++ {
		for _, candidate := range []string{name[min(start, end):end], name[:end]} {
			rest, ok := c.SpeltFor(candidate, name)
			if !ok && c.Config.Strategy == toolhive.Priority && name[end] == '_' {
				// An unranked newcomer gets a prefix only where an unranked member has the same tool.
				rest = name[end+1:]
				ok = slices.ContainsFunc(c.ownersOf(rest), func(t *surface.Tool) bool { return t.Backend.Rank == surface.Unranked })
			}
			if ok && c.absent(candidate) && len(validation.IsDNS1123Subdomain(candidate)) == 0 {
				return candidate, rest
			}
		}
	}
	return "", ""
}

// ownersOf returns the tools that have a name before any prefix.
func (c *check) ownersOf(name string) []*surface.Tool { return c.bareNames()[name] }

func (c *check) bareNames() map[string][]*surface.Tool {
	if c.owners == nil {
		c.owners = map[string][]*surface.Tool{}
		for t := range c.Tools {
			c.owners[t.Renamed] = append(c.owners[t.Renamed], t)
			if t.Renamed != t.Listed.Name {
				c.owners[t.Listed.Name] = append(c.owners[t.Listed.Name], t)
			}
		}
	}
	return c.owners
}

// nearMember returns the tool named rest of a member whose name is a slip away from workload.
func (c *check) nearMember(workload, rest string) *surface.Tool {
	for _, t := range c.ownersOf(rest) {
		// Two slips would take "gitlab" for "github".
		if text.Near(workload, t.Backend.Name, 1+len(workload)/8) {
			return t
		}
	}
	return nil
}
