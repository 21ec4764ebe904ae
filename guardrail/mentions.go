package guardrail

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
)

// allFields are those of Server and Tool.
var allFields = func() (fields []string) {
	for _, t := range []reflect.Type{reflect.TypeFor[Server](), reflect.TypeFor[Tool]()} {
		for field := range t.Fields() {
			fields = append(fields, field.Tag.Get("cel"))
		}
	}
	return fields
}()

// mentions returns the variables that an expression names, and every field that it may read.
func mentions(tree *ast.AST) (variables, fields []string) {
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.IdentKind:
			variables = append(variables, strings.TrimPrefix(e.AsIdent(), "."))
		case ast.SelectKind:
			fields = append(fields, e.AsSelect().FieldName())
		case ast.CallKind:
			if readsWholeObjects(tree, e.AsCall()) {
				fields = append(fields, allFields...)
			}
		default:
		}
	}))
	slices.Sort(fields)
	return variables, slices.Compact(fields)
}

// readsWholeObjects reports whether a call may look into a tool or the server
// without naming a field, as a comparison of two tools does.
func readsWholeObjects(tree *ast.AST, call ast.CallExpr) bool {
	// These only count or pass on their arguments. Macros such as filter expand to them.
	if slices.Contains([]string{overloads.Size, operators.Add, operators.Conditional, operators.Index}, call.FunctionName()) {
		return false
	}
	arguments := call.Args()
	if call.IsMemberFunction() {
		arguments = append(slices.Clone(arguments), call.Target())
	}
	return slices.ContainsFunc(arguments, func(argument ast.Expr) bool {
		return strings.Contains(tree.GetType(argument.ID()).String(), "guardrail.")
	})
}

// isOnePass reports whether an expression's work grows only in step with the vMCP.
// No loop may hold another, or read more than its own item. An expression that runs
// for each tool may not read the others, and may loop only over that tool's own fields.
func isOnePass(tree *ast.AST, forEachTool bool) bool {
	onePass := true
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.ComprehensionKind:
			loop := e.AsComprehension()
			onePass = onePass && !reachesBeyondItem(loop.LoopStep())
			onePass = onePass && (!forEachTool || !reachesBeyondItem(loop.IterRange()))
		case ast.IdentKind:
			onePass = onePass && (!forEachTool || strings.TrimPrefix(e.AsIdent(), ".") != "tools")
		case ast.CallKind:
			onePass = onePass && !comparesLists(e.AsCall())
		default:
		}
	}))
	return onePass
}

func reachesBeyondItem(part ast.Expr) (beyond bool) {
	ast.PreOrderVisit(part, ast.NewExprVisitor(func(e ast.Expr) {
		isVariable := e.Kind() == ast.IdentKind && slices.Contains([]string{"tools", "server"}, strings.TrimPrefix(e.AsIdent(), "."))
		beyond = beyond || isVariable || e.Kind() == ast.ComprehensionKind
	}))
	return beyond
}

// comparesLists reports whether a call is a function of sets, which compares each item of one list with each of another.
func comparesLists(call ast.CallExpr) bool { return strings.HasPrefix(call.FunctionName(), "sets.") }
