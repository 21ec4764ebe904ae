package authz

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// An Audience is a caller that policies can tell from others.
type Audience struct {
	Name   string
	Claims Claims
}

// Anyone is the name of the audience that is in no group and has no role.
const Anyone = "anyone"

// Audiences returns Anyone, then a member of each group or role that the policies name, sorted by
// name, and then the extra ones. A member has the name of its group. If another audience has that
// name, the claim is added to it, as in "admin (roles)".
//
// There are no members if the policies are nil or cannot be evaluated, or if every caller is anonymous.
func (p *Policies) Audiences(extra []Audience) []Audience {
	audiences := []Audience{{Name: Anyone, Claims: Claims{"sub": someone}}}
	switch {
	case p != nil && p.Anonymous:
		audiences[0].Claims = Claims{"sub": anonymousClaims().subject()}
	case p != nil && p.Err() == nil:
		audiences = p.callerTests().audiences(extra)
	}
	return append(audiences, extra...)
}

// OtherClaims returns the claims that the policies test and that tell none of their
// own audiences apart, sorted. A caller who has those may get other tools than any audience.
func (p *Policies) OtherClaims() []string {
	if p == nil || p.Anonymous || p.Err() != nil {
		return nil
	}
	var names []string
	for _, test := range p.callerTests().others {
		names = append(names, test.path.String())
	}
	return text.Distinct(names)
}

// UnmetPermits returns the label of each permit that may let some caller call a tool, and that is
// for none of the audiences, as one is that demands two groups at once.
func (p *Policies) UnmetPermits(audiences []Audience) []string {
	if p == nil || p.Anonymous || p.Err() != nil {
		return nil
	}
	e := p.newEvaluator(nil)
	e.view = e.everyCaller(theTool | theArguments)
	unmet := slices.DeleteFunc(slices.Clone(p.Statements), func(s *Policy) bool { return s.Forbids || !e.mayApply(s) })
	for _, audience := range audiences {
		e = p.newEvaluator(audience.Claims)
		e.view = view{open: theTool | theArguments}
		unmet = slices.DeleteFunc(unmet, e.mayApply)
	}
	var labels []string
	for _, s := range unmet {
		labels = append(labels, p.Label(s.Position))
	}
	return labels
}

func (e *evaluator) mayApply(p *Policy) bool { return e.policy(p, Tool{})&isTrue != 0 }

// someone is the subject of the audiences that are made up.
const someone = "someone"

// audiences returns Anyone and the members, whose names differ from those of the extra audiences.
func (c *callerTests) audiences(extra []Audience) []Audience {
	taken := map[string]bool{Anyone: true}
	for _, audience := range extra {
		taken[audience.Name] = true
	}
	type member struct{ claim, group string }
	seen := map[member]bool{}
	outsider := c.outsider()
	byEntity := claimTest{path: c.pathOf(cmp.Or(c.GroupClaimName, "groups")), values: slices.Sorted(maps.Keys(c.groups))}
	var members []Audience
	for _, test := range append([]claimTest{byEntity}, c.memberships...) {
		for _, group := range test.values {
			m := member{test.path.String(), group}
			if seen[m] {
				continue
			}
			seen[m] = true
			name := group
			for taken[name] {
				name = fmt.Sprintf("%s (%s)", name, m.claim)
			}
			taken[name] = true
			members = append(members, Audience{Name: name, Claims: outsider.with(test.path, test.claimOf(group))})
		}
	}
	slices.SortFunc(members, func(a, b Audience) int { return cmp.Compare(a.Name, b.Name) })
	return append([]Audience{{Name: Anyone, Claims: outsider}}, members...)
}

// outsider returns the claims of a caller whom no policy names. Each claim in which the policies look
// for a group is there and empty, because a policy that reads an absent claim denies every call.
func (c *callerTests) outsider() Claims {
	subject := someone
	for literals := literalsIn(c.Statements); literals[subject] || c.entityStrings[subject]; {
		subject += "-else"
	}
	claims := Claims{"sub": subject}
	for _, test := range c.memberships {
		claims = claims.with(test.path, test.claimOf())
	}
	return claims
}

// pathOf returns where a token has the claim that a setting names. Dots lead into objects,
// unless the name is a URL or a policy reads it as one claim.
func (c *callerTests) pathOf(name string) claimPath {
	isWhole := func(test claimTest) bool { return test.path[0] == name }
	if strings.Contains(name, "/") || slices.ContainsFunc(c.memberships, isWhole) {
		return claimPath{name}
	}
	return strings.Split(name, ".")
}

// with returns a copy that has a value at a path, in place of whatever is in its way.
func (c Claims) with(path claimPath, value any) Claims {
	if len(path) > 1 {
		inner, _ := c[path[0]].(map[string]any)
		value = map[string]any(Claims(inner).with(path[1:], value))
	}
	copied := Claims{}
	maps.Copy(copied, c)
	copied[path[0]] = value
	return copied
}
