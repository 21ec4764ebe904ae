package engine

import (
	"context"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// denialAge is the oldest that a tool list may be when a denial rests on it:
// the user may have just fixed the backend.
const denialAge = time.Second

// Review returns the findings to answer a change with, sorted. Only what the
// change makes worse, and its object can fix, is at level Deny.
func (e *Engine) Review(ctx context.Context, ns *store.Namespace, change Change) []policy.Finding {
	if change.keepsSpec() && change.keepsAnnotations() {
		return nil
	}
	if change.keepsSpec() && change.deniable() {
		return e.reviewAnnotations(ns, change)
	}

	// Whatever was listed since the request arrived is fresh enough for anything.
	arrived := time.Now()
	atMost := func(age time.Duration) time.Duration { return max(age, time.Since(arrived)) }

	// The first look answers from caches, and leaves time for a second.
	firstLook, cancel := withShareOfDeadline(ctx, 2.0/3)
	defer cancel()
	v := e.look(firstLook, ns, change, freshness{maxAge: e.MaxAge})
	if !v.incomplete && !v.deniedOnEvidence() {
		return policy.Merge(v.findings)
	}

	// The watches may have missed a write from a moment ago.
	current := ns
	if e.Reread != nil {
		current = e.Reread(ctx, ns)
	}
	if !v.deniedOnEvidence() && (current != ns || firstLook.Err() != nil) {
		v = e.look(ctx, current, change, freshness{maxAge: atMost(e.MaxAge)})
	}
	if v.deniedOnEvidence() {
		v = e.look(ctx, current, change, freshness{maxAge: atMost(min(denialAge, e.MaxAge)), ofAll: true, configMapsSince: arrived})
	}
	if v.deniedOnEvidence() {
		later := e.afterOperatorLag(ctx, current, change)
		if later != current {
			v = e.look(ctx, later, change, freshness{maxAge: atMost(min(denialAge, e.MaxAge)), ofAll: true})
		}
	}
	return policy.Merge(v.findings)
}

// withShareOfDeadline returns a context that has a share of the time that ctx has left.
func withShareOfDeadline(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(float64(time.Until(deadline))*share))
}

// A comparison is one vMCP on both sides of a change.
type comparison struct {
	transition
	afterCatalogs, beforeCatalogs []catalog.Catalog
	afterPolicies, beforePolicies *authz.Policies
}

// look judges every configuration that the change touches.
func (e *Engine) look(ctx context.Context, ns *store.Namespace, change Change, fresh freshness) *verdict {
	v := &verdict{Change: change, subject: toolhive.RefTo(change.Subject())}
	comparisons := e.compare(ctx, change.transitions(ns), fresh)
	judged := mapOnAllCores(comparisons, func(c *comparison) judgement {
		if change.Abandoned() {
			return judgement{}
		}
		return *e.judgeTransition(ctx, v, *c)
	})
	cured := slices.ContainsFunc(judged, func(j judgement) bool { return j.curesDefinition })
	weighed := mapOnAllCores(judged, func(j *judgement) []policy.Finding {
		if cured && j.stillDropsDefinition {
			excusePartialCure(j.found)
		}
		return policy.Weigh(j.found, j.context, &e.Settings)
	})
	v.findings = slices.Concat(weighed...)
	v.incomplete = slices.ContainsFunc(judged, func(j judgement) bool { return j.incomplete })
	return v
}

// mapOnAllCores handles a single item itself, which is quicker than starting a goroutine.
func mapOnAllCores[In, Out any](items []In, convert func(*In) Out) []Out {
	if len(items) == 1 {
		return []Out{convert(&items[0])}
	}
	return iter.Map(items, convert)
}

// A judgement is what a change does to one vMCP, before the findings are weighed.
type judgement struct {
	found   []policy.Finding
	context policy.Context
	// incomplete is set if an object that the cache has yet to see could change it.
	incomplete bool
	// The vMCP dropped the composite of the changed definition, and now serves it or still drops it.
	curesDefinition, stillDropsDefinition bool
}

