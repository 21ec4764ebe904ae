// Package guardrail evaluates the administrator's own limits on what vMCPs serve.
// They are CEL expressions, checked when they are loaded and bounded in cost.
package guardrail

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/surface"
)

// A Set is the guardrails of one file. It is safe for concurrent use. Nil has none.
type Set struct {
	guardrails []*Guardrail
	cache      *Cache
}

// WithCache returns a set that keeps its evaluations in a cache, which may be nil. That changes no result.
func (s *Set) WithCache(cache *Cache) *Set {
	if s == nil {
		return nil
	}
	return &Set{guardrails: s.guardrails, cache: cache}
}

// ReadsLabels reports whether a vMCP's labels could change a verdict.
func (s *Set) ReadsLabels() bool {
	readsServer := func(e *expression) bool { return e != nil && e.readsServer }
	return s != nil && slices.ContainsFunc(s.guardrails, func(g *Guardrail) bool {
		return readsServer(g.match) || readsServer(g.tool) || readsServer(g.server)
	})
}

// Reading returns the names of the guardrails whose verdict one field of the variable "server" could change.
// If key is not empty, only an expression whose text has it counts.
func (s *Set) Reading(field, key string) []string {
	if s == nil {
		return nil
	}
	reads := func(e *expression) bool {
		return e != nil && strings.Contains(e.text, key) && (slices.Contains(e.serverFields, field) || slices.Contains(e.serverFields, ""))
	}
	var found []string
	for _, g := range s.guardrails {
		if reads(g.match) || reads(g.tool) || reads(g.server) {
			found = append(found, g.Name)
		}
	}
	return found
}

// A Guardrail is one limit.
type Guardrail struct {
	Name    string
	Message string
	// WarnOnly is set for level: warn.
	WarnOnly bool

	hints hintSource
	// Each expression is nil if the guardrail lacks it.
	match, tool, server *expression
}

// ReadsTools reports whether a further tool could change the guardrail's verdict.
func (g *Guardrail) ReadsTools() bool {
	return g.tool != nil || g.match.readsAllTools() || g.server.readsAllTools()
}

// ComparesTools reports whether its verdict on one tool may depend on the others.
func (g *Guardrail) ComparesTools() bool { return g.match.readsAllTools() || g.tool.readsAllTools() }

func (g *Guardrail) readsBytes() bool {
	return slices.ContainsFunc([]*expression{g.match, g.tool, g.server}, func(e *expression) bool { return e != nil && e.readsBytes })
}

// A Result is what one guardrail makes of one vMCP.
type Result struct {
	*Guardrail
	// MatchErr is set if the guardrail applies only because its match ends in an error.
	MatchErr error
	// Server and Tool are nil unless that expression does not hold.
	Server, Tool *Breach
}

// A Breach is an expression that is false, or that ends in an error.
type Breach struct {
	Expression string
	// Err completes a sentence about the expression. It is ErrTooCostly, or else the first error.
	Err error
	// Offenders are the tools for which a tool expression does not hold.
	Offenders []surface.Served
	// Runs are the tools that break it as steps of the composites among the offenders.
	Runs []*surface.Tool
	// Curable is set if further tools might end the breach. An expression that holds when there
	// are no tools at all is taken for a budget, which further tools can only break further.
	Curable bool

	// Values are clauses such as "size(tools) is 41". Those of a tool expression are of the first offender.
	Values []string
	// Unhinted names the backends whose lack of hints is a cause.
	Unhinted []string
	// Distrusted is set if an override that does not count is a cause.
	Distrusted bool
}

// Judge returns a result for each guardrail that applies to a vMCP, or that further tools could make apply.
// Tools are those of ToolsOf, or some of them.
func (s *Set) Judge(vmcp *surface.Surface, tools []surface.Served) []Result {
	if s == nil {
		return nil
	}
	j := &judge{cache: s.cache, vmcp: vmcp, server: serverOf(vmcp), tools: tools, inputs: map[hintSource]*input{}}
	if slices.ContainsFunc(s.guardrails, (*Guardrail).readsBytes) {
		j.sizes = sizesOf(tools)
	}
	var results []Result
	for _, g := range s.guardrails {
		match := j.input(g.hints).ofServer(g.match)
		switch {
		case match.holds() || match.err != nil:
			results = append(results, j.resultOf(g, match.err))
		case g.match.readsAllTools():
			results = append(results, Result{Guardrail: g})
		}
	}
	return results
}
