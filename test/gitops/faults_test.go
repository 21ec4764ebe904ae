package gitops_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// A fault is a sound state with one mistake, and the rule that must deny it.
type fault struct {
	rule  string
	state state
}

// faultsOf returns the faults to try on a sound state, or nil if it cannot hold them all.
func faultsOf(sound state) []fault {
	serverName := names(sound.servers)[0]
	v := sound.servers[serverName]
	routed, _ := sound.route(v)
	tools := names(routed)
	i := slices.IndexFunc(tools, func(name string) bool { return routed[name].shown && !routed[name].readOnly })
	// Under the prefix "{workload}.", an override in the vMCP could cure a definition's typo.
	if i < 0 || v.prefixFormat == dottedPrefix {
		return nil
	}
	writer := routed[tools[i]]

	inServer := func(added composite) state {
		faulty := sound
		faulty.servers = maps.Clone(sound.servers)
		edited := v
		edited.composites = append(slices.Clone(v.composites), added)
		faulty.servers[serverName] = edited
		return faulty
	}
	inDefinition := func(added step) state {
		faulty := sound
		faulty.definitions = maps.Clone(sound.definitions)
		edited := sound.definitions[v.definitions[0]]
		edited.Steps = append(slices.Clone(edited.Steps), added)
		faulty.definitions[v.definitions[0]] = edited
		return faulty
	}
	return []fault{
		{"annotation-contradiction", inServer(newComposite("extra", true, writer.name))},
		{"composite-collision", inServer(newComposite(writer.name, false, writer.name))},
		{"step-unresolved", inServer(newComposite("extra", false, writer.name+"x"))},
		{"step-unresolved", inDefinition(step{ID: "extra", Tool: writer.dotted + "x"})},
		{"invalid-config", inDefinition(sound.definitions[v.definitions[0]].Steps[0])},
	}
}

func TestFaultsAreStopped(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*firstSeed, 0))}
	sound := g.next(state{})
	for faultsOf(sound) == nil {
		sound = g.next(state{})
	}
	for _, applier := range appliers {
		t.Run(applier.name, func(t *testing.T) {
			s := newSite(t, applier, paces[0])
			s.land(sound)
			// A second try shows that repeating a fault does not get it in.
			s.applier.tries = min(s.applier.tries, 2)
			for _, fault := range faultsOf(sound) {
				expect.Contains(t, fmt.Sprint(s.apply(fault.state)), "denied the request", "["+fault.rule+"]")
				s.expectStored(sound)
			}
		})
	}
}
