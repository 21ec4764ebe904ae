package gitops_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var (
	firstSeed = flag.Uint64("seed", 1, "seed of the first generated pair of states")
	pairs     = flag.Uint64("pairs", 6, "number of generated pairs of states, each with the next seed")
)

var appliers = []applier{flux, helm, kubectl}

// TestSoundStatesLand is the promise to do no harm. To try more than the committed
// pairs, add -args -seed=100 -pairs=50.
func TestSoundStatesLand(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*pairs; seed++ {
		first, second := generator{rand.New(rand.NewPCG(seed, 0))}.pair()
		pace := paces[seed%uint64(len(paces))]
		landPair(t, fmt.Sprintf("seed %d, %s", seed, pace.name), pace, first, second, appliers)
	}
}

// TestCoupledEditsLand holds the commits in which no object is sound without another's edit.
func TestCoupledEditsLand(t *testing.T) {
	type definitions = map[string]composite
	commit := func(v server, defined definitions, configs map[string]toolConfig) state {
		v.definitions = names(defined)
		backends := map[string]backend{"files": {tools: []tool{{"open", true}}}, "wiki": {tools: []tool{{"page", true}}}}
		return state{backends, configs, defined, map[string]server{"team": v}}
	}
	report := func(tool string) definitions { return definitions{"first": newComposite("report", true, tool)} }
	named := func(first, second string) state {
		return commit(server{}, definitions{"first": newComposite(first, true, "files_open"), "second": newComposite(second, true, "wiki_page")}, nil)
	}
	renamed := func(open, page string) state {
		v := server{strategy: "manual", entries: []entry{
			{Backend: "files", ToolConfig: reference{"files"}}, {Backend: "wiki", ToolConfig: reference{"wiki"}},
		}}
		return commit(v, nil, map[string]toolConfig{
			"files": {Overrides: map[string]override{"open": {Name: open}}},
			"wiki":  {Overrides: map[string]override{"page": {Name: page}}},
		})
	}
	for _, test := range []struct {
		name          string
		first, second state
		// detour gives one of two swapped names a temporary one, which kubectl needs first.
		detour state
	}{
		{
			"a vMCP and its definition swap composites",
			commit(server{composites: []composite{report("files_open")["first"]}}, definitions{"first": newComposite("digest", true, "wiki_page")}, nil),
			commit(server{composites: []composite{newComposite("digest", true, "wiki_page")}}, report("files_open"), nil),
			commit(server{composites: []composite{report("files_open")["first"]}}, definitions{"first": newComposite("temporary", true, "wiki_page")}, nil),
		},
		{"two composites swap names", named("report", "digest"), named("digest", "report"), named("temporary", "digest")},
		{"two tools swap names", renamed("find", "lookup"), renamed("lookup", "find"), renamed("temporary", "lookup")},
	} {
		landPair(t, test.name, paces[0], test.first, test.second, []applier{flux, helm})
		t.Run(test.name+"/kubectl", func(t *testing.T) {
			s := newSite(t, kubectl, paces[0])
			s.land(test.first)
			for range 2 {
				expect.Contains(t, fmt.Sprint(s.applier.try(s, test.second)), "go through a temporary name")
			}
			s.land(test.detour)
			s.land(test.second)
		})
	}
	landPair(t, "a new prefix", paces[0], commit(server{}, report("files_open"), nil), commit(server{prefixFormat: "{workload}-"}, report("files-open"), nil), appliers)
}

// landPair lands the second state over the first with each applier, and has Helm roll it back.
func landPair(t *testing.T, name string, pace pace, first, second state, appliers []applier) {
	for _, applier := range appliers {
		t.Run(name+"/"+applier.name, func(t *testing.T) {
			s := newSite(t, applier, pace)
			s.land(first)
			s.land(second)
			if applier.name == helm.name {
				s.rollBack(first)
			}
		})
	}
}

// collidingBackends returns a state with two backends that list one name, one without the second, and that one with no prefix.
func collidingBackends() (both, one, unprefixed state) {
	search := backend{tools: []tool{{"search", true}}}
	both = state{backends: map[string]backend{"files": search, "wiki": search}, servers: map[string]server{"team": {}}}
	one = state{backends: map[string]backend{"files": search}, servers: both.servers}
	unprefixed = state{backends: one.backends, servers: map[string]server{"team": {strategy: "manual", entries: []entry{{Backend: "files"}}}}}
	return both, one, unprefixed
}

func TestRemovingACollidingBackendTakesTwoCommits(t *testing.T) {
	both, one, unprefixed := collidingBackends()
	s := newSite(t, flux, paces[0])
	s.land(both)
	expect.Contains(t, fmt.Sprint(s.apply(unprefixed)), "[tool-collision]", "delete it in an earlier commit")
	s.land(one)
	s.land(unprefixed)
}

// The operator shows a backend's new tool config in its status a moment before it
// starts the rollout, and in that moment Helm writes the objects that need the rollout.
func TestHelmDoesNotOutrunTheOperator(t *testing.T) {
	renamed := func(name string) state {
		s := state{
			backends:    map[string]backend{"files": {[]tool{{"open", true}}, "proxy"}},
			toolConfigs: map[string]toolConfig{"proxy": {Overrides: map[string]override{"open": {Name: name}}}},
			definitions: map[string]composite{},
			servers:     map[string]server{"team": {definitions: definitionNames}},
		}
		for _, definition := range definitionNames {
			s.definitions[definition] = newComposite(definition, true, "files."+name)
		}
		return s
	}
	landPair(t, "a proxy renames a tool", pace{deployLag: 100 * time.Millisecond}, renamed("get"), renamed("fetch"), []applier{helm})
}
