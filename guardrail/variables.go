// What expressions are shown of a vMCP.

package guardrail

import (
	"cmp"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Server is the variable "server".
type Server struct {
	Namespace string            `cel:"namespace"`
	Name      string            `cel:"name"`
	Labels    map[string]string `cel:"labels"`
	// Backends are the names of all its backends, the hidden ones too.
	Backends []string `cel:"backends"`
	// Anonymous is set if callers need no token.
	Anonymous bool `cel:"anonymous"`
	// Authorized is set if it has Cedar policies.
	Authorized bool `cel:"authorized"`
	// Bytes is the sum of those of "tools".
	Bytes int `cel:"bytes"`
}

// A Tool is the variable "tool", and each item of "tools".
type Tool struct {
	Name string `cel:"name"`
	// Backend and OwnName are empty for a composite.
	Backend string `cel:"backend"`
	OwnName string `cel:"ownName"`
	// Backends are those that a call reaches: its own, or those of a composite's steps.
	Backends    []string `cel:"backends"`
	Description string   `cel:"description"`
	Composite   bool     `cel:"composite"`
	ReadOnly    bool     `cel:"readOnly"`
	Destructive bool     `cel:"destructive"`
	OpenWorld   bool     `cel:"openWorld"`
	Idempotent  bool     `cel:"idempotent"`
	// Bytes is the size of its definition as compact JSON. It is zero unless some expression may read it.
	Bytes int `cel:"bytes"`
}

// bytesField is the field of a Tool, and of a Server, that has its size.
const bytesField = "bytes"

// hintFields are the fields of a Tool that come from hints.
var hintFields = []string{"readOnly", "destructive", "openWorld", "idempotent"}

// ToolsOf returns the tools that guardrails judge: those that are shown, and the composites that are
// served or wait only for a tool list. The built-in tools are left out, since they reach only these.
func ToolsOf(vmcp *surface.Surface) []surface.Served {
	count := len(vmcp.Composites)
	for _, b := range vmcp.Backends {
		count += len(b.Tools)
	}
	tools := make([]surface.Served, 0, count)
	for t := range vmcp.Tools {
		if t.Shown() || mayAnswerInstead(t) {
			tools = append(tools, surface.Served{Name: t.Name, Hints: t.Hints, Tool: t})
		}
	}
	for _, c := range vmcp.Composites {
		if c.Dropped == surface.Kept || c.AwaitedBackend() != nil {
			tools = append(tools, surface.Served{Name: c.Name, Hints: c.Hints, Composite: c})
		}
	}
	return tools
}

// mayAnswerInstead reports whether a tool shares its name with a visible one. The runtime keeps either of them.
func mayAnswerInstead(t *surface.Tool) bool {
	return t.Collision() != nil && t.Collision().Visible
}

// SameServer reports whether two states of a vMCP have the same variable "server", but for its size, and for backends that the second lacks.
func SameServer(before, after *surface.Surface) bool {
	was, now := serverOf(before), serverOf(after)
	isNew := func(backend string) bool { return before.Backend(backend) == nil }
	return maps.Equal(was.Labels, now.Labels) && was.Anonymous == now.Anonymous && was.Authorized == now.Authorized &&
		!slices.ContainsFunc(now.Backends, isNew)
}

func serverOf(vmcp *surface.Surface) Server {
	v := vmcp.Config.VMCP
	server := Server{
		Namespace: vmcp.Config.Namespace.Name, Name: v.Name, Labels: v.Labels,
		Anonymous: v.Spec.IncomingAuth.Type != toolhive.AuthOIDC, Authorized: v.Spec.IncomingAuth.Authorizes(),
	}
	if v.Standalone {
		server.Anonymous = v.Spec.Config.IncomingAuth.Type != toolhive.AuthOIDC
		server.Authorized = v.Spec.Config.IncomingAuth.Authz.Type == "cedar"
	}
	for _, b := range vmcp.Backends {
		server.Backends = append(server.Backends, b.Name)
	}
	return server
}

// A hintSource is a set of flags that say what may make a tool count as safe. With none, only its backend may.
type hintSource uint8

const (
	trustingOverrides hintSource = 1 << iota
	// trustingSilence takes a hint that the backend leaves out for the safe one. It only serves to find a breach's cause.
	trustingSilence
)

// hintsOf returns the hints that count. An override that makes a tool less safe always does.
func (source hintSource) hintsOf(t *surface.Tool) catalog.Hints {
	hints := t.Listed.Hints
	for _, aspect := range catalog.Aspects {
		hint := hints.At(aspect)
		switch overridden := t.Get(aspect); {
		case overridden != *hint && (overridden == aspect.Cautious() || source&trustingOverrides != 0):
			*hint = overridden
		case *hint == catalog.Unset && source&trustingSilence != 0 && t.Listed.Destructive != catalog.True:
			*hint = aspect.Safe()
		}
	}
	return hints
}

func (source hintSource) describe(vmcp *surface.Surface, served surface.Served) Tool {
	if served.Tool != nil {
		return source.describeTool(served.Tool)
	}
	c := served.Composite
	tool := describeStepless(c)
	for t := range c.Runs {
		tool = tool.running(source.describeTool(t))
	}
	for i := range c.Calls {
		// A step that waits for one backend's list can reach no other.
		if call := &c.Calls[i]; call.Awaits != nil && len(vmcp.Suppliers(call.Tool)) == 1 {
			tool.addBackend(call.Awaits.Name)
		}
	}
	return tool
}

// describeTool fills in MCP's defaults.
func (source hintSource) describeTool(t *surface.Tool) Tool {
	hints := source.hintsOf(t)
	readOnly := hints.Claims(catalog.ReadOnly)
	return Tool{
		Name: t.Name, Backend: t.Backend.Name, OwnName: t.Listed.Name, Backends: []string{t.Backend.Name},
		Description: cmp.Or(t.Overridden().Description, t.Listed.Definition.Description),
		ReadOnly:    readOnly,
		// MCP's default for destructiveHint is only for a tool that is not read-only.
		Destructive: hints.Destructive == catalog.True || !readOnly && !hints.Claims(catalog.Destructive),
		OpenWorld:   !hints.Claims(catalog.OpenWorld),
		Idempotent:  hints.Claims(catalog.Idempotent),
	}
}

// describeStepless returns a composite as it declares itself, before any step makes it less safe.
func describeStepless(c *surface.Composite) Tool {
	declared := c.Annotations.Hints
	return Tool{
		Name: c.Name, Description: c.Description, Composite: true,
		ReadOnly:    declared.ReadOnly != catalog.False,
		Destructive: declared.Destructive == catalog.True,
		OpenWorld:   declared.OpenWorld == catalog.True,
		Idempotent:  declared.Idempotent == catalog.True,
	}
}

// running returns a composite with one more step, and so as unsafe as that step.
func (t Tool) running(step Tool) Tool {
	t.ReadOnly = t.ReadOnly && step.ReadOnly
	t.Destructive = t.Destructive || step.Destructive
	t.OpenWorld = t.OpenWorld || step.OpenWorld
	t.Idempotent = t.Idempotent && (step.Idempotent || step.ReadOnly)
	t.addBackend(step.Backend)
	return t
}

func (t *Tool) addBackend(name string) {
	if !slices.Contains(t.Backends, name) {
		t.Backends = append(t.Backends, name)
	}
}
