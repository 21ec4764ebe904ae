// Package review judges a change to one object. It decides how fresh the evidence must be,
// which faults are stored already, and for which of the others the change may be denied.
package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// ErrGivenUp says that a review stopped before it had judged every vMCP.
var ErrGivenUp = errors.New("the review was not finished in time")

// Review returns the findings to answer a change with, sorted. Only what the change makes
// worse, and its object can fix, is at level Deny. It waits for evidence until ctx ends.
func Review(ctx context.Context, e *engine.Engine, ns *store.Namespace, change Change) ([]policy.Weighed, error) {
	findings, err := findingsOf(ctx, e, ns, change)
	for i := range findings {
		findings[i].Scope.Submitted = true
	}
	return findings, err
}

func findingsOf(ctx context.Context, e *engine.Engine, ns *store.Namespace, change Change) ([]policy.Weighed, error) {
	// A label can decide which guardrails apply.
	keepsTools := change.keepsSpec() && (change.keepsLabels() || !e.Guardrails.ReadsLabels())
	if keepsTools && change.keepsAnnotations() {
		return nil, nil
	}
	if keepsTools && change.deniable() {
		return reviewAnnotations(e, ns, change), nil
	}
	r := &review{engine: e, change: change, arrived: time.Now()}
	r.gather(ctx, ns)
	for {
		started := time.Now()
		v, err := r.judge()
		if err != nil {
			return nil, err
		}
		// The wait leaves time to judge again.
		waiting, cancel := withTimeLeft(ctx, 2*time.Since(started))
		improved := ctx.Err() == nil && r.improveEvidence(waiting, v)
		cancel()
		if !improved {
			return policy.Merge(v.findings), nil
		}
	}
}

// A review is one change, and the evidence that it has so far.
type review struct {
	engine  *engine.Engine
	change  Change
	arrived time.Time

	ns          *store.Namespace
	transitions []transition
	evidence    *engine.Evidence
	// cutShort is set if the first wait for tool lists ended before they did.
	cutShort bool
	// relisted holds the backends that were asked for a fresh list.
	relisted map[*resolve.Backend]bool

	// Each of these steps is taken at most once.
	rereadObjects, rereadConfigMaps, awaitedOperator bool
}

// improveEvidence makes sure of what a verdict rests on. It reports whether there is anything new to judge.
func (r *review) improveEvidence(ctx context.Context, v *verdict) bool {
	// The watches may have missed a write from a moment ago.
	if (v.incomplete || v.deniedOnEvidence) && !r.rereadObjects {
		r.rereadObjects = true
		if r.reread(ctx) {
			return true
		}
	}
	switch {
	case v.deniedOnEvidence:
		return r.confirmDenial(ctx, v) || r.awaitOperator(ctx)
	case slices.ContainsFunc(v.findings, isDenial):
		return false
	default:
		return r.confirmAdmission(ctx, v)
	}
}

// reread starts over, and reports true, if the API server has other objects than the review has.
func (r *review) reread(ctx context.Context) bool {
	if r.engine.Reread == nil {
		return false
	}
	current := r.engine.Reread(ctx, r.ns)
	if current == r.ns {
		return false
	}
	r.gather(ctx, current)
	return true
}

func isDenial(f policy.Weighed) bool { return f.Level == policy.Deny }

// withTimeLeft returns a context that ends some time before ctx does.
func withTimeLeft(ctx context.Context, left time.Duration) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-left))
}

// withShareOfDeadline returns a context that has a share of the time that ctx has left.
func withShareOfDeadline(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(float64(time.Until(deadline))*share))
}

// reviewAnnotations is for a change to annotations alone. It lists nothing, and
// says only what is new.
func reviewAnnotations(e *engine.Engine, ns *store.Namespace, change Change) []policy.Weighed {
	inputOf := func(obj toolhive.Object) facts.Input {
		config := resolve.NewBatch(ns.With(obj)).Of(toolhive.RefTo(obj))
		config.Backends = nil
		return e.NewEvidence().Input(config)
	}
	after := inputOf(change.New)
	stored := tally(policy.RunOnText(inputOf(change.Old), &e.Settings))
	added := slices.DeleteFunc(policy.RunOnText(after, &e.Settings), stored.covers)
	return e.Weigher(after.Config).WeighAll(added)
}
