package authz

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/cedar-policy/cedar-go"
	cedarast "github.com/cedar-policy/cedar-go/ast"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/weakcache"
)

// An expression is a term as Cedar evaluates it. Sets that have the same term share it.
type expression struct {
	// policy permits exactly when the term is true.
	policy *cedar.Policy
	// byHints holds the outcomes that Cedar has given, other than failures, for each
	// combination of hints. It is nil if the outcome could depend on anything else.
	byHints *[hintCombinations]atomic.Uint32
}

// expressions is keyed by a term's text.
var expressions weakcache.Cache[string, expression]

func newExpression(node ast.IsNode, asPolicy *cedarast.Policy) *expression {
	x := &expression{policy: cedar.NewPolicyFromAST(asPolicy)}
	if readsOnlyHints(node) {
		x.byHints = new([hintCombinations]atomic.Uint32)
	}
	return x
}

// All implements cedar.PolicyIterator.
func (x *expression) All() iter.Seq2[cedar.PolicyID, *cedar.Policy] {
	return func(yield func(cedar.PolicyID, *cedar.Policy) bool) { yield("", x.policy) }
}

// remembered returns where the outcome for a tool with some hints is kept, or nil if none is. Zero there means not yet.
func (x *expression) remembered(hints catalog.Hints) *atomic.Uint32 {
	if x.byHints == nil {
		return nil
	}
	return &x.byHints[combinationOf(hints)]
}

// readsOnlyHints reports whether a term has nothing but a tool's hints, the action, which is always the same, and literals.
func readsOnlyHints(node ast.IsNode) bool {
	switch n := node.(type) {
	case ast.NodeValue:
		return true
	case ast.NodeTypeVariable:
		return n.Name == Action
	case ast.NodeTypeEquals:
		return readsOnlyHints(n.Left) && readsOnlyHints(n.Right)
	case ast.NodeTypeAccess:
		return isHint(n.StrOpNode)
	case ast.NodeTypeHas:
		return isHint(n.StrOpNode)
	default:
		return false
	}
}

func isHint(attribute ast.StrOpNode) bool {
	isNamed := func(aspect catalog.Aspect) bool { return aspect.String() == string(attribute.Value) }
	return variableOf(attribute.Arg) == Resource && slices.ContainsFunc(catalog.Aspects[:], isNamed)
}
