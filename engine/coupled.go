package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

const (
	// deniedWindow is how long a denied write is expected to be sent again.
	deniedWindow = 5 * time.Minute
	// These bound the memory of denied writes, and the work of one review.
	maxDenied      = 32
	maxDeniedBytes = 64 << 10
	maxPartners    = 8
)

// couplingRules are the rules that an edit to another object can satisfy. Guardrails
// and pins are not among them, because anyone can have a write denied.
var couplingRules = []policy.ID{
	policy.InvalidConfig, policy.ToolCollision, policy.CompositeCollision, policy.StepUnresolved,
	policy.StepArguments, policy.AnnotationContradiction, policy.AnnotationHiddenStep,
}

// CoupledWrites lets through edits that are sound only together, such as two
// definitions that swap names. kubectl and Argo CD go on after an error, so each
// such edit would be denied for the lack of the other, at every try. CoupledWrites
// remembers the first denial, and admits the second write if the two make a sound
// whole. The first then lands at the next try. The zero value is ready for use.
type CoupledWrites struct {
	mu     sync.Mutex
	denied []deniedWrite
}

// A Write is a request that would be stored, so not a dry run.
type Write struct {
	Change
	// User is who sent it. Only one user's writes are taken together.
	User string
	// Bytes is the size of its object.
	Bytes int
}

type deniedWrite struct {
	Write
	findings []policy.Finding
	at       time.Time
}

// Reconsider takes the findings of a write's review, and returns those to answer it with.
func (c *CoupledWrites) Reconsider(ctx context.Context, e *Engine, ns *store.Namespace, w Write, findings []policy.Finding) []policy.Finding {
	if !w.deniable() {
		return findings
	}
	partners := c.takePartners(w)
	if !slices.ContainsFunc(findings, isDenial) || slices.ContainsFunc(findings, standsAlone) {
		return findings
	}
	own := deniedWrite{w, findings, time.Now()}
	partners = e.soundTogether(ctx, ns, own, partners)
	if len(partners) == 0 {
		c.remember(own)
		return findings
	}
	excused := slices.Clone(findings)
	for i := range excused {
		if f := &excused[i]; isDenial(*f) {
			f.Level = policy.Warn
			f.Softened = true
			f.Note = "Not denied: your write of " + toolhive.RefTo(partners[0].New).String() +
				", which was denied a moment ago, is sound together with this one. Apply it again."
		}
	}
	return excused
}

func isDenial(f policy.Finding) bool { return f.Level == policy.Deny }

// standsAlone reports whether a finding denies a write whatever else is written.
func standsAlone(f policy.Finding) bool {
	return isDenial(f) && (f.Cure == policy.InPlace || !slices.Contains(couplingRules, f.Rule))
}

// takePartners forgets any earlier write of w's object, and returns its user's other
// denied writes in the namespace, the latest first.
func (c *CoupledWrites) takePartners(w Write) []deniedWrite {
	sameNamespace := func(d deniedWrite) bool { return d.New.GetNamespace() == w.New.GetNamespace() }
	c.mu.Lock()
	defer c.mu.Unlock()
	c.denied = slices.DeleteFunc(c.denied, func(d deniedWrite) bool {
		return time.Since(d.at) > deniedWindow || sameNamespace(d) && toolhive.RefTo(d.New) == toolhive.RefTo(w.New)
	})
	var partners []deniedWrite
	for _, d := range slices.Backward(c.denied) {
		if sameNamespace(d) && d.User == w.User && len(partners) < maxPartners {
			partners = append(partners, d)
		}
	}
	return partners
}

func (c *CoupledWrites) remember(d deniedWrite) {
	if d.Bytes > maxDeniedBytes {
		return
	}
	// The stored object may be large, and is read again when it is needed.
	d.Old = nil
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.denied) == maxDenied {
		c.denied = slices.Delete(c.denied, 0, 1)
	}
	c.denied = append(c.denied, d)
}

// soundTogether returns the partners with which own makes a sound whole, or nil.
// It leaves out those that have a mistake of their own.
func (e *Engine) soundTogether(ctx context.Context, ns *store.Namespace, own deniedWrite, partners []deniedWrite) []deniedWrite {
	for len(partners) > 0 {
		whole := ns.With(own.New)
		for _, d := range partners {
			whole = whole.With(d.New)
		}
		if !e.isCured(ctx, whole, own) {
			return nil
		}
		count := len(partners)
		partners = slices.DeleteFunc(partners, func(d deniedWrite) bool { return !e.isCured(ctx, whole, d) })
		if len(partners) == count {
			return partners
		}
	}
	return nil
}

// isCured reports whether a denied write is proven sound among the proposals of whole.
// It is not enough that nothing denies it: two writes with the same mistake would
// excuse each other. So only the findings that did not deny it before may remain.
func (e *Engine) isCured(ctx context.Context, whole *store.Namespace, d deniedWrite) bool {
	change := Change{Old: whole.Stored(toolhive.RefTo(d.New)), New: d.New}
	isNewProblem := func(f policy.Finding) bool {
		tolerated := slices.ContainsFunc(d.findings, func(was policy.Finding) bool { return was.Key == f.Key && !isDenial(was) })
		return isDenial(f) || (f.Softened || f.Unverified()) && !tolerated
	}
	v := e.look(ctx, whole, change, freshness{maxAge: e.MaxAge})
	return ctx.Err() == nil && !slices.ContainsFunc(v.findings, isNewProblem)
}
