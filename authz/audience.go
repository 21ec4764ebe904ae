package authz

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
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
		audiences = p.members(extra)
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
	for _, test := range p.claimTests {
		if !p.isMembership(test) {
			names = append(names, test.path.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// someone is the subject of the audiences that are made up.
const someone = "someone"

// members returns Anyone and the members, whose names differ from those of the extra audiences.
func (p *Policies) members(extra []Audience) []Audience {
	tests := p.memberships()
	taken := map[string]bool{Anyone: true}
	for _, audience := range extra {
		taken[audience.Name] = true
	}
	type member struct{ claim, group string }
	seen := map[member]bool{}
	var members []Audience
	for _, test := range tests {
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
			claims := p.outsider()
			claims.set(test.path, test.claimOf(group))
			members = append(members, Audience{Name: name, Claims: claims})
		}
	}
	slices.SortFunc(members, func(a, b Audience) int { return cmp.Compare(a.Name, b.Name) })
	return append([]Audience{{Name: Anyone, Claims: p.outsider()}}, members...)
}

// memberships returns each way in which the policies name groups or roles. The first is by their entities.
func (p *Policies) memberships() []claimTest {
	groups := maps.Clone(p.groups)
	if p.asksForParents {
		p.entities.addNamed(p.GroupType(), groups)
	}
	tests := []claimTest{{path: p.pathOf(cmp.Or(p.GroupClaimName, "groups")), values: slices.Sorted(maps.Keys(groups))}}
	for _, test := range p.claimTests {
		if p.isMembership(test) {
			tests = append(tests, test)
		}
	}
	slices.SortStableFunc(tests[1:], func(a, b claimTest) int { return slices.Compare(a.path, b.path) })
	return tests
}

// outsider returns the claims of a caller whom no policy names. Each claim in which the policies look
// for a group is there and empty, because a policy that reads an absent claim denies every call.
func (p *Policies) outsider() Claims {
	subject := someone
	for p.literals[subject] {
		subject += "-else"
	}
	claims := Claims{"sub": subject}
	for _, test := range p.claimTests {
		if p.isMembership(test) {
			claims.set(test.path, test.claimOf())
		}
	}
	return claims
}

var namesGroups = regexp.MustCompile(`(?i)(group|role)s?$`)

// isMembership reports whether a test looks for named groups or roles.
func (p *Policies) isMembership(test claimTest) bool {
	name := test.path.String()
	return len(test.values) > 0 && (name == p.GroupClaimName || name == p.RoleClaimName || namesGroups.MatchString(name))
}

// pathOf returns where a token has the claim that a setting names. Dots lead into objects,
// unless the name is a URL or a policy reads it as one claim.
func (p *Policies) pathOf(name string) claimPath {
	isWhole := func(test claimTest) bool { return test.path[0] == name }
	if strings.Contains(name, "/") || slices.ContainsFunc(p.claimTests, isWhole) {
		return claimPath{name}
	}
	return strings.Split(name, ".")
}

// set replaces whatever is in the way of the path.
func (c Claims) set(path claimPath, value any) {
	object := map[string]any(c)
	for _, key := range path[:len(path)-1] {
		inner, isObject := object[key].(map[string]any)
		if !isObject {
			inner = map[string]any{}
			object[key] = inner
		}
		object = inner
	}
	object[path[len(path)-1]] = value
}
