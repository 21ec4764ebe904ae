package guardrail

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxCost bounds, in CEL's units, what one expression may spend on one vMCP. It
// is the limit that Kubernetes sets on one expression of its own.
const maxCost = 1_000_000

// ErrTooCostly is within the Outcome.Err of an expression that has passed the limit.
var ErrTooCostly = fmt.Errorf("costs more than the limit of %d", maxCost)

// seed is random, so nobody can write tools whose hash is that of others.
var seed = maphash.MakeSeed()

// A cacheKey is an expression and a hash of all that it reads.
type cacheKey struct {
	expression *expression
	inputs     uint64
}

// A run is the evaluation of a Set for one vMCP.
type run struct {
	set *Set
	in  *Input
	// groups are in the order of Input.Groups.
	groups []groupState
	// toolLists holds the variable "tools" of each expression that has needed it.
	toolLists map[*expression]ref.Val
}

// A groupState is what a run has worked out of one group.
type groupState struct {
	// records has one for each expression, by its position.
	records []groupRecord
	// recordsOfWhole are those of the group that this one is within, if there are any.
	recordsOfWhole []groupRecord
	tools          []Tool
	// described is set once the descriptions of tools are filled in.
	described bool
}

func newRun(set *Set, in *Input) *run {
	return &run{set: set, in: in, groups: make([]groupState, len(in.Groups)), toolLists: map[*expression]ref.Val{}}
}

// holds evaluates an expression about the whole vMCP. An absent one holds.
func (r *run) holds(e *expression) (bool, error) {
	if e == nil {
		return true, nil
	}
	key := cacheKey{e, r.sharedInputs(e)}
	if failed, known := r.set.results.Get(key); known {
		return len(failed) == 0, nil
	}
	holds, _, err := r.evaluate(e, nil)
	switch {
	case err != nil:
	case holds:
		r.set.results.Add(key, nil)
	default:
		r.set.results.Add(key, []int{0})
	}
	return holds, err
}

// offenders returns the tools for which an expression is false. After an error
// for one tool it goes on with the others, so that the one cannot shield them.
func (r *run) offenders(e *expression) (offenders []ToolRef, firstErr error) {
	if e == nil {
		return nil, nil
	}
	shared := r.sharedInputs(e)
	var spent uint64
	for group := range r.in.Groups {
		if r.hasHeld(e, group, shared) {
			continue
		}
		record := r.record(e, group)
		key := cacheKey{e, maphash.Comparable(seed, [2]uint64{shared, record.inputs})}
		positions, known := r.set.results.Get(key)
		var err error
		if !known {
			positions, err = r.evaluateGroup(e, group, &spent)
		}
		switch {
		case err == nil && len(positions) == 0:
			record.heldFor.Store(shared)
		case err == nil:
			r.set.results.Add(key, positions)
		case firstErr == nil || errors.Is(err, ErrTooCostly):
			firstErr = err
		}
		for _, position := range positions {
			offenders = append(offenders, ToolRef{group, position})
		}
	}
	return offenders, firstErr
}

// evaluateGroup returns the positions of a group's tools for which an expression is false.
func (r *run) evaluateGroup(e *expression, group int, spent *uint64) (positions []int, firstErr error) {
	tools := r.toolsFor(e, group)
	// Tools that the expression cannot tell apart need only one evaluation.
	verdicts := map[uint64]bool{}
	for i := range tools {
		inputs := hashTool(&tools[i], e.fields)
		holds, known := verdicts[inputs]
		if !known {
			if *spent > maxCost {
				return positions, ErrTooCostly
			}
			var cost uint64
			var err error
			holds, cost, err = r.evaluate(e, &tools[i])
			*spent += cost
			if errors.Is(err, ErrTooCostly) {
				return positions, err
			}
			if err != nil {
				holds = true
				firstErr = cmp.Or(firstErr, err)
			}
			verdicts[inputs] = holds
		}
		if !holds {
			positions = append(positions, i)
		}
	}
	return positions, firstErr
}

// evaluate runs an expression. Its error completes a sentence about the expression.
func (r *run) evaluate(e *expression, tool *Tool) (holds bool, cost uint64, err error) {
	result, details, err := e.program.Eval(&variables{r, e, tool})
	if details != nil && details.ActualCost() != nil {
		cost = *details.ActualCost()
	}
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return false, maxCost + 1, ErrTooCostly
	}
	if err != nil {
		return false, cost, fmt.Errorf("fails (%s)", text.Plain(err.Error(), 200))
	}
	return result == types.True, cost, nil
}

// variables are those of one evaluation.
type variables struct {
	run        *run
	expression *expression
	tool       *Tool
}

// ResolveName implements cel.Activation.
func (v *variables) ResolveName(name string) (any, bool) {
	switch name {
	case "server":
		return &v.run.in.Server, true
	case "tool":
		return v.tool, true
	case "tools":
		return v.run.allTools(v.expression), true
	default:
		return nil, false
	}
}

// Parent implements cel.Activation.
func (*variables) Parent() interpreter.Activation { return nil }

// allTools returns the variable "tools" for one expression. Tools that it cannot
// tell apart share one CEL value, which is costly to make.
func (r *run) allTools(e *expression) ref.Val {
	if list, made := r.toolLists[e]; made {
		return list
	}
	values := map[uint64]ref.Val{}
	valueOf := func(t *Tool) ref.Val {
		inputs := hashTool(t, e.fields)
		if values[inputs] == nil {
			values[inputs] = e.adapter.NativeToValue(t)
		}
		return values[inputs]
	}
	count := 0
	for group := range r.in.Groups {
		count += int(r.record(e, group).tools)
	}
	all := make([]ref.Val, 0, count)
	for group := range r.in.Groups {
		if record := r.record(e, group); record.allAlike {
			first := valueOf(r.firstTool(group))
			for range record.tools {
				all = append(all, first)
			}
			continue
		}
		tools := r.toolsFor(e, group)
		for i := range tools {
			all = append(all, valueOf(&tools[i]))
		}
	}
	r.toolLists[e] = types.NewRefValList(e.adapter, all)
	return r.toolLists[e]
}

// firstTool returns nil for a group that has none.
func (r *run) firstTool(group int) *Tool {
	for tool := range r.in.Tools(group) {
		return &tool
	}
	return nil
}

// toolsFor returns a group's tools, with their descriptions if the expression reads those.
func (r *run) toolsFor(e *expression, group int) []Tool {
	g := &r.groups[group]
	tools := r.toolsOf(group)
	if !g.described && slices.Contains(e.fields, "description") {
		g.described = true
		for i := range tools {
			tools[i].Description = r.in.Describe(ToolRef{group, i})
		}
	}
	return tools
}

func (r *run) toolsOf(group int) []Tool {
	g := &r.groups[group]
	if g.tools == nil {
		const usualTools = 8
		g.tools = slices.AppendSeq(make([]Tool, 0, usualTools), r.in.Tools(group))
	}
	return g.tools
}
