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

// guardrailInput has a group for each backend's shown tools, and a last one for the
// composites. The built-in tools are left out, since they reach only these.
func guardrailInput(facts *Facts) *guardrail.Input {
	v := facts.Config.VMCP
	in := &guardrail.Input{Server: guardrail.Server{
		Namespace: facts.Config.Namespace.Name, Name: v.Name, Labels: v.Labels,
		Anonymous: !needsToken(v), Authorized: hasPolicies(v),
	}}
	for _, b := range facts.Backends {
		in.Server.Backends = append(in.Server.Backends, b.Name)
		in.Groups = append(in.Groups, guardedGroup(facts, len(in.Groups), b.Sum))
	}
	in.Groups = append(in.Groups, guardedGroup(facts, len(in.Groups), sumOfComposites(facts)))
	return in
}

// servedInGroup returns the tools of one group of guardrailInput.
func servedInGroup(facts *Facts, group int) []surface.Served {
	var entries []surface.Served
	if group < len(facts.Backends) {
		for t := range facts.Backends[group].All {
			if t.Shown() {
				entries = append(entries, surface.Served{Name: t.Name, Hints: t.Hints, Tool: t})
			}
		}
		return entries
	}
	for _, c := range facts.Composites {
		if mayBeServed(c) {
			entries = append(entries, surface.Served{Name: c.Name, Hints: c.Hints, Composite: c})
		}
	}
	return entries
}

// mayBeServed also holds for a composite that waits for a tool list. It is judged by the steps that are known.
func mayBeServed(c *surface.Composite) bool {
	return c.Dropped == surface.Kept || c.AwaitedBackend() != nil
}

func guardedGroup(facts *Facts, group int, sum uint64) guardrail.Group {
	entries := once(func() []surface.Served { return servedInGroup(facts, group) })
	var reader catalog.DefinitionReader
	return guardrail.Group{
		Sum: sum,
		Tools: func() []guardrail.Tool {
			tools := make([]guardrail.Tool, len(entries()))
			for i, entry := range entries() {
				if entry.Composite != nil {
					tools[i] = guardedComposite(entry.Composite)
				} else {
					tools[i] = guardedTool(entry.Tool, []string{entry.Tool.Backend.Name})
				}
			}
			return tools
		},
		Describe: func(position int) string {
			tool := served.NewTool(facts.Surface, entries()[position])
			return tool.Description(&reader)
		},
	}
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

var compositesSeed = maphash.MakeSeed()

// sumOfComposites covers all that guardedComposite reads, and the descriptions.
func sumOfComposites(facts *Facts) uint64 {
	var h maphash.Hash
	h.SetSeed(compositesSeed)
	for _, c := range facts.Composites {
		if !mayBeServed(c) {
			continue
		}
		maphash.WriteComparable(&h, [2]string{c.Name, c.Description})
		maphash.WriteComparable(&h, c.Annotations.Hints)
		for i := range c.Calls {
			for _, t := range c.Calls[i].Targets() {
				maphash.WriteComparable(&h, t.Backend.Name)
				maphash.WriteComparable(&h, [2]catalog.Hints{t.Hints, t.Listed.Hints})
			}
		}
	}
	return h.Sum64()
}

func needsToken(v *toolhive.VirtualMCPServer) bool {
	if v.Standalone {
		return v.Spec.Config.IncomingAuth.Type == toolhive.AuthOIDC
	}
	return v.Spec.IncomingAuth.Type == toolhive.AuthOIDC
}

func hasPolicies(v *toolhive.VirtualMCPServer) bool {
	if v.Standalone {
		return v.Spec.Config.IncomingAuth.Authz.Type == "cedar"
	}
	return v.Spec.IncomingAuth.Authorizes()
}
