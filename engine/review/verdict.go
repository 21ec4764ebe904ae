package review

import (
	"maps"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"
	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// These bound the memory of a change to what many vMCPs use.
const (
	maxJudgedAtOnce = 2
	// maxKept is how many findings are kept of all vMCPs together. Each keeps its first minKept in any case.
	maxKept, minKept = 10_000, 3
)

// A verdict is the answer to a change, on the evidence so far.
type verdict struct {
	findings []policy.Weighed
	// deniedOnEvidence is set if a denial rests on a backend, or on another object.
	deniedOnEvidence bool
	// behindDenial names the backends that such a denial rests on, or that could cure it.
	behindDenial sets.Set[string]
	// concerned names the backends that the change calls or names.
	concerned sets.Set[string]
	// incomplete is set if an object that the watches have yet to see could change it.
	incomplete bool
}

func (v *verdict) add(other *verdict) {
	v.findings = append(v.findings, other.findings...)
	v.deniedOnEvidence = v.deniedOnEvidence || other.deniedOnEvidence
	v.incomplete = v.incomplete || other.incomplete
	maps.Copy(v.behindDenial, other.behindDenial)
	maps.Copy(v.concerned, other.concerned)
}

// A share is one vMCP's part of the verdict.
type share struct {
	*verdict
	// cured is set if the vMCP dropped the composite of the changed definition, and now serves it.
	cured bool
	// ifAnotherIsCured is set if the vMCP still drops that composite. It then counts in the
	// place of the verdict, provided that some other vMCP is cured.
	ifAnotherIsCured *verdict
}

// judge judges every configuration that the change touches.
func (r *review) judge() (*verdict, error) {
	shares := iter.Mapper[transition, *share]{MaxGoroutines: maxJudgedAtOnce}.Map(r.transitions, func(t *transition) *share {
		isLate := !r.change.AnswerBy.IsZero() && time.Now().After(r.change.AnswerBy)
		if r.change.abandoned() || isLate && len(r.transitions) > 1 {
			return nil
		}
		return r.shareOf(*t)
	})
	if slices.Contains(shares, nil) {
		return nil, ErrGivenUp
	}
	v := &verdict{behindDenial: sets.New[string](), concerned: sets.New[string]()}
	anyCured := slices.ContainsFunc(shares, func(s *share) bool { return s.cured })
	for _, s := range shares {
		if anyCured && s.ifAnotherIsCured != nil {
			v.add(s.ifAnotherIsCured)
		} else {
			v.add(s.verdict)
		}
	}
	return v, nil
}

func (r *review) shareOf(t transition) *share {
	j := r.judgeTransition(t)
	x := excuser{Change: r.change, subject: r.change.subjectRef(), inEarlierWave: r.change.isInEarlierWave(t.after.VMCP)}
	s := &share{verdict: r.weigh(j, x)}
	if j.after.Before != nil && drops(j.after.Before, x.subject) {
		s.cured = !drops(j.after.Surface, x.subject)
		if !s.cured {
			x.curesForAnother = true
			s.ifAnotherIsCured = r.weigh(j, x)
		}
	}
	return s
}

// weigh gives a level to each fault of one vMCP that the change is to be told of.
func (r *review) weigh(j *judgement, x excuser) *verdict {
	// An object that seems to be alone may be used by a vMCP that the watches have yet to see.
	v := &verdict{incomplete: j.after.Config.VMCP == nil || x.deniable() && incomplete(j.after.Surface)}
	if r.hasOldList(j.after.Config) {
		v.concerned = concernedBackends(j.before.Surface, j.after.Surface)
	}
	weighed := make([]policy.Weighed, 0, len(j.faults))
	var onEvidence []*policy.Found
	for i := range j.faults {
		f := &j.faults[i]
		if !x.concerns(f) {
			continue
		}
		w := j.weigher.Weigh(x.withAdvice(f), x.excuseFor(f))
		if isDenial(w) && !x.provenBySubject(f) {
			onEvidence = append(onEvidence, &f.Found)
		}
		weighed = append(weighed, w)
	}
	v.deniedOnEvidence = len(onEvidence) > 0
	v.behindDenial = backendsBehind(j.after.Surface, onEvidence)

	// Denials come first, so those that are left out decide nothing.
	weighed = policy.Reportable(weighed)
	room := max(maxKept/len(r.transitions), minKept)
	v.findings = slices.Clone(weighed[:min(len(weighed), room)])
	return v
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
