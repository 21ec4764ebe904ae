package authz

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

const permitAll = "permit(principal, action, resource);"

func when(condition string) string {
	return "permit(principal, action, resource) when { " + condition + " };"
}

func policiesOf(texts ...string) *Policies {
	return &Policies{Set: Parse(Source{Texts: texts}), server: "tools", nestedClaims: true}
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func randomCondition(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(3) == 0 {
		return pick(random, "true", "false", "1", `principal in THVGroup::"dev"`, `principal == Client::"ada"`, `principal in Team::"dev"`,
			`resource == Tool::"a_read"`, `resource != Tool::"b_read"`, `resource in [Tool::"a_write", Tool::"b_read"]`, `resource in MCP::"tools"`,
			`resource is Tool in MCP::"other"`, "resource has readOnlyHint", "resource.readOnlyHint", "resource.readOnly", `resource.name like "a_*"`,
			`["b_write"].contains(resource.name)`, "principal.claim_tools.contains(resource.name)", "context has arg_path", `context.arg_path == "/"`,
			"resource.name == resource.feature", `decimal(resource.name).lessThan(decimal("2.0"))`, `{n: resource.name}.n like "*_write"`,
			`(if resource has readOnlyHint then resource.name else "") like "b*"`, "context.claim_admin")
	}
	part := func() string { return "(" + randomCondition(random, depth-1) + ")" }
	return pick(random, part()+" && "+part(), part()+" || "+part(), "!"+part(), "if "+part()+" then "+part()+" else "+part())
}

// TestDecisionsAreCedarsOwn compares our terms and classes with Cedar's evaluation of
// whole policies for each tool, and checks that the view of any caller includes each caller's.
func TestDecisionsAreCedarsOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var tools []surface.Served
	for _, name := range []string{"a_read", "a_write", "a_other", "b_read", "b_write", "c_write", "c_mine", "c_other", "tool", "1.5", "2.5"} {
		for _, hint := range []catalog.Hint{catalog.Unset, catalog.False, catalog.True} {
			tools = append(tools, surface.Served{Name: name, Hints: catalog.Hints{ReadOnly: hint}, Composite: &surface.Composite{}})
		}
	}
	allowed := 0
	for range 400 {
		whole := cedar.NewPolicySet()
		texts := make([]string, 1+random.IntN(3))
		for i := range texts {
			texts[i] = fmt.Sprintf("%s(%s, action, %s) %s { %s };", pick(random, "permit", "permit", "forbid"),
				pick(random, "principal", `principal in THVGroup::"dev"`), pick(random, "resource", "resource", `resource == Tool::"a_read"`),
				pick(random, "when", "unless"), randomCondition(random, 2))
			var parsed cedar.Policy
			if err := parsed.UnmarshalCedar([]byte(texts[i])); err != nil {
				t.Fatal(texts[i], err)
			}
			whole.Add(cedar.PolicyID(fmt.Sprint(i)), &parsed)
		}
		claims := pick(random, Claims{"sub": "ada", "groups": []any{"dev"}, "tools": []any{"c_mine"}, "admin": true}, Claims{"sub": "bob"})
		p := policiesOf(texts...)
		grants, err := p.Grants(claims, tools)
		if err != nil {
			t.Fatal(texts, err)
		}
		request := p.newEvaluator(claims)
		for i, tool := range tools {
			request.setTool(p.ToolOf(tool))
			decision, diagnostic := cedar.Authorize(whole, request, request.request())
			want := decision == cedar.Allow && len(diagnostic.Errors) == 0
			if want != grants[i].Listed || want && !p.Prober().Callable(p.ToolOf(tool)) {
				t.Fatalf("%q, %v, %v: Cedar allows it: %v, and we say %q", texts, claims, p.ToolOf(tool), want, grants[i].Refusal)
			}
			if want {
				allowed++
			}
		}
	}
	if allowed < 1000 {
		t.Errorf("only %d calls were allowed", allowed)
	}
}

func TestSourcesPastALimitAreNotParsed(t *testing.T) {
	for _, c := range []struct {
		source Source
		limit  string
	}{
		{Source{Texts: []string{when(strings.Repeat("(", 200_000))}}, "nested brackets"},
		{Source{Texts: []string{when(strings.Repeat(`/* " */ [`, 20_000))}}, "nested brackets"},
		{Source{Texts: []string{when(strings.Repeat("if ", 50_000))}}, "operators"},
		{Source{Texts: []string{when(strings.Repeat("!", 100_000) + "true")}}, "operators"},
		{Source{Texts: []string{when(strings.Repeat("1+", 100_000) + "1")}}, "operators"},
		{Source{Texts: []string{when("context has a" + strings.Repeat(" . a", 1000))}}, "attributes in a row"},
		{Source{Texts: []string{when(`"` + strings.Repeat("a", 3000) + `" like "*b"`)}}, "quoted string"},
		{Source{Texts: []string{strings.Repeat(permitAll, MaxPolicies+1)}}, "statements"},
		{Source{Texts: make([]string, MaxPolicies+1)}, "statements"},
		{Source{Texts: []string{permitAll + strings.Repeat(" ", MaxBytes)}}, "256 KiB"},
		{Source{Texts: []string{permitAll}, Entities: strings.Repeat("[", 100_000)}, "nested brackets"},
	} {
		if set := Parse(c.source); !strings.Contains(set.OverLimit, c.limit) || set.Statements != nil {
			t.Errorf("want the limit on %s, got %q", c.limit, set.OverLimit)
		}
	}
}

