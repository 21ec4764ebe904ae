package guardrail

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
)

// maxOperands is how many values a breach shows.
const maxOperands = 3

// An expression is compiled CEL.
type expression struct {
	// text is on one line.
	text    string
	program cel.Program
	nodes   int
	// These say whether it may read the variable "server", all the tools, a field of hints, and a size.
	readsServer, readsTools, readsHints, readsBytes bool
	// serverFields are the fields of "server" that it selects. It has "" if it uses the variable in any other way.
	serverFields []string
	// operands are the parts whose values explain why it is false.
	operands []*expression
}

func (e *expression) readsAllTools() bool { return e != nil && e.readsTools }

func newExpression(env *cel.Env, checked *cel.Ast) (*expression, error) {
	tree := checked.NativeRep()
	program, err := env.Program(checked, meter(tree), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	e := &expression{text: strings.Join(strings.Fields(checked.Source().Content()), " "), program: program, nodes: countNodes(tree.Expr())}
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(part ast.Expr) {
		if part.Kind() == ast.SelectKind && slices.Contains(hintFields, part.AsSelect().FieldName()) {
			e.readsHints = true
		}
		e.readsBytes = e.readsBytes || namesBytes(part)
	}))
	e.readsServer = names(tree.Expr(), "server")
	e.readsTools = names(tree.Expr(), "tools")
	for _, use := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		if !names(use, "server") {
			continue
		}
		field := ""
		if parent, ok := use.Parent(); ok && parent.Kind() == ast.SelectKind {
			field = parent.AsSelect().FieldName()
		}
		e.serverFields = append(e.serverFields, field)
		// The size of a server is that of all its tools.
		e.readsTools = e.readsTools || field == bytesField || field == "" && e.readsBytes
	}
	return e, nil
}

// namesBytes reports whether a part selects that field, or is its name, as in tool.?bytes.
func namesBytes(part ast.Expr) bool {
	return part.Kind() == ast.SelectKind && part.AsSelect().FieldName() == bytesField ||
		part.Kind() == ast.LiteralKind && part.AsLiteral() == types.String(bytesField)
}

// names reports whether an expression has an identifier that may be one of some variables.
func names(e ast.Expr, variables ...string) (found bool) {
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		found = found || part.Kind() == ast.IdentKind && slices.Contains(variables, strings.TrimPrefix(part.AsIdent(), "."))
	}))
	return found
}

// findOperands compiles the largest parts that give a number, a text or a list of texts, and the Boolean fields.
func (e *expression) findOperands(env *cel.Env, tree *ast.AST, part ast.Expr) {
	if len(e.operands) == maxOperands || !names(part, "server", "tool", "tools") {
		return
	}
	partType := tree.GetType(part.ID())
	isShown := slices.ContainsFunc([]*cel.Type{cel.IntType, cel.UintType, cel.DoubleType, cel.StringType, cel.ListType(cel.StringType)}, partType.IsExactType)
	switch {
	case isShown || part.Kind() == ast.SelectKind && partType.IsExactType(cel.BoolType):
		e.addOperand(env, tree, part)
	case part.Kind() == ast.CallKind:
		call := part.AsCall()
		if call.IsMemberFunction() {
			e.findOperands(env, tree, call.Target())
		}
		for _, argument := range call.Args() {
			e.findOperands(env, tree, argument)
		}
	}
}

// addOperand leaves out a part that cannot stand by itself, since operands only explain a verdict.
func (e *expression) addOperand(env *cel.Env, tree *ast.AST, part ast.Expr) {
	source, err := parser.Unparse(part, tree.SourceInfo())
	if err != nil {
		return
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return
	}
	operand, err := newExpression(env, checked)
	if err == nil && !slices.ContainsFunc(e.operands, func(other *expression) bool { return other.text == operand.text }) {
		e.operands = append(e.operands, operand)
	}
}
