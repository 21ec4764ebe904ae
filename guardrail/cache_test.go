package guardrail

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// compiled returns the tool expression of a guardrail.
func compiled(t *testing.T, source string) *expression {
	t.Helper()
	set, err := Parse(fmt.Appendf(nil, "- {name: a, tool: %q}", source))
	expect.NoError(t, err)
	return set.guardrails[0].tool
}

// otherValues returns values that differ from the zero value of a type, and from each other.
func otherValues(t *testing.T, of reflect.Type) []any {
	t.Helper()
	switch of {
	case reflect.TypeFor[string]():
		return []any{"x", "y"}
	case reflect.TypeFor[bool]():
		return []any{true}
	case reflect.TypeFor[int]():
		return []any{1, 2}
	case reflect.TypeFor[[]string]():
		return []any{[]string{""}, []string{"x"}, []string{"xy"}, []string{"x", "y"}, []string{"y", "x"}}
	case reflect.TypeFor[map[string]string]():
		return []any{map[string]string{"x": ""}, map[string]string{"y": ""}, map[string]string{"x": "y"}, map[string]string{"xy": ""}}
	default:
		t.Fatalf("this test has no values of type %s", of)
		return nil
	}
}

// The fields are found by reflection, so a new one that the key leaves out fails this test.
func TestTheKeyHoldsEveryFieldOfEveryVariable(t *testing.T) {
	cache := NewCache()
	e := compiled(t, `server.anonymous && size(tools) > 0`)
	seen := map[cacheKey]string{}
	expectNew := func(what string, e *expression, server Server, own, other Tool, batch int) {
		other.Backend += "-other" // This puts it in a batch of its own.
		in := newInput(cache, server, []Tool{own, other})
		key := in.keyOf(e, in.batches[batch])
		if earlier, repeated := seen[key]; repeated {
			t.Errorf("%s has the key of %s", what, earlier)
		}
		seen[key] = what
	}
	expectNew("the zero input", e, Server{}, Tool{}, Tool{}, 0)
	expectNew("another batch", e, Server{}, Tool{}, Tool{}, 1)
	expectNew("another expression", compiled(t, `server.anonymous && size(tools) > 1`), Server{}, Tool{}, Tool{}, 0)

	vary := func(variable any, check func(what string)) {
		fields := reflect.ValueOf(variable).Elem()
		for field, value := range fields.Fields() {
			for _, other := range otherValues(t, field.Type) {
				value.Set(reflect.ValueOf(other))
				check(fmt.Sprintf("%s = %#v", field.Name, other))
			}
			value.SetZero()
		}
	}
	var server Server
	var tool Tool
	ofOneTool := compiled(t, "tool.readOnly")
	expectNew("the zero tool", ofOneTool, Server{}, Tool{}, Tool{}, 0)
	vary(&server, func(what string) { expectNew("server."+what, e, server, Tool{}, Tool{}, 0) })
	vary(&tool, func(what string) { expectNew("tool."+what, ofOneTool, Server{}, tool, Tool{}, 0) })
	vary(&tool, func(what string) { expectNew("tools[1]."+what, e, Server{}, Tool{}, tool, 0) })
}

func TestTheCacheChangesNoVerdictAndNoCost(t *testing.T) {
	var expressions []*expression
	for _, source := range []string{
		`tool.readOnly || tool.name == "x"`,
		`tool.description != "x" || .server.anonymous`,
		`tool == .tools[0]`,
		`server.labels["x"] == "x" && dyn(tool).ownName == "x"`,
		`tools.all(t, t.?description.orValue("") == "x" || "x" in t.backends)`,
		`tools.exists(t, t.idempotent) || tool.openWorld || sets.intersects(tool.backends, server.backends)`,
		`[server].all(tools, tools.anonymous)`,
	} {
		expressions = append(expressions, compiled(t, source))
	}
	random := rand.New(rand.NewPCG(4, 0))
	word := func() string { return []string{"x", "y"}[random.IntN(2)] }
	coin := func() bool { return random.IntN(2) == 0 }
	cache := NewCache()
	for range 800 {
		server := Server{Labels: map[string]string{word(): word()}, Backends: []string{word()}, Anonymous: coin()}
		tools := make([]Tool, 1+random.IntN(2))
		for i := range tools {
			tools[i] = Tool{
				Name: word(), Backend: word(), OwnName: word(), Backends: []string{word()}, Description: word(),
				ReadOnly: coin(), OpenWorld: coin(), Idempotent: coin(),
			}
		}
		for _, e := range expressions {
			got, gotErr := newInput(cache, server, tools).ofEachTool(e)
			want, wantErr := newInput(nil, server, tools).ofEachTool(e)
			if !slices.Equal(got, want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
				t.Fatalf("%s for %+v with %+v: got %v, %v; want %v, %v", e.text, server, tools, got, gotErr, want, wantErr)
			}
		}
	}
}

func numberedTools(count int) []Tool {
	tools := make([]Tool, count)
	for i := range tools {
		tools[i] = Tool{Name: fmt.Sprint("files_tool_", i), Backend: fmt.Sprint("backend-", i/50)}
	}
	return tools
}

func TestAVerdictNearTheLimitIsTheSameWhateverWasCached(t *testing.T) {
	e := compiled(t, `tools.exists_one(t, t.name == tool.name) && !tool.name.endsWith("7")`)
	random := rand.New(rand.NewPCG(5, 0))
	verdicts := map[bool]bool{}
	for _, count := range []int{500, 560 + random.IntN(60), 800} {
		want, wantErr := newInput(nil, Server{}, numberedTools(count)).ofEachTool(e)
		verdicts[errors.Is(wantErr, ErrTooCostly)] = true
		cache := NewCache()
		for round := range 3 {
			got, err := newInput(cache, Server{}, numberedTools(count)).ofEachTool(e)
			if !slices.Equal(got, want) || !errors.Is(err, wantErr) {
				t.Errorf("%d tools, round %d: got %d offenders and %v, want %d and %v", count, round, len(got), err, len(want), wantErr)
			}
			for _, key := range cache.verdicts.Keys() {
				if random.IntN(4) == 0 {
					cache.verdicts.Remove(key)
				}
			}
		}
	}
	if len(verdicts) != 2 {
		t.Errorf("the sizes are all on one side of the limit: %v", verdicts)
	}
}
