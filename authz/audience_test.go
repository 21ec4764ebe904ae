package authz

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestAudiences(t *testing.T) {
	const hierarchy = `[{"uid": {"type": "THVGroup", "id": "dev"}, "attrs": {}, "parents": [{"type": "Role", "id": "writer"}]}]`
	for _, c := range []struct {
		condition, entities string
		names               toolhive.ClaimNames
		// want has each audience's name and claims. The first must get no tool, and the others one.
		want, otherClaims string
	}{
		{condition: `principal in THVGroup::"b" || principal in [THVGroup::"a", Team::"c"]`, want: `anyone {}; a {"groups":["a"]}; b {"groups":["b"]}`},
		{condition: `principal in Team::"a"`, names: toolhive.ClaimNames{GroupEntityType: "Team", GroupClaimName: "org.teams"},
			want: `anyone {}; a {"org":{"teams":["a"]}}`},
		{condition: `principal in THVGroup::"a"`, names: toolhive.ClaimNames{GroupClaimName: "https://example.com/teams"},
			want: `anyone {}; a {"https://example.com/teams":["a"]}`},
		{condition: `principal in Role::"writer"`, entities: hierarchy, want: `anyone {}; dev {"groups":["dev"]}`},
		{condition: `principal has claim_groups && principal.claim_groups.contains("a") || principal in THVGroup::"a"`,
			want: `anyone {"groups":[]}; a {"groups":["a"]}`},
		{condition: `context.claim_roles.containsAny(["a"]) || principal in THVGroup::"a"`,
			want: `anyone {"roles":[]}; a {"groups":["a"],"roles":[]}; a (roles) {"roles":["a"]}`},
		{condition: `principal has claim_realm_access.roles && principal.claim_realm_access.roles.contains("a")`,
			want: `anyone {"realm_access":{"roles":[]}}; a {"realm_access":{"roles":["a"]}}`},
		{condition: `principal.claim_hats.contains("a")`, names: toolhive.ClaimNames{RoleClaimName: "hats"}, want: `anyone {"hats":[]}; a {"hats":["a"]}`},
		{condition: `context.claim_role == "a" || ["b"].contains(context.claim_role)`, want: `anyone {"role":""}; a {"role":"a"}; b {"role":"b"}`},
		{condition: `principal in THVGroup::"anyone"`, want: `anyone {}; anyone (groups) {"groups":["anyone"]}`},
		{condition: `principal == Client::"someone" || context has claim_staff || principal.claim_email like "*@example.com"`,
			want: `anyone {}`, otherClaims: "email staff sub"},
		{condition: `principal.claim_groups.contains(resource.name)`, want: `anyone {}`, otherClaims: "groups"},
	} {
		p := &Policies{Set: Parse(Source{Texts: []string{when(c.condition)}, Entities: c.entities, ClaimNames: c.names}), nestedClaims: true}
		var got []string
		for i, audience := range p.Audiences(nil) {
			grants, err := p.Grants(audience.Claims, []surface.Served{{Name: "tool", Composite: &surface.Composite{}}})
			if err != nil || grants[0].Callable != (i > 0) {
				t.Errorf("%s: %s has %+v, %v", c.condition, audience.Name, grants, err)
			}
			delete(audience.Claims, "sub")
			claims, _ := json.Marshal(audience.Claims)
			got = append(got, audience.Name+" "+string(claims))
		}
		if strings.Join(got, "; ") != c.want || strings.Join(p.OtherClaims(), " ") != c.otherClaims {
			t.Errorf("%s:\ngot  %s, and %q\nwant %s, and %q", c.condition, strings.Join(got, "; "), p.OtherClaims(), c.want, c.otherClaims)
		}
	}
}

func TestExtraAudiencesComeLastAndKeepTheirNames(t *testing.T) {
	named := policiesOf(when(`principal in THVGroup::"ops"`))
	anonymous := policiesOf(named.Texts...)
	anonymous.Anonymous = true
	for policies, want := range map[*Policies][]string{
		named: {Anyone, "ops (groups)", "ops"}, anonymous: {Anyone, "ops"}, {Unread: "it is missing"}: {Anyone, "ops"}, nil: {Anyone, "ops"},
	} {
		var got []string
		for _, audience := range policies.Audiences([]Audience{{Name: "ops", Claims: Claims{"sub": "ada"}}}) {
			got = append(got, audience.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
