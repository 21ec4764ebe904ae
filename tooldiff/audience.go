package tooldiff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// The changes to what an audience can do.
const (
	AccessGained ChangeType = "access-gained"
	AccessLost   ChangeType = "access-lost"
)

// TheCaller names the one audience of a comparison for given claims.
const TheCaller = "the caller"

// A right says which calls of a tool an audience may make.
type right int8

const (
	noCalls right = iota
	someCalls
	allCalls
)

// A reach is how one audience gets at one tool.
type reach struct {
	right right
	// byComposite is set if it can call a composite that runs the tool.
	byComposite bool
}

// A target is a tool that callers may reach. It stays the same when the vMCP renames a backend's tool.
type target struct {
	// name is the one that it is served by, or else its origin.
	name                 string
	isReadOnly, wasThere bool
}

// An audienceSide is one side's tools, with the position of each among the targets of both sides.
type audienceSide struct {
	policies *authz.Policies
	tools    []surface.Served
	// own has the target of each tool, and runs those of its steps.
	own  []int
	runs [][]int
}

// targets numbers the tools of both sides.
type targets struct {
	all       []target
	positions map[[2]string]int
}

func (t *targets) add(served surface.Served, isOld bool) int {
	key := [2]string{"", served.Name}
	if served.Tool != nil {
		key = [2]string{served.Tool.Backend.Name, served.Tool.Listed.Name}
	}
	position, isKnown := t.positions[key]
	if !isKnown {
		position = len(t.all)
		t.positions[key] = position
		t.all = append(t.all, target{name: key[0] + "." + key[1], wasThere: isOld})
	}
	t.all[position].name = cmp.Or(served.Name, t.all[position].name)
	t.all[position].isReadOnly = served.Hints.Claims(catalog.ReadOnly)
	return position
}

// sideOf leaves out the built-in tools, which no policy applies to.
func (t *targets) sideOf(policies *authz.Policies, tools []Tool, isOld bool) audienceSide {
	side := audienceSide{policies: policies}
	for _, tool := range tools {
		if tool.Tool == nil && tool.Composite == nil {
			continue
		}
		var runs []int
		if tool.Composite != nil {
			for run := range tool.Composite.Runs {
				runs = append(runs, t.add(surface.Served{Tool: run, Hints: run.Hints}, isOld))
			}
		}
		side.tools = append(side.tools, tool.Served)
		side.own = append(side.own, t.add(tool.Served, isOld))
		side.runs = append(side.runs, runs)
	}
	return side
}

// reachOf returns how a caller gets at each of n targets.
func (s audienceSide) reachOf(claims authz.Claims, n int) ([]reach, error) {
	reaches := make([]reach, n)
	if len(s.tools) == 0 {
		return reaches, nil
	}
	grants, err := s.policies.Grants(claims, s.tools)
	for i, grant := range grants {
		if !grant.Callable {
			continue
		}
		reaches[s.own[i]].right = allCalls
		if grant.ByArguments {
			reaches[s.own[i]].right = someCalls
		}
		for _, run := range s.runs[i] {
			reaches[run].byComposite = true
		}
	}
	return reaches, err
}

// A shift is one way in which an audience's reach of a tool changes.
type shift struct {
	what  ChangeType
	grade Grade
	// predicate is followed by the tools.
	predicate string
}

// shiftsOf grades a gain as less safe, unless it is of a read-only tool that is new to the vMCP.
func shiftsOf(before, after reach, t target) []shift {
	gain := LessSafe
	if t.isReadOnly && !t.wasThere {
		gain = Compatible
	}
	var shifts []shift
	switch {
	case before.right == after.right:
	case after.right == noCalls:
		shifts = append(shifts, shift{AccessLost, Breaking, "can no longer call"})
	case before.right == allCalls:
		shifts = append(shifts, shift{AccessLost, Breaking, "can now give only some arguments to"})
	case before.right == someCalls:
		shifts = append(shifts, shift{AccessGained, LessSafe, "can now give any arguments to"})
	case after.right == someCalls:
		shifts = append(shifts, shift{AccessGained, gain, "can now call, with some arguments,"})
	default:
		shifts = append(shifts, shift{AccessGained, gain, "can now call"})
	}
	switch {
	case before.byComposite == after.byComposite || before.right == allCalls || after.right == allCalls:
	case after.byComposite:
		shifts = append(shifts, shift{AccessGained, gain, "can now run, through a composite,"})
	default:
		shifts = append(shifts, shift{AccessLost, Compatible, "can no longer run, through a composite,"})
	}
	return shifts
}

// An audiencePair is one audience, with its claims on each side.
type audiencePair struct {
	name          string
	before, after authz.Claims
}

// pairAudiences returns those of either side. On a side that does not know it, an audience has its own
// claims and those that anyone has there, since a policy that reads an absent claim denies every call.
func pairAudiences(before, after []authz.Audience) []audiencePair {
	claimsIn := func(side []authz.Audience, audience authz.Audience) authz.Claims {
		if i := slices.IndexFunc(side, func(other authz.Audience) bool { return other.Name == audience.Name }); i >= 0 {
			return side[i].Claims
		}
		claims := maps.Clone(side[0].Claims)
		maps.Copy(claims, audience.Claims)
		return claims
	}
	var pairs []audiencePair
	seen := map[string]bool{}
	for _, audience := range slices.Concat(after, before) {
		if !seen[audience.Name] {
			seen[audience.Name] = true
			pairs = append(pairs, audiencePair{audience.Name, claimsIn(before, audience), claimsIn(after, audience)})
		}
	}
	return pairs
}

// compareAudiences returns what each audience gains and loses. Those that fare alike share a change.
func (c *serverComparison) compareAudiences(audiences []audiencePair, before, after []Tool) ([]Change, error) {
	known := targets{positions: map[[2]string]int{}}
	old, now := known.sideOf(c.before.Policies, before, true), known.sideOf(c.after.Policies, after, false)
	var changes []Change
	positions := map[string]int{}
	for _, audience := range audiences {
		was, wasErr := old.reachOf(audience.before, len(known.all))
		is, err := now.reachOf(audience.after, len(known.all))
		if err := cmp.Or(err, wasErr); err != nil {
			return nil, err
		}
		names := map[shift][]string{}
		for i, t := range known.all {
			for _, s := range shiftsOf(was[i], is[i], t) {
				if !c.repeatsTheList(s, t) {
					names[s] = append(names[s], t.name)
				}
			}
		}
		byText := func(a, b shift) int {
			return cmp.Or(cmp.Compare(a.predicate, b.predicate), cmp.Compare(a.grade, b.grade))
		}
		for _, s := range slices.SortedFunc(maps.Keys(names), byText) {
			tools := text.Distinct(names[s])
			key := string(s.grade) + s.predicate + strings.Join(tools, "\x00")
			if _, isShared := positions[key]; !isShared {
				positions[key] = len(changes)
				changes = append(changes, Change{Type: s.what, Grade: s.grade, Detail: s.predicate + " " + text.Count(len(tools), "tool"), Tools: tools})
			}
			changes[positions[key]].Audiences = append(changes[positions[key]].Audiences, audience.name)
		}
	}
	return changes, nil
}

// repeatsTheList reports whether the lists are one caller's, and a gained or lost tool says as much as a shift.
func (c *serverComparison) repeatsTheList(s shift, t target) bool {
	return c.Refusals != nil && c.told[topic{Gained, "", t.name}] && (s.grade != LessSafe || !t.isReadOnly)
}
