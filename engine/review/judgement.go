package review

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A judgement is what a change does to one vMCP.
type judgement struct {
	// before has no Surface for a new vMCP.
	before, after facts.Input
	faults        []fault
	weigher       policy.Weigher
}

// A fault is a finding, and how it relates to the stored object.
type fault struct {
	policy.Found
	age age
}

// judgeTransition finds what is wrong with one vMCP after the change, and what of that is new.
func (r *review) judgeTransition(t transition) *judgement {
	ofVMCP := r.change.subjectRef().Kind == toolhive.KindVMCP
	j := &judgement{after: r.evidence.Input(t.after), weigher: r.engine.Weigher(t.after)}
	if t.before != nil {
		followRenames(t.before, t.after)
		j.before = r.evidence.Input(t.before)
		if mayRename(t.before, t.after) {
			j.after.BeforeRename = j.before.Surface
		}
		if !ofVMCP {
			j.after.Before = j.before.Surface
			j.after.Untouched = untouchedComposites(j.before.Surface, j.after.Surface)
			j.before.Untouched = j.after.Untouched
		}
	}
	found := r.find(j.after)
	j.faults = make([]fault, len(found))
	for i := range found {
		j.faults[i].Found = found[i]
	}
	// The author of a vMCP is told of all its faults, so there the stored ones matter only to a denial.
	if t.before != nil && len(j.faults) > 0 && (!ofVMCP || j.denies()) {
		r.dateFaults(j)
	}
	return j
}

// find runs the rules on one side of a write, where a guardrail that cannot be checked fails closed.
func (r *review) find(in facts.Input) []policy.Found {
	found := r.evidence.Find(in)
	for i := range found {
		if doubt := found[i].Doubt; doubt != nil && len(doubt.Unenforced) > 0 {
			found[i].Doubt = nil
		}
	}
	return found
}

// denies reports whether some fault is new, and at level Deny unless the change has another excuse.
func (j *judgement) denies() bool {
	return slices.ContainsFunc(j.faults, func(f fault) bool { return f.age == added && isDenial(j.weigher.Weigh(f.Found, "")) })
}
