package vmcptest

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const unpaired = -1

// pair gives as many expected calls as possible a call of their own that fits. It returns the
// position of the expected call for each one that was made, or unpaired. Where it has a choice, it keeps their order.
func pair(expected []expectedCall, made []report.TestCall) []int {
	fitting := fittingCalls(expected, made)
	partners := slices.Repeat([]int{unpaired}, len(made))
	var tried []bool
	var place func(want int) bool
	place = func(want int) bool {
		if free := slices.IndexFunc(fitting[want], func(call int) bool { return partners[call] == unpaired }); free >= 0 {
			partners[fitting[want][free]] = want
			return true
		}
		// Each call that fits is taken, but its partner may fit another.
		for _, call := range fitting[want] {
			if tried[call] {
				continue
			}
			tried[call] = true
			if place(partners[call]) {
				partners[call] = want
				return true
			}
		}
		return false
	}
	for want := range expected {
		tried = make([]bool, len(made))
		place(want)
	}
	return partners
}

// fittingCalls returns, for each expected call, the positions of the calls that have its tool and all of its arguments.
func fittingCalls(expected []expectedCall, made []report.TestCall) [][]int {
	sent := make([]map[string]string, len(made))
	for i, call := range made {
		sent[i] = canonical(yamlfile.FieldsOf(call.Arguments))
	}
	fitting := make([][]int, len(expected))
	for i, want := range expected {
		wanted := canonical(yamlfile.Fields(want.Arguments))
		for position, call := range made {
			if call.Tool == want.Tool && includes(sent[position], wanted) {
				fitting[i] = append(fitting[i], position)
			}
		}
	}
	return fitting
}

// canonical spells equal values alike. A whole number keeps every digit, since ToolHive rounds a long id and a test must show that.
func canonical(fields yamlfile.Fields) map[string]string {
	spelt := make(map[string]string, len(fields))
	for name, value := range fields {
		value = value.Clone()
		_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false)) // What it refuses stays as it was written.
		spelt[name] = string(value)
	}
	return spelt
}

func includes(all, some map[string]string) bool {
	for name, value := range some {
		if all[name] != value {
			return false
		}
	}
	return true
}

// An order holds the pairs of tools, by <backend>.<own name>, whose calls always come in the same order.
type order map[[2]string]bool

// orderOf finds the tools of a composite, which may be nil, whose steps all wait for each other.
// A call does not say which step made it, so one pair of steps that may run at once frees their tools.
func orderOf(c *surface.Composite) order {
	fixed := order{}
	if c == nil {
		return fixed
	}
	dependsOn := map[string][]string{}
	for _, step := range c.Steps {
		dependsOn[step.ID] = step.DependsOn
	}
	waitsFor := map[string][]string{}
	for id := range dependsOn {
		waitsFor[id] = tree.Reachable(id, func(id string) []string { return dependsOn[id] })
	}
	for _, a := range c.Calls {
		for _, b := range c.Calls {
			if a.Target == nil || b.Target == nil {
				continue
			}
			first, second := &c.Steps[a.Index], &c.Steps[b.Index]
			inTurn := slices.Contains(waitsFor[first.ID], second.ID) || slices.Contains(waitsFor[second.ID], first.ID)
			if first == second {
				inTurn = !first.Is(toolhive.StepForEach)
			}
			tools := [2]string{a.Target.Origin(), b.Target.Origin()}
			soFar, seen := fixed[tools]
			fixed[tools] = inTurn && (soFar || !seen)
		}
	}
	return fixed
}

// firstOutOfOrder returns two expected calls of which the later one was made first, as it always will be.
func (o order) firstOutOfOrder(made []report.TestCall, partners []int) (earlier, later int, found bool) {
	for i := range made {
		for j := i + 1; j < len(made); j++ {
			if partners[j] != unpaired && partners[i] > partners[j] && o[[2]string{made[i].Tool, made[j].Tool}] {
				return partners[j], partners[i], true
			}
		}
	}
	return 0, 0, false
}
