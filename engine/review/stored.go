package review

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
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
	// uncovered faults were hidden behind a stored one, which the change fixes.
	uncovered
	// ofRemoval faults come with a change that only takes tools away, and spare it.
	ofRemoval
)

// maxRepairs bounds how often one object is repaired and judged again. Decoding
// stops at the first value of the wrong type, so each of those takes a round.
const maxRepairs = 20

// dateFaults works out the age of each fault that a change leaves in one vMCP. It reads
// only the evidence that the review has, so no deadline has a part in it.
func (r *review) dateFaults(j *judgement) {
	earlier := r.find(j.before)
	storedFaults := tally(earlier)
	j.mark(stored, storedFaults.covers)
	for i := range j.faults {
		storedFaults.pointOutNewParts(&j.faults[i].Found)
	}
	if j.denies() && onlyRemovesTools(j.before.Surface, j.after.Surface) {
		j.mark(ofRemoval, func(f policy.Found) bool { return f.SparesRemovals })
	}
	if r.change.deniable() && r.change.Old != nil {
		r.markUncovered(j, earlier)
	}
}

// markUncovered applies the change's fixes, and nothing else of it, to the stored
// object. The faults that then show were hidden behind the ones that it fixes.
func (r *review) markUncovered(j *judgement, earlier []policy.Found) {
	// Harm to the whole vMCP is worse than what was fixed, unless that stopped the pod or we advised the fix.
	mayBeSweeping := slices.ContainsFunc(earlier, func(f policy.Found) bool { return f.Fatal })
	repaired := r.change.Old
	before, after := j.before.Config, j.after.Config
	for round := 0; j.denies(); round++ {
		edits, advised := fixesMade(earlier, j.faults, r.change.New)
		draft := finding.NewDraft(repaired)
		unchanged := draft.Value(toolhive.SpecPath)
		draft.Apply(edits...)
		if slices.Equal(unchanged, draft.Value(toolhive.SpecPath)) {
			return
		}
		if round == maxRepairs {
			j.mark(uncovered, mayBeUncovered)
			return
		}
		repaired = draft.Object()
		config := resolve.NewBatch(before.Namespace.With(repaired)).Of(before.Root)
		followRenames(config, after)
		earlier = r.find(r.evidence.InputLike(config, before, after))

		mayBeSweeping = mayBeSweeping || advised
		shown := tally(earlier)
		j.mark(uncovered, func(f policy.Found) bool {
			return mayBeUncovered(f) && shown.covers(f) && (mayBeSweeping || f.Severity() != finding.Sweeping)
		})
	}
}

// mark gives an age to each fault that has none yet, and that an earlier one covers.
func (j *judgement) mark(a age, covers func(policy.Found) bool) {
	for i := range j.faults {
		if f := &j.faults[i]; covers(f.Found) && f.age == added {
			f.age = a
		}
	}
}

// mayBeUncovered is false for a rule that binds tenants, who could otherwise get past
// it by storing a typo first, and then fixing it.
func mayBeUncovered(f policy.Found) bool { return !f.Rule.Rule().BindsTenants }

// fixesMade returns the parts of a new object that fix earlier findings: the fixes
// that we advised, and new values in the place of those that masked other faults.
// Advised is set if there is one of the first kind.
func fixesMade(earlier []policy.Found, remaining []fault, updated toolhive.Object) (edits []finding.Edit, advised bool) {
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
	draft := finding.NewDraft(updated)
	for _, f := range earlier {
		if fewer[f.Key] <= 0 {
			continue
		}
		if i := slices.IndexFunc(f.Fixes, draft.Shows); i >= 0 {
			edits = append(edits, f.Fixes[i].Edits...)
			advised = true
		} else if f.Masks && !stillMasked[f.Place.SeenFrom(f.Root)] {
			edits = append(edits, finding.Edit{Op: finding.OpSet, Place: f.Place, Value: draft.Value(f.Place.Path)})
		}
	}
	return edits, advised
}
