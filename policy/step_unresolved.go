// step-unresolved guards against a step that names no tool. The runtime drops
// its composite in silence.

package policy

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// unresolvedKey is shared with unverified: with or without an excuse, the composite is dropped.
func unresolvedKey(composite *surface.Composite, call *surface.Call) string {
	return key(sharedKey, "unresolved", composite.Identity, call.Tool)
}

func stepUnresolved(c *check) {
	type explanation struct{ evidence, remedy string }
	explained := map[string]explanation{}
	for _, composite := range c.Composites {
		for i := range composite.Calls {
			call := &composite.Calls[i]
			if call.Target != nil || !isToolReference(call.Tool) || c.excuse(call).holds() {
				continue
			}
			e, known := explained[call.Tool]
			if !known {
				e.evidence, e.remedy = explainUnresolved(c, call.Tool)
				if workload := c.excuse(call).slip; workload != "" {
					e.remedy += fmt.Sprintf(" If a workload %s is on its way, give it an entry in aggregation.tools.", text.Quote(workload))
				}
				explained[call.Tool] = e
			}
			var doubt *surface.Backend
			if len(call.Suppliers) > 0 {
				doubt = call.Suppliers[0]
			}
			c.reportFrom(doubt, Finding{
				Place: call.Place.Child("tool"), Key: unresolvedKey(composite, call), Remedy: e.remedy,
				Message: fmt.Sprintf("step %s calls %s, but %s. The vMCP would drop %s.",
					text.Quote(call.ID), text.Quote(call.Tool), e.evidence, text.Quote(composite.Name)),
			})
		}
	}
}

func explainUnresolved(c *check, name string) (evidence, remedy string) {
	if l := c.leftOut(name); l != nil {
		return fmt.Sprintf("the operator leaves %s out of the vMCP, because its own MCPExternalAuthConfig has type %s", l.Ref, l.AuthType),
			"Give that workload an MCPExternalAuthConfig that a vMCP can use, such as headerInjection."
	}
	if was := c.formerly(name); was != nil {
		m := c.Backend(was.Backend.Name)
		if m == nil {
			return fmt.Sprintf("this change takes its backend %s out of the vMCP", text.Quote(was.Backend.Name)),
				"Keep the backend in the group, or change the composite."
		}
		if t := m.Own(was.Listed.Name); t != nil && !t.Lost() {
			return fmt.Sprintf("this change renames %s", t), "Write " + text.Quote(t.Name) + "."
		}
	}
	if m, rest := c.speltForMember(name); m != nil {
		return explainInMember(c, m, rest)
	}
	owners := c.ownersOf(name)
	if len(owners) == 0 { // the prefix may be in a form that this strategy does not use
		for _, m := range c.Backends {
			if n := len(m.Name); len(name) > n && text.Near(name[:n], m.Name, 0) {
				owners = append(owners, ownedBy(c, m, name[n+1:])...)
			}
		}
	}
	if t := c.nearMember(c.speltForStranger(name)); len(owners) == 0 && t != nil {
		owners = append(owners, t)
	}
	if owners = slices.DeleteFunc(slices.Clone(owners), (*surface.Tool).Lost); len(owners) == 1 {
		return whatBecameOf(owners[0])
	}
	const unlisted = "no backend lists a tool of that name"
	if len(owners) > 1 {
		names := make([]string, len(owners))
		for i, t := range owners {
			names[i] = t.Name
		}
		return unlisted, "Write one of " + text.QuoteAll(names) + "."
	}
	return unlisted, c.suggestTool(name, `Correct the name; "vmcp-guard tools --all" lists them.`)
}

// suggestTool offers the tool whose name, with or without its prefix, is nearest.
func (c *check) suggestTool(name, otherwise string) string {
	near := c.nearest(name, finalNames(c.Tools))
	if near == "" {
		if owners := c.ownersOf(c.nearest(name, maps.Keys(c.bareNames()))); len(owners) > 0 && !owners[0].Lost() {
			near = owners[0].Name
		}
	}
	return didYouMean(near, otherwise)
}

// explainInMember explains a step that singles out m, and then rest.
func explainInMember(c *check, m *surface.Backend, rest string) (evidence, remedy string) {
	if owned := ownedBy(c, m, rest); len(owned) > 0 {
		return whatBecameOf(owned[0])
	}
	evidence = fmt.Sprintf("backend %s lists no tool %s", text.Quote(m.Name), text.Quote(rest))
	if through := m.Catalog.Through; m.ToolConfig != nil {
		if renamed := m.Own(through.Name(rest)); renamed != nil {
			return fmt.Sprintf("the backend's MCPToolConfig %s renames that tool to %s", text.Quote(m.ToolConfig.Name), text.Quote(renamed.Listed.Name)),
				"Write " + text.Quote(renamed.Name) + "."
		}
		if len(through.Allow) > 0 && !slices.Contains(through.Allow, rest) {
			evidence += fmt.Sprintf(" (its MCPToolConfig %s does not let that name through)", text.Quote(m.ToolConfig.Name))
		}
	}
	if near := m.Own(c.nearest(rest, m.Catalog.Names)); near != nil && !near.Lost() {
		return evidence, didYouMean(near.Name, "")
	}
	names := slices.Collect(finalNames(m.All))
	if len(names) == 0 {
		return evidence, "Remove the step, or call another backend."
	}
	return evidence, fmt.Sprintf("Steps can call its tools as %s.", text.QuoteAll(names))
}

func ownedBy(c *check, m *surface.Backend, name string) []*surface.Tool {
	return slices.DeleteFunc(slices.Clone(c.ownersOf(name)), func(t *surface.Tool) bool { return t.Backend != m })
}

// whatBecameOf explains a step that plainly means t.
func whatBecameOf(t *surface.Tool) (evidence, remedy string) {
	if t.ShadowedBy != nil {
		return fmt.Sprintf("%s is %s, and a shadowed tool cannot be called", t, t.Absence()),
			"Give it a name of its own with an override, or change priorityOrder."
	}
	evidence = fmt.Sprintf("the tool %s of backend %s is named %s in this vMCP", text.Quote(t.Listed.Name), text.Quote(t.Backend.Name), text.Quote(t.Name))
	if t.Renamed != t.Listed.Name {
		evidence = fmt.Sprintf("an override renames the tool %s of backend %s", text.Quote(t.Listed.Name), text.Quote(t.Backend.Name))
	}
	return evidence, "Write " + text.Quote(t.Name) + "."
}

// finalNames yields the names by which steps can call tools.
func finalNames(tools iter.Seq[*surface.Tool]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for t := range tools {
			if !t.Lost() && !yield(t.Name) {
				return
			}
		}
	}
}
