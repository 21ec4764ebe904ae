// What guardrails are shown of a vMCP.

package policy

import (
	"hash/maphash"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/served"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// guardrailInput has a group for each backend's shown tools, and one for the
// composites. Entries has the same tools in the same places. The built-in tools
// are left out, since they reach only these.
func guardrailInput(facts *Facts) (in *guardrail.Input, entries [][]surface.Served) {
	v := facts.Config.VMCP
	in = &guardrail.Input{Server: guardrail.Server{
		Namespace: facts.Config.Namespace.Name, Name: v.Name, Labels: v.Labels,
		Anonymous: served.IncomingAuthOf(v).Type != "oidc", Authorized: hasPolicies(v),
	}}
	addGroup := func(group []surface.Served, tools []guardrail.Tool, listed *catalog.Catalog) {
		var reader catalog.DefinitionReader
		entries = append(entries, group)
		in.Groups = append(in.Groups, guardrail.Group{
			Tools: tools,
			Describe: func(position int) string {
				tool := served.NewTool(facts.Surface, group[position])
				return tool.Definition(&reader).Description
			},
			DescriptionsSum: func() uint64 { return descriptionsSum(facts, group, listed) },
		})
	}
	for _, b := range facts.Backends {
		in.Server.Backends = append(in.Server.Backends, b.Name)
		group := make([]surface.Served, 0, len(b.Tools))
		tools := make([]guardrail.Tool, 0, len(b.Tools))
		backends := []string{b.Name}
		for t := range b.All {
			if t.Shown() {
				group = append(group, surface.Served{Name: t.Name, Hints: t.Hints, Tool: t})
				tools = append(tools, guardedTool(t, backends))
			}
		}
		addGroup(group, tools, &b.Catalog)
	}
	var group []surface.Served
	var tools []guardrail.Tool
	for _, c := range facts.Composites {
		if c.Dropped == surface.Kept {
			group = append(group, surface.Served{Name: c.Name, Hints: c.Hints, Composite: c})
			tools = append(tools, guardedComposite(c))
		}
	}
	addGroup(group, tools, &catalog.Catalog{})
	return in, entries
}

// guardedTool fills in MCP's defaults. An override counts where the backend declares
// nothing, and never makes the tool safer than the backend says that it is.
func guardedTool(t *surface.Tool, backends []string) guardrail.Tool {
	safe := func(aspect catalog.Aspect) bool { return t.Claims(aspect) && t.Listed.Get(aspect) != aspect.Cautious() }
	saidDestructive := t.Destructive == catalog.True || t.Listed.Destructive == catalog.True
	readOnly := safe(catalog.ReadOnly) && (t.Listed.Claims(catalog.ReadOnly) || t.Listed.Destructive != catalog.True)
	return guardrail.Tool{
		Name: t.Name, Backend: t.Backend.Name, OwnName: t.Listed.Name, Backends: backends,
		ReadOnly: readOnly,
		// MCP's default for destructiveHint is only for a tool that is not read-only.
		Destructive: saidDestructive || !readOnly && !safe(catalog.Destructive),
		OpenWorld:   !safe(catalog.OpenWorld),
		Idempotent:  safe(catalog.Idempotent),
	}
}

// guardedComposite is as unsafe as the composite declares, and as any tool that it runs.
func guardedComposite(c *surface.Composite) guardrail.Tool {
	declared := c.Annotations.Hints
	tool := guardrail.Tool{
		Name: c.Name, Composite: true,
		ReadOnly:    declared.ReadOnly != catalog.False,
		Destructive: declared.Destructive == catalog.True,
		OpenWorld:   declared.OpenWorld == catalog.True,
		Idempotent:  declared.Idempotent == catalog.True,
	}
	for i := range c.Calls {
		for _, target := range c.Calls[i].Targets() {
			step := guardedTool(target, nil)
			tool.ReadOnly = tool.ReadOnly && step.ReadOnly
			tool.Destructive = tool.Destructive || step.Destructive
			tool.OpenWorld = tool.OpenWorld || step.OpenWorld
			tool.Idempotent = tool.Idempotent && (step.Idempotent || step.ReadOnly)
			if !slices.Contains(tool.Backends, step.Backend) {
				tool.Backends = append(tool.Backends, step.Backend)
			}
		}
	}
	return tool
}

// descriptionsSum covers all that the group's descriptions come from, without unpacking them.
func descriptionsSum(facts *Facts, group []surface.Served, listed *catalog.Catalog) uint64 {
	var h maphash.Hash
	h.SetSeed(textSeed)
	maphash.WriteComparable(&h, textOf(listed).descriptionsSum)
	for _, entry := range group {
		if entry.Composite != nil {
			maphash.WriteComparable(&h, entry.Composite.Description)
			continue
		}
		maphash.WriteComparable(&h, entry.Tool.Listed.Name)
		if b := entry.Tool.Backend; b.Entry != nil || b.ToolConfig != nil {
			maphash.WriteComparable(&h, served.NewTool(facts.Surface, entry).Override.Description)
		}
	}
	return h.Sum64()
}

func hasPolicies(v *toolhive.VirtualMCPServer) bool {
	if v.Standalone {
		return v.Spec.Config.IncomingAuth.Authz.Type == "cedar"
	}
	return v.Spec.IncomingAuth.AuthzConfig != nil || v.Spec.IncomingAuth.AuthzConfigRef != nil
}
