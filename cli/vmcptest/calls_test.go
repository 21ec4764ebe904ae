package vmcptest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Calls that may run at once arrive in any order, and the verdict must be the same in each.
func TestEveryOrderOfArrivalIsPaired(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var made []report.TestCall
		var expected []expectedCall
		for range 1 + random.IntN(6) {
			tool, a, b := fmt.Sprint("pods.", random.IntN(2)), random.IntN(2), random.IntN(2)
			made = append(made, report.TestCall{Tool: tool, Arguments: fmt.Appendf(nil, `{"a":%d,"b":%d}`, a, b)})
			// An expected call gives only some of the arguments, so it may fit several.
			want := expectedCall{Tool: tool, Arguments: arguments{}}
			if random.IntN(2) == 0 {
				want.Arguments["a"] = fmt.Appendf(nil, "%d.0", a)
			}
			if random.IntN(2) == 0 {
				want.Arguments["b"] = fmt.Append(nil, b)
			}
			expected = append(expected, want)
		}
		random.Shuffle(len(made), func(i, j int) { made[i], made[j] = made[j], made[i] })
		if partners := pair(expected, made); slices.Contains(partners, unpaired) {
			t.Fatalf("%v and %v are paired as %v", expected, made, partners)
		}
		expected[0].Arguments["a"] = jsontext.Value("2")
		if partners := pair(expected, made); slices.Contains(partners, 0) {
			t.Fatalf("%v is paired with one of %v", expected[0], made)
		}
	}
}

func TestARoundedNumberIsAnotherArgument(t *testing.T) {
	expected := []expectedCall{{Tool: "chat.delete", Arguments: arguments{"id": jsontext.Value("9007199254740993")}}}
	for sent, want := range map[string]int{`{"id": 9007199254740993}`: 0, `{"id": 9007199254740992}`: unpaired} {
		if got := pair(expected, []report.TestCall{{Tool: "chat.delete", Arguments: jsontext.Value(sent)}}); got[0] != want {
			t.Errorf("%s is paired with %d, want %d", sent, got[0], want)
		}
	}
}

func TestOnlyDependsOnOrdersCalls(t *testing.T) {
	w := fixture.New(t)
	w.Put(`{kind: MCPServer, metadata: {name: b}, lists: [{name: first}, {name: left}, {name: right}, {name: each}, {name: twice}]}`)
	v, _ := w.Decode(`
spec:
  config:
    compositeTools:
    - name: flow
      steps:
      - {id: first, tool: b_first}
      - {id: left, tool: b_left, dependsOn: [first]}
      - {id: right, tool: b.right, dependsOn: [first]}
      - {id: each, type: forEach, dependsOn: [left], step: {id: one, tool: b_each}}
      - {id: once, tool: b_twice, dependsOn: [each]}
      - {id: again, tool: b_twice, dependsOn: [once]}`).(*toolhive.VirtualMCPServer)
	fixed := orderOf(w.Report(v).CompositeNamed("flow"))
	for tools, want := range map[[2]string]bool{
		{"b.first", "b.left"}: true, {"b.first", "b.twice"}: true, {"b.twice", "b.twice"}: true, {"b.each", "b.twice"}: true,
		{"b.left", "b.right"}: false, {"b.right", "b.each"}: false, {"b.each", "b.each"}: false,
	} {
		if fixed[tools] != want {
			t.Errorf("the order of %v is fixed: %t, want %t", tools, fixed[tools], want)
		}
	}
}
