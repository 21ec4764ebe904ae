package authz

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// A Feature is a kind of thing that a vMCP serves beside tools.
type Feature struct {
	action       cedar.String
	resourceType cedar.EntityType
}

// The features.
var (
	Prompts   = Feature{"get_prompt", "Prompt"}
	Resources = Feature{"read_resource", "Resource"}
)

// MayAllow reports whether the policies may let some caller use a feature. It goes by their scopes,
// and takes any condition to be open. It is true of policies that are nil, or that cannot be evaluated.
func (p *Policies) MayAllow(feature Feature) bool {
	if p == nil || p.Err() != nil {
		return true
	}
	permitted := false
	for _, policy := range p.Statements {
		tree := policy.tree
		if !feature.isActionOf(tree.Action) {
			continue
		}
		some, all := feature.resourcesIn(tree.Resource)
		_, everyCaller := tree.Principal.(ast.ScopeTypeAll)
		if policy.Forbids && all && everyCaller && len(tree.Conditions) == 0 {
			return false
		}
		permitted = permitted || some && !policy.Forbids
	}
	return permitted
}

func (f Feature) isActionOf(scope ast.IsActionScopeNode) bool {
	action := cedar.NewEntityUID(actionType, f.action)
	switch s := scope.(type) {
	case ast.ScopeTypeEq:
		return s.Entity == action
	case ast.ScopeTypeIn:
		return s.Entity == action
	case ast.ScopeTypeInSet:
		return slices.Contains(s.Entities, action)
	default:
		return true
	}
}

// resourcesIn reports whether a scope may have some of the feature's resources, and whether it is sure to have all.
func (f Feature) resourcesIn(scope ast.IsResourceScopeNode) (some, all bool) {
	switch s := scope.(type) {
	case ast.ScopeTypeAll:
		return true, true
	case ast.ScopeTypeIs:
		return s.Type == f.resourceType, s.Type == f.resourceType
	case ast.ScopeTypeIsIn:
		return s.Type == f.resourceType, false
	case ast.ScopeTypeEq:
		return s.Entity.Type == f.resourceType, false
	default:
		return true, false
	}
}
