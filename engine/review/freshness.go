// How recent the tool lists of a review must be. It starts from whatever lists there are, and
// waits for fresh ones only where its verdict needs them, so a slow bystander holds nobody up.

package review

import (
	"context"
	"reflect"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// denialAge is the oldest that a tool list may be when a denial rests on it:
// the user may have just fixed the backend.
const denialAge = time.Second

// gather starts over from the objects of a namespace. It takes any tool list that no visible
// change has outdated, and waits only for the backends that have none.
func (r *review) gather(ctx context.Context, ns *store.Namespace) {
	r.ns = ns
	r.transitions = r.change.transitions(ns)
	r.evidence = r.engine.NewEvidence()
	r.relisted = map[*resolve.Backend]bool{}
	r.rereadConfigMaps = false

	// The rest of the time is for confirming a denial.
	waiting, cancel := withShareOfDeadline(ctx, 2.0/3)
	defer cancel()
	r.evidence.ReadConfigMaps(waiting, r.configs(), time.Time{})
	backends := engine.BackendsOf(r.configs())
	for _, b := range backends {
		b.Bystander = true
	}
	r.evidence.List(waiting, backends, r.engine.MaxAge)
	r.cutShort = waiting.Err() != nil
}

// configs returns both sides of every transition.
func (r *review) configs() []*resolve.Config {
	var configs []*resolve.Config
	for _, t := range r.transitions {
		configs = append(configs, t.after)
		if t.before != nil {
			configs = append(configs, t.before)
		}
	}
	return configs
}

// confirmDenial gets again what a denial rests on, and reports whether that may change the verdict.
func (r *review) confirmDenial(ctx context.Context, v *verdict) bool {
	readAny := false
	if !r.rereadConfigMaps {
		r.rereadConfigMaps = true
		readAny = r.evidence.ReadConfigMaps(ctx, r.configs(), r.arrived)
	}
	maxAge := min(denialAge, r.engine.MaxAge)
	var backends []*resolve.Backend
	for _, b := range engine.BackendsOf(r.configs()) {
		if !b.BehindDenial && v.behindDenial.Has(b.Name) && r.isOlder(b, maxAge) {
			b.BehindDenial = true
			backends = append(backends, b)
		}
	}
	return r.relist(ctx, backends, maxAge) || readAny || r.evidence.ListForOldPins(ctx, r.configs(), max(maxAge, time.Since(r.arrived)))
}

// confirmAdmission gets the lists that a change needs before it is admitted, and reports whether any has changed.
func (r *review) confirmAdmission(ctx context.Context, v *verdict) bool {
	var backends []*resolve.Backend
	for _, b := range engine.BackendsOf(r.configs()) {
		mayStillAnswer := r.cutShort && r.evidence.Listed(b).Evidence != catalog.Live
		if !r.relisted[b] && (mayStillAnswer || v.concerned.Has(b.Name) && r.isOlder(b, r.engine.MaxAge)) {
			backends = append(backends, b)
		}
	}
	return r.relist(ctx, backends, r.engine.MaxAge)
}

// relist waits for a fresh list of some backends, and reports whether any has changed.
func (r *review) relist(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) bool {
	if len(backends) == 0 {
		return false
	}
	held := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		held[i] = r.evidence.Listed(b)
		r.relisted[b] = true
		b.Bystander = false
	}
	// Whatever was listed since the request arrived is fresh enough for anything.
	r.evidence.List(ctx, backends, max(maxAge, time.Since(r.arrived)))
	return !slices.EqualFunc(held, backends, func(was catalog.Catalog, b *resolve.Backend) bool {
		now := r.evidence.Listed(b)
		was.ListedAt = now.ListedAt
		return reflect.DeepEqual(was, now)
	})
}

// isOlder reports whether a backend's list counts as live, and was over maxAge old when the request arrived.
func (r *review) isOlder(b *resolve.Backend, maxAge time.Duration) bool {
	listed := r.evidence.Listed(b)
	return listed.Evidence == catalog.Live && r.arrived.Sub(listed.ListedAt) > maxAge
}

// hasOldList reports whether some list of a configuration is too old for a change that concerns it.
func (r *review) hasOldList(config *resolve.Config) bool {
	for i := range config.Backends {
		if r.isOlder(&config.Backends[i], r.engine.MaxAge) {
			return true
		}
	}
	return false
}
