// What the policies ask of a caller's claims.

package authz

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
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

// callerTests are all that some policies ask of a caller.
type callerTests struct {
	*Set
	// groups holds those that the policies name as entities.
	groups map[string]bool
	// asksForParents is set if some policy asks what the caller is in.
	asksForParents bool
	// memberships look for named groups or roles in a claim, and others are the rest.
	memberships, others []claimTest
	// guards are the claims that "has" asks for. Read holds those that are read, or that hold one which is.
	guards []claimPath
	read   map[string]bool
}

func (s *Set) callerTests() *callerTests {
	c := &callerTests{Set: s, groups: map[string]bool{}, read: map[string]bool{}}
	for _, p := range s.Statements {
		ast.Inspect(eval.PolicyToNode(p.tree), c.visit)
	}
	for _, guard := range c.guards {
		if !c.read[guard.String()] {
			c.others = append(c.others, claimTest{path: guard})
		}
	}
	if c.asksForParents {
		s.entities.addNamed(s.GroupType(), c.groups)
	}
	slices.SortStableFunc(c.memberships, func(a, b claimTest) int { return slices.Compare(a.path, b.path) })
	return c
}

// visit returns false if it has dealt with the node's children too.
func (c *callerTests) visit(node ast.IsNode) bool {
	switch n := node.(type) {
	case ast.NodeValue:
		eachEntity(n.Value, c.addEntity)
	case ast.NodeTypeIn:
		c.asksForParents = c.asksForParents || variableOf(n.Left) == Principal
	case ast.NodeTypeIsIn:
		c.asksForParents = c.asksForParents || variableOf(n.Left) == Principal
	case ast.NodeTypeHas:
		if path := claimPathOf(ast.NodeTypeAccess(n)); path != nil {
			c.guards = append(c.guards, path)
			return false
		}
	case ast.NodeTypeAccess:
		return !c.addTest(n, nil, false)
	case ast.NodeTypeContains:
		return !c.addTest(n.Left, n.Right, false) && !c.addTest(n.Right, n.Left, true)
	case ast.NodeTypeContainsAny:
		return !c.addEitherWay(n.BinaryNode, false)
	case ast.NodeTypeContainsAll:
		return !c.addEitherWay(n.BinaryNode, false)
	case ast.NodeTypeEquals:
		return !c.addEquality(n.BinaryNode)
	case ast.NodeTypeNotEquals:
		return !c.addEquality(n.BinaryNode)
	}
	return true
}

func (c *callerTests) addEntity(uid cedar.EntityUID) {
	switch {
	case string(uid.Type) == c.GroupType():
		c.groups[string(uid.ID)] = true
	case uid.Type == clientType:
		c.others = append(c.others, claimTest{path: claimPath{"sub"}})
	}
}

func (c *callerTests) addEquality(n ast.BinaryNode) bool {
	_, leftIsList := n.Left.(ast.NodeTypeSet)
	_, rightIsList := n.Right.(ast.NodeTypeSet)
	return c.addEitherWay(n, !leftIsList && !rightIsList)
}

func (c *callerTests) addEitherWay(n ast.BinaryNode, single bool) bool {
	return c.addTest(n.Left, n.Right, single) || c.addTest(n.Right, n.Left, single)
}

// addTest notes a test, and reports true, if claim is a claim and sought is nil or holds only strings.
func (c *callerTests) addTest(claim, sought ast.IsNode, single bool) bool {
	path := claimPathOf(claim)
	literals, onlyStrings := literalsOf[cedar.String](sought)
	if path == nil || sought != nil && !onlyStrings {
		return false
	}
	for i := range path {
		c.read[path[:i+1].String()] = true
	}
	test := claimTest{path: path, single: single}
	for _, literal := range literals {
		test.values = append(test.values, string(literal))
	}
	if len(test.values) > 0 && c.holdsGroups(path.String()) {
		c.memberships = append(c.memberships, test)
	} else {
		c.others = append(c.others, test)
	}
	return true
}

var namesGroups = regexp.MustCompile(`(?i)(group|role)s?$`)

// holdsGroups reports whether the settings or its name say that a claim has groups or roles.
func (s *Source) holdsGroups(claim string) bool {
	return claim == s.GroupClaimName || claim == s.RoleClaimName || namesGroups.MatchString(claim)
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
