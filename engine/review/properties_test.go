package review_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// eachWorld runs a property on every recorded configuration, both with its own
// backends and with another recording's, under each strategy.
func eachWorld(t *testing.T, property func(t *testing.T, random *rand.Rand, c conformance.Case, strategy toolhive.Strategy)) {
	cases := conformance.Cases()
	for i, c := range cases {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		property(t, random, c, "")
		c.Backends = maps.Clone(c.Backends)
		maps.Copy(c.Backends, cases[random.IntN(len(cases))].Backends)
		property(t, random, c, []toolhive.Strategy{toolhive.Prefix, toolhive.Priority, toolhive.Manual}[i%3])
	}
}

func stage(t *testing.T, c conformance.Case, strategy toolhive.Strategy) (*fixture.World, *toolhive.VirtualMCPServer) {
	w, v := fixture.FromCase(t, c)
	if aggregation := &v.Spec.Config.Aggregation; strategy != "" {
		aggregation.ConflictResolution = strategy
		aggregation.ConflictResolutionConfig.PriorityOrder = slices.Sorted(maps.Keys(c.Backends))[len(c.Backends)/2:]
	}
	return w, v
}

func shuffle[T any](random *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func denials(findings []policy.Weighed) map[string]string {
	keys := map[string]string{}
	for _, f := range findings {
		if f.Level == policy.Deny {
			keys[f.Key] = f.SeenFrom(f.Root)
		}
	}
	return keys
}

func wantNoNewDenial(t *testing.T, name string, before, after []policy.Weighed) {
	t.Helper()
	known := denials(before)
	for key, line := range denials(after) {
		if known[key] == "" {
			t.Errorf("%s: new denial %s", name, line)
		}
	}
}

func TestOrderNeverChangesTheFindings(t *testing.T) {
	said := func(findings []policy.Weighed) []string {
		var lines []string
		for _, f := range findings {
			line := string(f.Level) + string(f.Rule) + f.Key
			if f.Rule != policy.InvalidConfig { // some of these quote a list position
				line += f.Text()
			}
			lines = append(lines, line)
		}
		slices.Sort(lines)
		return lines
	}
	eachWorld(t, func(t *testing.T, random *rand.Rand, c conformance.Case, strategy toolhive.Strategy) {
		w, v := stage(t, c, strategy)
		want := said(w.Report(v).Findings)

		// The backends are stored in the order of a map, which differs each time.
		shuffled := map[string][]json.RawMessage{}
		for _, name := range slices.Sorted(maps.Keys(c.Backends)) {
			shuffled[name] = shuffle(random, c.Backends[name])
		}
		c.Backends = shuffled
		w, v = stage(t, c, strategy)
		v.Spec.Config.CompositeTools = shuffle(random, v.Spec.Config.CompositeTools)
		if got := said(w.Report(v).Findings); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", c.Name, got, want)
		}
	})
}

func TestAMoreCautiousHintNeverAddsADenial(t *testing.T) {
	eachWorld(t, func(t *testing.T, random *rand.Rand, c conformance.Case, strategy toolhive.Strategy) {
		w, v := stage(t, c, strategy)
		for i := range v.Spec.Config.CompositeTools {
			before, aspect := w.Report(v).Findings, catalog.Aspects[random.IntN(len(catalog.Aspects))]
			*v.Spec.Config.CompositeTools[i].Annotations.At(aspect) = aspect.Cautious()
			wantNoNewDenial(t, c.Name, before, w.Report(v).Findings)
		}
	})
}

func TestABackendTurningPendingNeverAddsADenial(t *testing.T) {
	eachWorld(t, func(t *testing.T, random *rand.Rand, c conformance.Case, strategy toolhive.Strategy) {
		w, v := stage(t, c, strategy)
		names := shuffle(random, slices.Sorted(maps.Keys(c.Backends)))
		if evidence := []catalog.Evidence{catalog.Live, catalog.LastKnown, catalog.Unreachable}; random.IntN(2) == 0 {
			w.Evidence[names[random.IntN(len(names))]] = evidence[random.IntN(len(evidence))]
		}
		for _, name := range names {
			before := w.Report(v).Findings
			w.Evidence[name] = catalog.Pending
			wantNoNewDenial(t, c.Name+" without "+name, before, w.Report(v).Findings)
		}
	})
}

func TestAnUnchangedUpdateIsNeverDenied(t *testing.T) {
	eachWorld(t, func(t *testing.T, random *rand.Rand, c conformance.Case, strategy toolhive.Strategy) {
		w, old := stage(t, c, strategy)
		_, updated := stage(t, c, strategy)
		w.Store.Put(old)
		if got := w.Review(review.Change{Old: old, New: updated}); len(got) > 0 {
			t.Errorf("%s: an identical update gets %s", c.Name, got[0].SeenFrom(got[0].Root))
		}
		// Nor is one that changes nothing but positions.
		updated.Manifest().SpecSum[0]++
		updated.Spec.Config.CompositeTools = shuffle(random, updated.Spec.Config.CompositeTools)
		wantNoNewDenial(t, c.Name, nil, w.Review(review.Change{Old: old, New: updated}))
	})
}