// judgeTransition finds what is wrong after the change, and what the change is not to be denied for.
func (e *Engine) judgeTransition(ctx context.Context, v *verdict, c comparison) *judgement {
	in := policy.Input{Surface: surface.Build(c.after, c.afterCatalogs, e.Offline), Policies: c.afterPolicies}
	var built *surface.Surface
	before := func() *surface.Surface {
		if built == nil {
			built = e.surfaceBefore(c, in.Surface, v.subject)
		}
		return built
	}
	if c.mayEscapeRestrictions() {
		in.Renamed = before()
	}
	ofVMCP := v.subject.Kind == toolhive.KindVMCP
	if c.before != nil && !ofVMCP {
		in.Before = before()
		in.Untouched = untouched(in.Before, in.Surface)
	}
	// A vMCP that the cache has yet to see may use an object that seems to be alone.
	// Beyond that, a second look is worth its time only if it could lead to a denial.
	j := &judgement{incomplete: c.after.VMCP == nil || v.deniable() && incomplete(in.Surface)}
	j.found, j.context = e.find(in)
	if in.Before != nil && drops(in.Before, v.subject) {
		j.stillDropsDefinition = drops(in.Surface, v.subject)
		j.curesDefinition = !j.stillDropsDefinition
	}

	// The author of a vMCP is told of all its faults, so the stored ones matter only to a denial.
	if len(j.found) == 0 || ofVMCP && !e.denies(j) {
		return j
	}
	ages := make([]age, len(j.found))
	if c.before != nil {
		ages = e.agesOf(ctx, j, v.Change, c, before(), in.Untouched)
	}
	j.found = v.excuse(j.found, ages)
	return j
}

// surfaceBefore returns the surface that a vMCP has without the change to subject.
func (e *Engine) surfaceBefore(c comparison, after *surface.Surface, subject toolhive.Ref) *surface.Surface {
	followRenames(c.before, c.after)
	if subject.Kind == toolhive.KindDefinition {
		return after.WithComposites(c.before)
	}
	return surface.Build(c.before, c.beforeCatalogs, e.Offline)
}

func (e *Engine) denies(j *judgement) bool {
	return slices.ContainsFunc(j.found, func(f policy.Finding) bool { return policy.LevelOf(f, j.context, &e.Settings) == policy.Deny })
}

// incomplete reports whether an object that the cache has yet to see could change the verdict.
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

// untouched returns the composites that are written the same on both sides of a change, and
// whose steps call the same tools after it, or none. Their text can hold no news.
func untouched(before, after *surface.Surface) map[*toolhive.CompositeTool]bool {
	sameTool := func(a, b *surface.Tool) bool {
		return a.Backend.Name == b.Backend.Name && a.Hidden == b.Hidden && (a.Listed == b.Listed || *a.Listed == *b.Listed)
	}
	sameTargets := func(was, now surface.Call) bool {
		return now.Target == nil || slices.EqualFunc(was.Targets(), now.Targets(), sameTool)
	}
	same := make(map[*toolhive.CompositeTool]bool, len(after.Composites))
	for i := range min(len(before.Composites), len(after.Composites)) {
		was, now := before.Composites[i], after.Composites[i]
		comesBack := was.Dropped != surface.Kept && now.Dropped == surface.Kept
		if was.CompositeTool == now.CompositeTool && !comesBack {
			same[now.CompositeTool] = slices.EqualFunc(was.Calls, now.Calls, sameTargets)
		}
	}
	return same
}

// reviewAnnotations is for a change to annotations alone. It lists nothing, and
// says only what is new.
func (e *Engine) reviewAnnotations(ns *store.Namespace, change Change) []policy.Finding {
	find := func(obj toolhive.Object) ([]policy.Finding, policy.Context) {
		config := configOf(resolve.NewBatch(ns.With(obj)), toolhive.RefTo(obj))
		config.Backends = nil
		policies := authz.Of(config, authz.ConfigMapValue{Err: errNotRead})
		return e.find(policy.Input{Surface: surface.Build(config, nil, e.Offline), Policies: policies, OwnText: true})
	}
	stored, _ := find(change.Old)
	found, weighing := find(change.New)
	return policy.Weigh(slices.DeleteFunc(found, tally(stored).covers), weighing, &e.Settings)
}
