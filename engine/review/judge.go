package review

import (
	"maps"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"
	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A verdict is the answer to a change, on the evidence so far.
type verdict struct {
	findings []policy.Weighed
	// incomplete is set if an object that the watches have yet to see could change it.
	incomplete bool
	// deniedOnEvidence is set if a denial rests on a backend, or on another object.
	deniedOnEvidence bool
	// behindDenial names the backends that such a denial rests on, or that could cure it.
	behindDenial sets.Set[string]
	// concerned names the backends that the change calls or names.
	concerned sets.Set[string]
}

// A judgement is what a change does to one vMCP.
type judgement struct {
	faults     []fault
	weigher    policy.Weigher
	incomplete bool
	concerned  sets.Set[string]
	// The vMCP dropped the composite of the changed definition, and now serves it or still drops it.
	curesDefinition, stillDropsDefinition bool
}

// A fault is a finding, and how it relates to the stored object.
type fault struct {
	policy.Found
	age age
	// restsOn is set for a fault that would deny: it names the backends behind it.
	restsOn sets.Set[string]
}

// judge judges every configuration that the change touches, on all cores.
func (r *review) judge() (*verdict, error) {
	judged := iter.Map(r.transitions, func(t *transition) *judgement {
		isLate := !r.change.AnswerBy.IsZero() && time.Now().After(r.change.AnswerBy)
		if r.change.abandoned() || isLate && len(r.transitions) > 1 {
			return nil
		}
		return r.judgeTransition(*t)
	})
	if slices.Contains(judged, nil) {
		return nil, ErrGivenUp
	}

	v := &verdict{behindDenial: sets.New[string](), concerned: sets.New[string]()}
	cured := slices.ContainsFunc(judged, func(j *judgement) bool { return j.curesDefinition })
	for _, j := range judged {
		v.incomplete = v.incomplete || j.incomplete
		maps.Copy(v.concerned, j.concerned)
		v.add(j, excuser{Change: r.change, subject: r.change.subjectRef(), curesForAnother: cured && j.stillDropsDefinition})
	}
	return v, nil
}

// add weighs the faults of one vMCP that the change is to be told of.
func (v *verdict) add(j *judgement, x excuser) {
	var weighed []policy.Weighed
	for _, f := range j.faults {
		if !x.concerns(&f) {
			continue
		}
		w := j.weigher.Weigh(x.withAdvice(&f), x.excuseFor(&f))
		if isDenial(w) && !x.provenBySubject(&f) {
			v.deniedOnEvidence = true
			maps.Copy(v.behindDenial, f.restsOn)
		}
		weighed = append(weighed, w)
	}
	v.findings = append(v.findings, policy.Reportable(weighed)...)
}

// judgeTransition finds what is wrong with one vMCP after the change, and what of that is new.
func (r *review) judgeTransition(t transition) *judgement {
	subject := r.change.subjectRef()
	ofVMCP := subject.Kind == toolhive.KindVMCP
	after := r.evidence.Input(t.after)
	j := &judgement{weigher: r.engine.Weigher(t.after)}

	var before facts.Input
	if t.before != nil {
		followRenames(t.before, t.after)
		before = r.evidence.Input(t.before)
		if mayRename(t.before, t.after) {
			after.BeforeRename = before.Surface
		}
	}
	if t.before != nil && !ofVMCP {
		after.Before = before.Surface
		j.stillDropsDefinition = drops(before.Surface, subject) && drops(after.Surface, subject)
		j.curesDefinition = drops(before.Surface, subject) && !j.stillDropsDefinition
	}
	// An object that seems to be alone may be used by a vMCP that the watches have yet to see.
	j.incomplete = t.after.VMCP == nil || r.change.deniable() && incomplete(after.Surface)
	if r.hasOldList(t.after) {
		j.concerned = concernedBackends(before.Surface, after.Surface)
	}

	for _, found := range r.engine.Find(after) {
		j.faults = append(j.faults, fault{Found: found})
	}
	// The author of a vMCP is told of all its faults, so there the stored ones matter only to a denial.
	if t.before != nil && len(j.faults) > 0 && (!ofVMCP || j.denies()) {
		r.dateFaults(j, t, before)
	}
	behind := backendsBehind(after.Surface)
	for i := range j.faults {
		if f := &j.faults[i]; j.wouldDeny(f) {
			f.restsOn = behind(&f.Found)
		}
	}
	return j
}

// wouldDeny reports whether a fault is new, and at level Deny unless the change has some other excuse.
func (j *judgement) wouldDeny(f *fault) bool {
	return f.age == added && isDenial(j.weigher.Weigh(f.Found, ""))
}

func (j *judgement) denies() bool {
	return slices.ContainsFunc(j.faults, func(f fault) bool { return j.wouldDeny(&f) })
}

// incomplete reports whether an object that the watches have yet to see could change the verdict.
func incomplete(s *surface.Surface) bool {
	notLive := func(b *surface.Backend) bool { return b.Catalog.Evidence != catalog.Live }
	unresolved := func(c *surface.Composite) bool { return c.Dropped == surface.StepUnresolved }
	return len(s.Config.Missing) > 0 || len(s.Backends) == 0 ||
		slices.ContainsFunc(s.Backends, notLive) || slices.ContainsFunc(s.Composites, unresolved)
}

// drops reports whether a vMCP has the composite of a definition, and drops it.
func drops(s *surface.Surface, definition toolhive.Ref) bool {
	return slices.ContainsFunc(s.Composites, func(c *surface.Composite) bool {
		return c.Place.Object == definition && c.Dropped != surface.Kept
	})
}
