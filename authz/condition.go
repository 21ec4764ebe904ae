package authz

import (
	"iter"

	"github.com/cedar-policy/cedar-go"
	cedarast "github.com/cedar-policy/cedar-go/ast"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// A condition is a policy's scope and clauses as one Boolean expression. It is a
// term, or else "if test then ifTrue else ifFalse", which is also how Cedar's
// &&, || and ! behave. Cedar evaluates the terms. We only combine them, so that
// a term can be left open where the caller or the arguments are not known.
type condition struct {
	term                  *term
	test, ifTrue, ifFalse *condition
	// constant is set for always and never.
	constant outcomes
}

var (
	always = &condition{constant: isTrue}
	never  = &condition{constant: isFalse}
)

// A term is an expression with no Boolean operator at its top. Those of the same text are one term.
type term struct {
	// policy permits exactly when the term is true.
	policy *cedar.Policy
	reads  inputs
	// arguments are those that it reads by name. If it reads the whole context, it may read any other.
	arguments         []string
	readsWholeContext bool
	// work is what one evaluation counts for. It also matches patternBytes of patterns with the tool's name.
	work, patternBytes int
}

// All implements cedar.PolicyIterator.
func (t *term) All() iter.Seq2[cedar.PolicyID, *cedar.Policy] {
	return func(yield func(cedar.PolicyID, *cedar.Policy) bool) { yield("", t.policy) }
}

// inputs are the parts of a request that differ from one tool call to the next.
type inputs uint8

const (
	theCaller inputs = 1 << iota
	theArguments
	theTool
)

// compile adds what an expression names to mentions, and its terms to the set.
func (s *Set) compile(node ast.IsNode, mentions *Mentions) *condition {
	part := func(child ast.IsNode) *condition { return s.compile(child, mentions) }
	switch n := node.(type) {
	case ast.NodeTypeAnd:
		return &condition{test: part(n.Left), ifTrue: part(n.Right), ifFalse: never}
	case ast.NodeTypeOr:
		return &condition{test: part(n.Left), ifTrue: always, ifFalse: part(n.Right)}
	case ast.NodeTypeNot:
		return &condition{test: part(n.Arg), ifTrue: never, ifFalse: always}
	case ast.NodeTypeNotEquals:
		return &condition{test: part(ast.NodeTypeEquals(n)), ifTrue: never, ifFalse: always}
	case ast.NodeTypeIfThenElse:
		return &condition{test: part(n.If), ifTrue: part(n.Then), ifFalse: part(n.Else)}
	}
	reader := termReader{set: s, mentions: mentions, term: &term{}}
	ast.Inspect(ast.NewNode(node), reader.visit)
	tree := (*cedarast.Policy)(ast.Permit().When(ast.NewNode(node)))
	written := string(tree.MarshalCedar())
	if s.terms[written] == nil {
		reader.term.policy = cedar.NewPolicyFromAST(tree)
		s.terms[written] = reader.term
	}
	return &condition{term: s.terms[written]}
}
