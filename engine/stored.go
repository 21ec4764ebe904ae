package engine

import (
	"context"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// An age says how a fault relates to the object that is stored.
type age int

const (
	// added faults come with the change.
	added age = iota
	// stored faults are there already, and no less severe.
	stored
	// uncovered faults show once a stored one is fixed, and the change does no more than that to bring them.
	uncovered
)

// maxRepairs bounds how often one object is repaired and judged again. Decoding
// stops at the first value of the wrong type, so each of those takes a round.
const maxRepairs = 20

// agesOf returns the age of each finding that a change leaves in one vMCP.
func (e *Engine) agesOf(ctx context.Context, j *judgement, change Change, c comparison, before *surface.Surface, untouched map[*toolhive.CompositeTool]bool) []age {
	find := func(s *surface.Surface, policies *authz.Policies, only []policy.ID) []policy.Finding {
		found, _ := e.find(policy.Input{Surface: s, Policies: policies, Untouched: untouched, Only: only})
		return found
	}
	ages := make([]age, len(j.found))
	// mark gives an age to the findings that earlier ones cover, and reports whether a denial is left.
	mark := func(a age, covers func(policy.Finding) bool) (denied bool) {
		for i, f := range j.found {
			if covers(f) && ages[i] == added {
				ages[i] = a
			}
			denied = denied || ages[i] == added && policy.LevelOf(f, j.context, &e.Settings) == policy.Deny
		}
		return denied
	}

	storedFaults := tally(find(before, c.beforePolicies, policy.RulesBehind(j.found)))
	denied := mark(stored, storedFaults.covers)
	for i := range j.found {
		storedFaults.pointOutNewParts(&j.found[i])
	}
	if !denied || !change.deniable() || change.Old == nil {
		return ages
	}

	// Carry the change's fixes, and nothing else of it, over to the stored object, and see what that shows.
	earlier := find(before, c.beforePolicies, nil)
	mayBeSweeping := slices.ContainsFunc(earlier, func(f policy.Finding) bool { return f.Fatal })
	repaired := change.Old
	for round := 0; denied; round++ {
		edits, advised := fixesMade(earlier, j.found, change.New)
		draft := policy.NewDraft(repaired)
		unchanged := draft.Value(toolhive.SpecPath)
		draft.Apply(edits...)
		if slices.Equal(unchanged, draft.Value(toolhive.SpecPath)) {
			break
		}
		if round == maxRepairs || ctx.Err() != nil {
			mark(uncovered, mayBeUncovered)
			break
		}
		repaired = draft.Object()
		config := configOf(resolve.NewBatch(c.before.Namespace.With(repaired)), c.before.Root)
		configs := []*resolve.Config{config}
		markBystanders(configs, func(string) bool { return true })
		policies := e.policies(ctx, configs, time.Time{})[config]
		followRenames(config, c.after)
		earlier = find(surface.Build(config, e.catalogs(ctx, configs, e.MaxAge)[config], e.Offline), policies, nil)

		// Harm to the whole vMCP is worse than what was fixed, unless that stopped the pod or we advised the fix.
		mayBeSweeping = mayBeSweeping || advised
		faults := tally(earlier)
		denied = mark(uncovered, func(f policy.Finding) bool {
			return mayBeUncovered(f) && faults.covers(f) && (mayBeSweeping || f.Severity() != policy.Sweeping)
		})
	}
	return ages
}

// mayBeUncovered is false for a guardrail, which anyone could otherwise get past
// by storing a typo first, and then fixing it.
func mayBeUncovered(f policy.Finding) bool { return f.Rule != policy.Guardrail }

// fixesMade returns the parts of a new object that fix earlier findings: the fixes
// that we advised, and new values in the place of those that masked other faults.
// Advised is set if there is one of the first kind.
func fixesMade(earlier, remaining []policy.Finding, updated toolhive.Object) (edits []policy.Edit, advised bool) {
	fewer := map[string]int{}
	for _, f := range earlier {
		fewer[f.Key]++
	}
	stillMasked := map[string]bool{}
	for _, f := range remaining {
		fewer[f.Key]--
		if f.Masks {
			stillMasked[f.Place.SeenFrom(f.Root)] = true
		}
	}
	draft := policy.NewDraft(updated)
	for _, f := range earlier {
		if fewer[f.Key] <= 0 {
			continue
		}
		if i := slices.IndexFunc(f.Fixes, draft.Shows); i >= 0 {
			edits = append(edits, f.Fixes[i].Edits...)
			advised = true
		} else if f.Masks && !stillMasked[f.Place.SeenFrom(f.Root)] {
			edits = append(edits, policy.Edit{Op: policy.Set, Place: f.Place, Value: draft.Value(f.Place.Path)})
		}
	}
	return edits, advised
}
