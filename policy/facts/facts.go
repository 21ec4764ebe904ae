// Package facts holds what rules read: what a vMCP serves, and whatever more than one rule works out from that.
package facts

import (
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Input is what Facts are worked out from.
type Input struct {
	// Surface is what the vMCP serves.
	*surface.Surface
	// Policies are the vMCP's Cedar policies, or nil.
	Policies *authz.Policies
	// Guardrails are the administrator's, or nil.
	Guardrails *guardrail.Set
	// Mismatches are where the running vMCP is known to differ from Surface.
	Mismatches []tooldiff.Mismatch
	// AfterHandshake is the same vMCP with its backends listed in the handshake era. It is
	// nil unless some pins that may be of that era do not match.
	AfterHandshake *surface.Surface
	// Before is the same vMCP before a change to some other object, or nil.
	Before *surface.Surface
	// BeforeRename is the same vMCP before a change, to any object, that may rename its tools, or nil.
	BeforeRename *surface.Surface
	// Untouched are composites that get no workflow, because the caller wants only what a change brings.
	Untouched map[*toolhive.CompositeTool]bool
}

// Facts are all that a rule may read, and no rule may change them. A field that is a
// function works its answer out once, for every rule that asks.
type Facts struct {
	Input
	Workflows []*workflow.Workflow
	// Unread are the composites that have no workflow, because they come past the limit on all their text.
	Unread []*surface.Composite

	Specs      *Specs
	Group      *Group
	Unresolved *Unresolved
	Aliases    *Aliases
	Sharers    *Sharers

	// Schema reads a tool's schema. It returns nil if the tool has none.
	Schema func(catalog.Schema) *catalog.Node
	// Bindings returns every call of a tool that has an input schema.
	Bindings func() []Binding
	// Analysis returns nil if there are no policies that can be evaluated.
	Analysis func() *authz.Analysis
}

// New reads the composites of a vMCP. The result is not safe for concurrent use.
func New(in Input) *Facts {
	facts := &Facts{
		Input:   in,
		Specs:   newSpecs(in.Config),
		Group:   newGroup(in.Surface),
		Sharers: newSharers(in.Surface, in.Policies),
		Schema:  memo.Func(catalog.Schema.Node),
	}
	if !facts.IsMalformed() {
		read := withinLimit(in.Surface)
		isUntouched := func(c *surface.Composite) bool { return in.Untouched[c.CompositeTool] }
		facts.Workflows = workflow.ReadAll(slices.DeleteFunc(slices.Clone(in.Composites[:read]), isUntouched))
		facts.Unread = in.Composites[read:]
	}
	facts.Unresolved = newUnresolved(in.Surface, in.Before, facts.Group)
	facts.Aliases = newAliases(facts, in.BeforeRename)
	facts.Bindings = sync.OnceValue(facts.findBindings)
	facts.Analysis = sync.OnceValue(facts.analyze)
	return facts
}

// MaxSpecBytes bounds the specs of a vMCP and its definitions together, as toolhive.MaxSpecValues does.
const MaxSpecBytes = 3 << 20

// withinLimit returns how many of the composites may be read.
func withinLimit(s *surface.Surface) int {
	var bytes, values int
	counted := map[toolhive.Ref]bool{}
	for i, c := range s.Composites {
		holder := s.Config.Namespace.Get(c.Place.Object)
		if holder == nil || counted[c.Place.Object] {
			continue
		}
		counted[c.Place.Object] = true
		spec := holder.Manifest().Spec()
		bytes += len(spec)
		values += toolhive.CountValues(spec)
		if i > 0 && (bytes > MaxSpecBytes || values > toolhive.MaxSpecValues) {
			return i
		}
	}
	return len(s.Composites)
}

// IsMalformed reports whether there is a vMCP whose spec could not be decoded.
func (facts *Facts) IsMalformed() bool {
	v := facts.Config.VMCP
	return v != nil && v.Manifest().Malformed != nil
}

func (facts *Facts) analyze() *authz.Analysis {
	if facts.Policies == nil || facts.Policies.Err() != nil {
		return nil
	}
	return facts.Policies.Analyze(facts.Surface)
}

// Analyzed returns the analysis of the policies, or nil if there is none to go by.
func (facts *Facts) Analyzed() *authz.Analysis {
	if a := facts.Analysis(); a != nil && a.Err == nil {
		return a
	}
	return nil
}

// RateLimits returns the vMCP's limits on single tools.
func (facts *Facts) RateLimits() []toolhive.ToolRateLimit {
	if limiting := facts.Config.VMCP.Spec.Config.RateLimiting; limiting != nil {
		return limiting.Tools
	}
	return nil
}

// LimitedTools returns the position of the rate limit for each name that has one.
func (facts *Facts) LimitedTools() map[string]int {
	positions := map[string]int{}
	for i, limit := range facts.RateLimits() {
		positions[limit.Name] = i
	}
	return positions
}
