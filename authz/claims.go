// What the policies ask of a caller's claims.

package authz

import (
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// A claimPath is the name of a claim, and then the keys that lead into it.
type claimPath []string

func (p claimPath) String() string { return strings.Join(p, ".") }

// A claimTest is one place where a policy reads a claim.
type claimTest struct {
	path claimPath
	// values are the strings that it looks for, if it names any.
	values []string
	// single is set if it takes the claim for one string, and not for a list.
	single bool
}

// claimOf returns a claim of the tested type that holds no value, or one.
func (t claimTest) claimOf(values ...string) any {
	if t.single {
		return strings.Join(values, "")
	}
	list := []any{}
	for _, value := range values {
		list = append(list, value)
	}
	return list
}

// readClaims notes the groups that a policy names, and its tests of claims.
func (s *Set) readClaims(policy ast.IsNode) {
	var guards []claimPath
	ast.Inspect(ast.NewNode(policy), func(node ast.IsNode) bool {
		switch n := node.(type) {
		case ast.NodeValue:
			s.readEntities(n.Value)
		case ast.NodeTypeIn, ast.NodeTypeIsIn:
			s.asksForParents = s.asksForParents || variableOf(leftOfIn(n)) == Principal
		case ast.NodeTypeHas:
			if path := claimPathOf(ast.NodeTypeAccess(n)); path != nil {
				guards = append(guards, path)
				return false
			}
		case ast.NodeTypeAccess:
			return !s.addTest(n, nil, false)
		case ast.NodeTypeContains:
			return !s.addTest(n.Left, n.Right, false) && !s.addTest(n.Right, n.Left, true)
		case ast.NodeTypeContainsAny:
			return !s.addEitherWay(n.BinaryNode, false)
		case ast.NodeTypeContainsAll:
			return !s.addEitherWay(n.BinaryNode, false)
		case ast.NodeTypeEquals:
			return !s.addEquality(n.BinaryNode)
		case ast.NodeTypeNotEquals:
			return !s.addEquality(n.BinaryNode)
		}
		return true
	})
	for _, guard := range guards {
		if !s.readsWithin(guard) {
			s.claimTests = append(s.claimTests, claimTest{path: guard})
		}
	}
}

func leftOfIn(node ast.IsNode) ast.IsNode {
	if in, ok := node.(ast.NodeTypeIn); ok {
		return in.Left
	}
	isIn, _ := node.(ast.NodeTypeIsIn)
	return isIn.Left
}

func (s *Set) readEntities(literal cedar.Value) {
	eachEntity(literal, func(uid cedar.EntityUID) {
		switch {
		case string(uid.Type) == s.GroupType():
			s.groups[string(uid.ID)] = true
		case uid.Type == clientType:
			s.claimTests = append(s.claimTests, claimTest{path: claimPath{"sub"}})
		}
	})
}

func (s *Set) addEquality(n ast.BinaryNode) bool {
	_, leftIsList := n.Left.(ast.NodeTypeSet)
	_, rightIsList := n.Right.(ast.NodeTypeSet)
	return s.addEitherWay(n, !leftIsList && !rightIsList)
}

func (s *Set) addEitherWay(n ast.BinaryNode, single bool) bool {
	return s.addTest(n.Left, n.Right, single) || s.addTest(n.Right, n.Left, single)
}

// addTest notes a test, and reports true, if claim is a claim and sought is nil or holds only strings.
func (s *Set) addTest(claim, sought ast.IsNode, single bool) bool {
	path := claimPathOf(claim)
	literals, onlyStrings := literalsOf[cedar.String](sought)
	if path == nil || sought != nil && !onlyStrings {
		return false
	}
	test := claimTest{path: path, single: single}
	for _, literal := range literals {
		test.values = append(test.values, string(literal))
	}
	s.claimTests = append(s.claimTests, test)
	return true
}

// readsWithin reports whether the policies so far read the value at a path, or one inside it.
func (s *Set) readsWithin(path claimPath) bool {
	// The test that a guard belongs to is most often among the last.
	for _, test := range slices.Backward(s.claimTests) {
		if len(test.path) >= len(path) && slices.Equal(test.path[:len(path)], path) {
			return true
		}
	}
	return false
}

// claimPathOf returns nil for a node that is not a claim or a part of one.
func claimPathOf(node ast.IsNode) claimPath {
	access, ok := node.(ast.NodeTypeAccess)
	if !ok {
		return nil
	}
	if outer := claimPathOf(access.Arg); outer != nil {
		return append(outer, string(access.Value))
	}
	name, isClaim := strings.CutPrefix(string(access.Value), ClaimPrefix)
	if variable := variableOf(access.Arg); isClaim && (variable == Principal || variable == Context) {
		return claimPath{name}
	}
	return nil
}
