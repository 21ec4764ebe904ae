// Package guardrail evaluates the administrator's own limits on what vMCPs serve.
// They are CEL expressions, checked when they are loaded and bounded in cost.
package guardrail

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	lru "github.com/hashicorp/golang-lru/v2"
)

// A Set is the guardrails of one file. It is safe for concurrent use. Nil has none.
type Set struct {
	guardrails []*Guardrail
	// results remembers evaluations by a hash of all that they read. Most vMCPs
	// serve the same tools as the last time that they were checked.
	results *lru.Cache[cacheKey, []int]
	// groups remembers, by Group.Sum, what each expression makes of a group.
	groups *lru.Cache[uint64, []groupRecord]
	// expressions are those of all the guardrails.
	expressions []*expression
}

// A Guardrail is one limit.
type Guardrail struct {
	Name    string
	Message string
	// WarnOnly is set for level: warn.
	WarnOnly bool

	// Each expression is nil if the guardrail lacks it.
	match, tool, server *expression
}

// An Outcome is what one guardrail makes of one vMCP that it applies to.
type Outcome struct {
	*Guardrail
	// Offenders are the tools for which its tool expression is false.
	Offenders []ToolRef
	// ServerFails is set if its server expression is false.
	ServerFails bool
	// Err is set if an expression could not be evaluated. What is set beside it still holds.
	Err error
}

// A ToolRef is the position of a group in Input.Groups, and of a tool in that group.
type ToolRef struct{ Group, Tool int }

// ToolExpression returns the text of the tool expression, or "".
func (g *Guardrail) ToolExpression() string { return g.tool.String() }

// ServerExpression returns the text of the server expression, or "".
func (g *Guardrail) ServerExpression() string { return g.server.String() }

// MatchReadsTools reports whether it depends on the tools which vMCPs the guardrail applies to.
func (g *Guardrail) MatchReadsTools() bool { return g.match.readsAllTools() }

// ToolReadsOthers reports whether the verdict on one tool depends on the others.
func (g *Guardrail) ToolReadsOthers() bool { return g.tool.readsAllTools() }

// ServerReadsTools reports whether the server expression depends on the tools.
func (g *Guardrail) ServerReadsTools() bool { return g.server.readsAllTools() }

// Evaluate returns an outcome for each guardrail that applies to a vMCP, or that
// may: one whose match is false is left out, unless that rests on the tools.
func (s *Set) Evaluate(in *Input) []Outcome {
	if s == nil {
		return nil
	}
	run := newRun(s, in)
	outcomes := make([]Outcome, 0, len(s.guardrails))
	for _, g := range s.guardrails {
		matches, err := run.holds(g.match)
		switch {
		case err != nil:
			outcomes = append(outcomes, Outcome{Guardrail: g, Err: fmt.Errorf("its match %w", err)})
		case matches:
			outcomes = append(outcomes, run.outcomeOf(g))
		case g.MatchReadsTools():
			outcomes = append(outcomes, Outcome{Guardrail: g})
		}
	}
	return outcomes
}

func (r *run) outcomeOf(g *Guardrail) Outcome {
	outcome := Outcome{Guardrail: g}
	holds, err := r.holds(g.server)
	if err != nil {
		outcome.Err = fmt.Errorf("its server expression %w", err)
	}
	outcome.ServerFails = err == nil && !holds
	outcome.Offenders, err = r.offenders(g.tool)
	if err != nil && !errors.Is(outcome.Err, ErrTooCostly) {
		outcome.Err = fmt.Errorf("its tool expression %w", err)
	}
	return outcome
}

// An expression is one compiled condition.
type expression struct {
	// position is its place in Set.expressions.
	position int
	text     string
	program  cel.Program
	adapter  types.Adapter
	// variables and fields are the names of those that it mentions.
	variables, fields []string
}

func (e *expression) String() string {
	if e == nil {
		return ""
	}
	return e.text
}

func (e *expression) readsAllTools() bool { return e != nil && slices.Contains(e.variables, "tools") }
