package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// An objection says what some edits would do wrong to one vMCP.
type objection struct {
	// about has only its server set, unless the objection is a finding.
	about  findingID
	reason string
}

// objectionsTo returns what is wrong with the result of some candidates' edits, each with its place.
func objectionsTo(before, after *judge.Result, batch []*candidate) map[objection]toolhive.Place {
	objections := map[objection]toolhive.Place{}
	remaining := map[findingID]int{}
	levels := map[findingID]policy.Level{}
	for _, f := range before.Findings {
		remaining[idOf(&f)]++
		levels[idOf(&f)] = f.Level
	}
	// mayChange holds the vMCPs whose tools a fix is meant to change.
	mayChange := map[serverID]bool{}
	for _, c := range batch {
		for _, f := range c.findings {
			remaining[idOf(&f)]--
			for _, server := range serversOf(&f) {
				mayChange[server] = !hidesNewcomers(&f)
			}
		}
	}
	for _, f := range after.Findings {
		id := idOf(&f)
		level, existed := levels[id]
		remaining[id]--
		switch {
		case !existed || f.Level == policy.Deny && level != policy.Deny:
			reason := fmt.Sprintf("The edit would bring a finding of %s: %s%s", f.Rule, f.Message, foundIn(&f))
			objections[objection{id, reason}] = f.Place
		case remaining[id] < 0:
			objections[objection{id, "The edit would not end it, as a patch or another overlay has the last word."}] = f.Place
		}
	}
	servedBefore := servedByServer(before)
	for server, served := range servedByServer(after) {
		if !mayChange[server] && served != servedBefore[server] {
			objections[objection{findingID{server: server}, "The edit would change the tools of an overlay that shares the file."}] = toolhive.Place{}
		}
	}
	return objections
}

func servedByServer(result *judge.Result) map[serverID]string {
	served := map[serverID]string{}
	for _, j := range result.Judgements {
		if j.IsServer() {
			served[serverOf(&j)] = summarize(j.Surface)
		}
	}
	return served
}

// summarize returns text that differs if clients could get other tools, even from backends whose tools are unknown.
func summarize(s *surface.Surface) string {
	var summary strings.Builder
	for _, tool := range s.Reachable() {
		fmt.Fprintln(&summary, tool.Name, tool.Hints)
	}
	for _, b := range s.Backends {
		hidden := s.Config.ExcludeAll || b.Entry == nil && s.Config.Visibility == toolhive.Deny
		var filter []string
		if b.Entry != nil {
			hidden = hidden || b.Entry.ExcludeAll
			filter = b.Entry.Filter
		}
		fmt.Fprintln(&summary, b.Name, hidden, filter)
	}
	for _, composite := range s.Composites {
		for _, call := range composite.Calls {
			fmt.Fprintln(&summary, composite.Name, call.Tool)
		}
	}
	return summary.String()
}

// A blame is the guess that one candidate caused an objection.
type blame struct {
	objection
	candidate *candidate
	nearness  int
}

// blameFor picks one candidate for each vMCP that has an objection: the one whose finding is nearest
// to it. To pick no more lets the next trial prove the guess, as the objection is then gone.
func blameFor(objections map[objection]toolhive.Place, suspects map[serverID][]*candidate) []blame {
	best := map[serverID]blame{}
	for _, o := range slices.SortedFunc(maps.Keys(objections), compareObjections) {
		server := o.about.server
		for _, c := range suspects[server] {
			guess := blame{o, c, nearness(c.findings[0].Place, objections[o])}
			if guess.nearness > best[server].nearness {
				best[server] = guess
			}
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b blame) int { return compareObjections(a.objection, b.objection) })
}

func compareObjections(a, b objection) int {
	return cmp.Or(cmp.Compare(a.reason, b.reason), cmp.Compare(fmt.Sprint(a.about), fmt.Sprint(b.about)))
}

// nearness is at least 1, and grows with the part of their paths that two places share.
func nearness(a, b toolhive.Place) int {
	if a.Object != b.Object {
		return 1
	}
	first, second := a.Path.Segments(), b.Path.Segments()
	shared := 0
	for shared < min(len(first), len(second)) && first[shared] == second[shared] {
		shared++
	}
	return 2 + shared
}

// suspectsOf returns, for each vMCP, the candidates that edit an object which it uses.
func suspectsOf(result *judge.Result, batch []*candidate) map[serverID][]*candidate {
	byBase := map[manifest.Position][]*candidate{}
	for _, c := range batch {
		byBase[c.base()] = append(byBase[c.base()], c)
	}
	suspects := map[serverID][]*candidate{}
	for _, j := range result.Judgements {
		for _, obj := range j.Config.Objects {
			if d := j.View.Documents[toolhive.RefTo(obj)]; d != nil {
				suspects[serverOf(&j)] = append(suspects[serverOf(&j)], byBase[d.Locate(nil)]...)
			}
		}
	}
	return suspects
}
