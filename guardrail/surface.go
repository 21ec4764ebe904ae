// What guardrails are shown of a vMCP.

package guardrail

import (
	"hash/maphash"
	"iter"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Result is what one guardrail makes of one vMCP that it applies to.
type Result struct {
	*Guardrail
	// Offenders are the tools for which its tool expression is false.
	Offenders []surface.Served
	// ServerFails is set if its server expression is false.
	ServerFails bool
	// Err is set if an expression could not be evaluated. What is set beside it still holds.
	Err error
}

// Judge returns a result for each guardrail that applies to a vMCP, or that may.
func (s *Set) Judge(vmcp *surface.Surface) []Result {
	if s == nil {
		return nil
	}
	groups := newToolGroups(vmcp)
	var results []Result
	for _, outcome := range s.Evaluate(groups.input()) {
		result := Result{Guardrail: outcome.Guardrail, ServerFails: outcome.ServerFails, Err: outcome.Err}
		for _, at := range outcome.Offenders {
			result.Offenders = append(result.Offenders, groups.entries(at.Group)[at.Tool])
		}
		results = append(results, result)
	}
	return results
}

// toolGroups divides the tools that clients can call for guardrails. It has a group for each backend's
// shown tools, and then one for the composites of each object. The built-in tools are left out, since they reach only these.
type toolGroups struct {
	*surface.Surface
	// ofObjects holds the composites of each object.
	ofObjects [][]*surface.Composite
	collected map[int][]surface.Served
	reader    catalog.DefinitionReader
}

func newToolGroups(s *surface.Surface) *toolGroups {
	g := &toolGroups{Surface: s, collected: map[int][]surface.Served{}}
	start := 0
	for i, c := range g.Composites {
		if i+1 == len(g.Composites) || g.Composites[i+1].Place.Object != c.Place.Object {
			g.ofObjects = append(g.ofObjects, g.Composites[start:i+1])
			start = i + 1
		}
	}
	return g
}

func (g *toolGroups) entries(group int) []surface.Served {
	if g.collected[group] == nil {
		g.collected[group] = slices.Collect(g.eachEntry(group))
	}
	return g.collected[group]
}

func (g *toolGroups) input() *Input {
	v := g.Config.VMCP
	in := &Input{
		Server: Server{
			Namespace: g.Config.Namespace.Name, Name: v.Name, Labels: v.Labels,
			Anonymous: !needsToken(v), Authorized: hasPolicies(v),
			Backends: make([]string, len(g.Backends)),
		},
		Groups: make([]Group, 0, len(g.Backends)+len(g.ofObjects)),
		Tools:  g.tools, Describe: g.describe,
	}
	for i, b := range g.Backends {
		in.Server.Backends[i] = b.Name
		group := Group{Sum: b.Sum}
		if b.UnfilteredSum != b.Sum {
			group.Within = b.UnfilteredSum
		}
		in.Groups = append(in.Groups, group)
	}
	for _, composites := range g.ofObjects {
		in.Groups = append(in.Groups, Group{Sum: sumOfComposites(composites)})
	}
	return in
}

func (g *toolGroups) eachEntry(group int) iter.Seq[surface.Served] {
	return func(yield func(surface.Served) bool) {
		if group < len(g.Backends) {
			for t := range g.Backends[group].All {
				if t.Shown() && !yield(surface.Served{Name: t.Name, Hints: t.Hints, Tool: t}) {
					return
				}
			}
			return
		}
		for _, c := range g.ofObjects[group-len(g.Backends)] {
			if mayBeServed(c) && !yield(surface.Served{Name: c.Name, Hints: c.Hints, Composite: c}) {
				return
			}
		}
	}
}

// mayBeServed also holds for a composite that waits for a tool list. It is judged by the steps that are known.
func mayBeServed(c *surface.Composite) bool {
	return c.Dropped == surface.Kept || c.AwaitedBackend() != nil
}

func (g *toolGroups) tools(group int) iter.Seq[Tool] {
	return func(yield func(Tool) bool) {
		var backends []string
		if group < len(g.Backends) {
			backends = []string{g.Backends[group].Name}
		}
		for entry := range g.eachEntry(group) {
			var tool Tool
			if entry.Composite != nil {
				tool = guardedComposite(entry.Composite)
			} else {
				tool = guardedTool(entry.Tool, backends)
			}
			if !yield(tool) {
				return
			}
		}
	}
}

func (g *toolGroups) describe(at ToolRef) string {
	tool := tooldiff.NewTool(g.Surface, g.entries(at.Group)[at.Tool])
	return tool.Description(&g.reader)
}

// guardedTool fills in MCP's defaults. An override counts where the backend declares
// nothing, and never makes the tool safer than the backend says that it is.
func guardedTool(t *surface.Tool, backends []string) Tool {
	safe := func(aspect catalog.Aspect) bool { return t.Claims(aspect) && t.Listed.Get(aspect) != aspect.Cautious() }
	saidDestructive := t.Destructive == catalog.True || t.Listed.Destructive == catalog.True
	readOnly := safe(catalog.ReadOnly) && (t.Listed.Claims(catalog.ReadOnly) || t.Listed.Destructive != catalog.True)
	return Tool{
		Name: t.Name, Backend: t.Backend.Name, OwnName: t.Listed.Name, Backends: backends,
		ReadOnly: readOnly,
		// MCP's default for destructiveHint is only for a tool that is not read-only.
		Destructive: saidDestructive || !readOnly && !safe(catalog.Destructive),
		OpenWorld:   !safe(catalog.OpenWorld),
		Idempotent:  safe(catalog.Idempotent),
	}
}

// guardedComposite is as unsafe as the composite declares, and as any tool that it runs.
func guardedComposite(c *surface.Composite) Tool {
	declared := c.Annotations.Hints
	tool := Tool{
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
func sumOfComposites(composites []*surface.Composite) uint64 {
	var h maphash.Hash
	h.SetSeed(compositesSeed)
	for _, c := range composites {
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
