// What every real controller is held to.

package gitops_test

import (
	"fmt"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var (
	instantRollouts = pace{instantRollouts: true}
	openAndSave     = []tool{{"open", true}, {"save", false}}
)

// withTeam is a state with the backend "files", the vMCP "team" and its definition, whose step calls a tool.
func withTeam(v server, tool string) state {
	v.definitions = []string{"first"}
	return state{
		backends:    map[string]backend{"files": {tools: openAndSave}},
		definitions: map[string]composite{"first": newComposite("report", true, tool)},
		servers:     map[string]server{"team": v},
	}
}

// withComposite is a sound state but for a further composite in the vMCP.
func withComposite(v server, added composite) state {
	v.composites = []composite{added}
	return withTeam(v, "files_open")
}

// withTypo has a mistyped step in the vMCP.
func withTypo(v server) state { return withComposite(v, newComposite("extra", false, "files_opne")) }

// inParallel runs a subtest beside the others.
func inParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// tryOnce returns the message of one attempt at a state, as its user sees it.
func (s *site) tryOnce(next state) string {
	s.t.Helper()
	message := fmt.Sprint(s.applier.try(s, next))
	s.t.Log(message)
	return message
}

// checkMistakes commits the three mistakes that must be denied, and the one that only warns.
func (s *site) checkMistakes(v server) {
	s.t.Helper()
	sound := withTeam(v, "files_open")
	s.land(sound)
	for _, mistake := range []struct {
		state
		words string
	}{
		{withComposite(v, newComposite("extra", true, "files_save")), `[annotation-contradiction] spec.config.compositeTools[0].annotations.readOnlyHint: "extra" claims`},
		{withComposite(v, newComposite("files_save", false, "files_open")), `[composite-collision] spec.config.compositeTools[0].name: "files_save" is also`},
		{withTypo(v), `Did you mean "files_open"?`},
	} {
		expect.Contains(s.t, s.tryOnce(mistake.state), "denied the request", mistake.words)
		s.expectStored(sound)
	}
	v.noVisibility = true
	s.land(withTeam(v, "files_open"))
	team{t: s.t, namespace: s.namespace}.waitVerified("True", "[visibility-missing]")
}

// checkCoupledCommits lands commits in which one object is sound only with another's edit.
func (s *site) checkCoupledCommits(v server) {
	s.t.Helper()
	s.land(withTeam(v, "files_open"))

	s.t.Log("A new prefix, and a definition that uses it.")
	v.prefixFormat = "{workload}-"
	s.land(withTeam(v, "files-open"))

	s.t.Log("A backend's upgrade, and steps that call its new tool.")
	v.composites = []composite{newComposite("extra", true, "files-stat")}
	upgraded := withTeam(v, "files-stat")
	upgraded.backends["files"] = backend{tools: append([]tool{{"stat", true}}, openAndSave...)}
	s.land(upgraded)
}

// drift has the backend's tool "open" turn destructive, or turn back, with no change to any object.
func (s *site) drift(harmful bool) {
	s.t.Helper()
	s.operator.mu.Lock()
	s.operator.serve("files", []tool{{"open", !harmful}, {"save", false}})
	s.operator.mu.Unlock()
	status := "True"
	if harmful {
		status = "False"
	}
	team{t: s.t, namespace: s.namespace}.waitVerified(status)
}
