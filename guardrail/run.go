package guardrail

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A run evaluates expressions for one vMCP, and counts their cost. It implements cel.Activation.
type run struct {
	*input
	cost int
	// tool is the variable "tool" of the evaluation that is under way.
	tool *Tool
	// toolList is the variable "tools", once it is needed.
	toolList ref.Val
}

func (in *input) newRun() *run { return &run{input: in} }

// evaluateBatch counts from zero, so that its verdict does not depend on what was evaluated before.
func (r *run) evaluateBatch(e *expression, tools []Tool) verdict {
	r.cost = 0
	var all verdict
	for i := range tools {
		v := r.evaluate(e, &tools[i])
		if errors.Is(v.err, ErrTooCostly) {
			return v
		}
		all.failed |= v.failed << i
		all.err = cmp.Or(all.err, v.err)
	}
	all.cost = r.cost
	return all
}

// evaluate returns the verdict on one tool, or on the server if that is nil. Its cost is all that the run has spent.
func (r *run) evaluate(e *expression, tool *Tool) verdict {
	value, err := r.valueOf(e, tool)
	if err == nil && value == types.True {
		return verdict{cost: r.cost}
	}
	return verdict{failed: 1, err: err, cost: r.cost}
}

// valueOf returns an error that completes a sentence about the expression.
func (r *run) valueOf(e *expression, tool *Tool) (ref.Val, error) {
	r.tool = tool
	r.cost += e.nodes
	value, _, err := e.program.Eval(r)
	switch {
	case r.cost > maxCost:
		return nil, ErrTooCostly
	case err != nil:
		return nil, fmt.Errorf("ends in an error (%s)", text.Plain(err.Error(), 200))
	default:
		return value, nil
	}
}

// ResolveName implements cel.Activation.
func (r *run) ResolveName(name string) (any, bool) {
	switch name {
	case "server":
		return &object{fields: &r.server, run: r}, true
	case "tool":
		return &object{fields: r.tool, run: r}, true
	case "tools":
		return r.allTools(), true
	case runVariable:
		return r, true
	default:
		return nil, false
	}
}

// Parent implements cel.Activation.
func (*run) Parent() interpreter.Activation { return nil }

func (r *run) allTools() ref.Val {
	if r.toolList == nil {
		objects := make([]object, len(r.tools))
		values := make([]ref.Val, len(r.tools))
		for i := range objects {
			objects[i] = object{fields: &r.tools[i], run: r}
			values[i] = &objects[i]
		}
		r.toolList = types.NewRefValList(types.DefaultTypeAdapter, values)
	}
	return r.toolList
}