func TestWorkIsBoundedAndToolsOfOneClassCostOneEvaluation(t *testing.T) {
	tools := make([]surface.Served, 20_000)
	for i := range tools {
		tools[i] = surface.Served{Name: fmt.Sprint("tool_", i), Composite: &surface.Composite{}}
	}
	many := func(condition string) *Policies {
		texts := make([]string, MaxPolicies)
		for i := range texts {
			texts[i] = when(fmt.Sprintf(condition, i))
		}
		return policiesOf(texts...)
	}
	if _, err := many(`context has claim_%d && resource.readOnlyHint`).Grants(Claims{"sub": "ada"}, tools); err != nil {
		t.Errorf("policies that cannot tell the tools apart: %v", err)
	}
	if _, err := many(`resource.name like "*%d*"`).Grants(Claims{"sub": "ada"}, tools); !errors.Is(err, ErrTooCostly) {
		t.Errorf("policies that match every name: %v", err)
	}
}

func TestCanonicalFormHasNoLayoutOrderOrComments(t *testing.T) {
	for written, want := range map[string]string{
		"@id(\"a\") permit (principal,action,resource) // all\n;":                                                                    permitAll,
		"forbid(principal, action in [Action::\"b\", Action::\"a\"], resource)\n\twhen {[\"y ( \", \"x\"].contains(resource.name)};": `forbid(principal, action in [Action::"a", Action::"b"], resource) when { ["x", "y ( "].contains(resource.name) };`,
	} {
		if got := Parse(Source{Texts: []string{written}}).Statements[0].Canonical; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzPolicies(f *testing.F) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 30 {
		f.Add(when(randomCondition(random, 2))+" /* ; */ forbid(", `[{"uid":{"type":"A","id":"b"},"attrs":{"c":[1]},"parents":[]}]`)
	}
	f.Fuzz(func(t *testing.T, policy, entities string) {
		p := &Policies{Set: Parse(Source{Texts: []string{policy}, Entities: entities}), Anonymous: true}
		if p.Err() != nil {
			return
		}
		if !IsStatement(p.Statements[0].Text) {
			t.Errorf("the first statement of %q is not %q", policy, p.Statements[0].Text)
		}
		_, _ = p.Grants(nil, []surface.Served{{Name: "a_read", Composite: &surface.Composite{}}})
	})
}

// TestGrantsHoldForEveryCall has Cedar judge whole policies on calls with arguments.
func TestGrantsHoldForEveryCall(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	tools := []surface.Served{{Name: "a_read", Composite: &surface.Composite{}}, {Name: "b_write", Composite: &surface.Composite{}}}
	calls := []cedar.RecordMap{nil, {"arg_path": cedar.String("/")}, {"arg_path": cedar.String("/tmp")}}
	claims := Claims{"sub": "ada", "groups": []any{"dev"}}
	unlistedCalls := 0
	for range 1000 {
		texts := make([]string, 1+random.IntN(3))
		for i := range texts {
			ofArguments := pick(random, "true", `context.arg_path == "/"`, "resource has arg_path", `{r: resource}.r.arg_path like "/t*"`)
			texts[i] = fmt.Sprintf("%s(principal, action, resource) when { %s } %s { %s };",
				pick(random, "permit", "permit", "forbid"), ofArguments, pick(random, "when", "unless"), randomCondition(random, 1))
		}
		whole, err := cedar.NewPolicySetFromBytes("", []byte(strings.Join(texts, "")))
		expect.NoError(t, err)
		p := policiesOf(texts...)
		grants, err := p.Grants(claims, tools)
		expect.NoError(t, err)
		request := p.newEvaluator(claims)
		for i, grant := range grants {
			request.setTool(p.ToolOf(tools[i]))
			for _, request.arguments = range calls {
				decision, diagnostic := cedar.Authorize(whole, request, request.request())
				allowed := decision == cedar.Allow && len(diagnostic.Errors) == 0
				if allowed && !grant.Callable || !allowed && len(diagnostic.Errors) == 0 && grant.Callable && !grant.ByArguments {
					t.Fatalf("%q, %s with %v: Cedar allows it: %v, and we say %+v", texts, tools[i].Name, request.arguments, allowed, grant)
				}
				if allowed && !grant.Listed {
					unlistedCalls++
				}
			}
		}
	}
	if unlistedCalls < 100 {
		t.Errorf("only %d calls of unlisted tools were allowed", unlistedCalls)
	}
}

func TestWhichFeaturesPoliciesMayAllow(t *testing.T) {
	for policies, want := range map[string][2]bool{
		permitAll: {true, true},
		`permit(principal, action == Action::"call_tool", resource);`:                          {false, false},
		`permit(principal, action, resource == Tool::"a");`:                                    {false, false},
		`permit(principal, action in [Action::"get_prompt"], resource in MCP::"tools");`:       {true, false},
		permitAll + "\n" + `forbid(principal, action, resource is Prompt);`:                    {false, true},
		permitAll + "\n" + `forbid(principal, action == Action::"read_resource", resource);`:   {true, false},
		permitAll + "\n" + `forbid(principal in THVGroup::"dev", action, resource is Prompt);`: {true, true},
	} {
		p := policiesOf(strings.Split(policies, "\n")...)
		if got := [2]bool{p.MayAllow(Prompts), p.MayAllow(Resources)}; got != want {
			t.Errorf("%s: prompts and resources are %v, want %v", policies, got, want)
		}
	}
}
