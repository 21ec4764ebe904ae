// The cost of an expression counts work, and never time. CEL has a meter of its own,
// but that takes time in the square of a list's length, so its limit bounds nothing.

package guardrail

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

const (
	// maxCost bounds the steps of one expression for one vMCP. A step is one node of
	// the expression, one comparison in the search of a list, or bytesPerStep of a field.
	maxCost      = 5_000_000
	bytesPerStep = 8
)

// ErrTooCostly is the error of an expression that has passed the limit.
var ErrTooCostly = fmt.Errorf("takes more than the limit of %d steps", maxCost)

// runVariable is how an evaluation finds its run. No expression can spell it.
const runVariable = "@run"

// charge ends the evaluation once it is past the limit. A panic is CEL's own way to do so.
func (r *run) charge(steps int) {
	r.cost += steps
	if r.cost > maxCost {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: ErrTooCostly.Error()})
	}
}

// A charged is a part of a program that has a price.
type charged struct {
	interpreter.InterpretableV2
	price func(*interpreter.ExecutionFrame) int
}

// Exec implements interpreter.InterpretableV2.
func (c *charged) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	variable, _ := frame.ResolveName(runVariable)
	if r, ok := variable.(*run); ok {
		r.charge(c.price(frame))
	}
	return c.InterpretableV2.Exec(frame)
}

// Eval implements interpreter.Interpretable.
func (c *charged) Eval(variables interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(variables))
}

// meter makes a program charge for each turn of a loop, and for each search of a list.
func meter(tree *ast.AST) cel.ProgramOption {
	// Every turn of a loop starts with its condition.
	turns := map[int64]int{}
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			loop := e.AsComprehension()
			turns[loop.LoopCondition().ID()] = countNodes(loop.LoopStep())
		}
	}))
	return cel.CustomDecoratorV2(func(part interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if nodes, isTurn := turns[part.ID()]; isTurn {
			return &charged{part, func(*interpreter.ExecutionFrame) int { return nodes }}, nil
		}
		if call, ok := part.(interpreter.InterpretableCall); ok && searchesLists(call.Function()) {
			return &charged{part, func(frame *interpreter.ExecutionFrame) int { return comparisons(call, frame) }}, nil
		}
		return part, nil
	})
}

func searchesLists(function string) bool {
	return function == operators.In || strings.HasPrefix(function, "sets.")
}

// comparisons returns the product of the lengths of the lists that a call is given.
func comparisons(call interpreter.InterpretableCall, frame *interpreter.ExecutionFrame) int {
	product := 1
	for _, argument := range call.Args() {
		if list, ok := argument.Exec(frame).(traits.Lister); ok {
			length, _ := list.Size().(types.Int)
			product *= int(length)
		}
	}
	return product
}

func countNodes(e ast.Expr) (nodes int) {
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(ast.Expr) { nodes++ }))
	return nodes
}

// stepsToRead returns the price of one field's value.
func stepsToRead(value any) int {
	steps := 0
	switch v := value.(type) {
	case string:
		steps = len(v) / bytesPerStep
	case []string:
		for _, item := range v {
			steps += 1 + len(item)/bytesPerStep
		}
	}
	return steps
}
