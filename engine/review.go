package engine

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// denialAge is the oldest that a catalog may be when a denial rests on it:
// the user may have just fixed the backend.
const denialAge = time.Second

// A Change is a request to create, update or delete one object.
type Change struct {
	// Old is nil for a creation, and New for a deletion.
	Old, New toolhive.Object
	// GitOpsDryRun marks a GitOps tool's dry run, which tries each object of a
	// commit against the cluster as it was before that commit.
	GitOpsDryRun bool
}

// Subject returns the object that changes.
func (c Change) Subject() toolhive.Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// deniable reports whether the change is of a kind that is ever denied.
func (c Change) deniable() bool { return c.New != nil && c.New.Manifest().Kind.ShapesTools() }

// keepsSpec reports whether the change is an update that leaves alone all of the
// spec that can be judged. What a backend's new image lists is known only once
// it runs, and then the audit tells.
func (c Change) keepsSpec() bool {
	if c.Old == nil || c.New == nil {
		return false
	}
	was, _ := c.Old.(toolhive.Workload)
	if now, ok := c.New.(toolhive.Workload); ok {
		a, b := &was.Body().Spec, &now.Body().Spec
		return a.GroupRef == b.GroupRef && a.ToolConfigRef == b.ToolConfigRef && a.ExternalAuthConfigRef == b.ExternalAuthConfigRef
	}
	return c.Old.Manifest().SpecSum == c.New.Manifest().SpecSum
}

// Review returns the findings to answer a change with, sorted. Only what the
// change makes worse, and its object can fix, is at level Deny.
func (e *Engine) Review(ctx context.Context, ns *store.Namespace, change Change) []policy.Finding {
	if change.keepsSpec() {
		if maps.Equal(change.Old.GetAnnotations(), change.New.GetAnnotations()) && bytes.Equal(change.Old.Manifest().Applied, change.New.Manifest().Applied) {
			return nil
		}
		if change.deniable() {
			return e.reviewText(ns, change)
		}
	}

	// The first look answers from caches, and leaves time for a second.
	first, arrived := ctx, time.Now()
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		first, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/3)
		defer cancel()
	}
	v := e.review(first, ns, change, e.MaxAge)
	if v.unsettled || v.deniedOnEvidence() {
		// Whatever was listed since the request arrived is fresh enough for anything.
		within := func(age time.Duration) time.Duration { return max(age, time.Since(arrived)) }
		stale := ns
		if e.Reread != nil {
			ns = e.Reread(ctx, ns)
		}
		if !v.deniedOnEvidence() && (ns != stale || first.Err() != nil) {
			v = e.review(ctx, ns, change, within(e.MaxAge))
		}
		if v.deniedOnEvidence() {
			v = e.review(ctx, ns, change, within(min(denialAge, e.MaxAge)))
		}
	}
	return policy.Merge(v.findings)
}

// review judges every configuration that the change touches, after and before.
func (e *Engine) review(ctx context.Context, ns *store.Namespace, change Change, maxAge time.Duration) *verdict {
	v := &verdict{Change: change, subject: toolhive.RefTo(change.Subject())}
	after, before := affected(ns, change)
	catalogs := e.catalogs(ctx, slices.Concat(after, before), maxAge)
	stillDropped := map[toolhive.Ref]bool{}
	for i, config := range after {
		in := policy.Input{Surface: surface.Build(config, catalogs[i], e.Offline)}
		// A vMCP that the cache has yet to see may use an object that seems to be alone.
		// Beyond that, a second look is worth its time only if it could lead to a denial.
		v.unsettled = v.unsettled || config.VMCP == nil || change.deniable() && unsettled(in.Surface)
		if len(before) == 0 {
			v.add(e.judge(in).Findings, func() []policy.Finding { return nil })
			continue
		}
		was := sync.OnceValue(func() *surface.Surface {
			followRenames(before[i], config)
			return surface.Build(before[i], catalogs[len(after)+i], e.Offline)
		})
		if v.subject.Kind != toolhive.KindVMCP {
			in.Before, in.Untouched = was(), untouched(was(), in.Surface)
		}
		v.add(e.judge(in).Findings, func() []policy.Finding {
			return e.judge(policy.Input{Surface: was(), Untouched: in.Untouched}).Findings
		})
		if v.subject.Kind == toolhive.KindDefinition && drops(in.Before, v.subject) {
			stillDropped[config.Root] = drops(in.Surface, v.subject)
		}
	}
	v.excusePartialCure(stillDropped)
	return v
}

// affected pairs each configuration that the change touches with what it was
// before. There is no before for a new vMCP, or a new object that none uses.
func affected(ns *store.Namespace, change Change) (after, before []*resolve.Config) {
	subject := toolhive.RefTo(change.Subject())
	put := func(obj toolhive.Object) *store.Namespace {
		if obj == nil {
			return ns.Without(subject)
		}
		return ns.With(obj)
	}
	nsAfter, nsBefore := put(change.New), put(change.Old)

	servers := nsAfter.Users(subject)
	if subject.Kind.IsWorkload() { // it may be leaving a group
		for _, v := range nsBefore.Users(subject) {
			if !slices.Contains(servers, v) {
				servers = append(servers, v)
			}
		}
	}
	for _, v := range servers {
		now := resolve.VMCP(nsAfter, v)
		after = append(after, now)
		if was, ok := nsBefore.Get(now.Root).(*toolhive.VirtualMCPServer); ok {
			before = append(before, resolve.VMCP(nsBefore, was))
		}
	}
	if len(servers) == 0 && change.New != nil {
		if after = append(after, resolve.Alone(nsAfter, change.New)); change.Old != nil {
			before = append(before, resolve.Alone(nsBefore, change.Old))
		}
	}
	return after, before
}

// unsettled reports whether an object that the cache has yet to see could change the verdict.
func unsettled(s *surface.Surface) bool {
	return len(s.Config.Missing) > 0 || len(s.Backends) == 0 ||
		slices.ContainsFunc(s.Backends, func(m *surface.Backend) bool { return m.Catalog.Evidence != catalog.Live }) ||
		slices.ContainsFunc(s.Composites, func(c *surface.Composite) bool { return c.Dropped == surface.StepUnresolved })
}

// reviewText is for a change to annotations alone. It lists nothing, and says
// only what is new.
func (e *Engine) reviewText(ns *store.Namespace, change Change) []policy.Finding {
	judge := func(obj toolhive.Object) []policy.Finding {
		view := ns.With(obj)
		config := resolve.Alone(view, obj)
		if server, ok := obj.(*toolhive.VirtualMCPServer); ok {
			config = resolve.VMCP(view, server)
		}
		config.Backends = nil
		return e.judge(policy.Input{Surface: surface.Build(config, nil, e.Offline), OwnText: true}).Findings
	}
	return slices.DeleteFunc(judge(change.New), tally(judge(change.Old)).has)
}
