package discovery

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// retryAfter is how long a failure stands before a backend is tried again.
	retryAfter = time.Second
	// grace is how long a backend that is known to hang is waited for.
	grace = 400 * time.Millisecond
	// maxBackoff bounds the pause between a patient caller's tries.
	maxBackoff = 10 * time.Minute
)

// An entry is what is known of one revision of one backend, under one set of
// credentials. Cache.mu guards it.
type entry struct {
	tenant *tenant
	key    entryKey
	usedAt time.Time
	bytes  int

	// good is the last listing that worked, if any has.
	good        catalog.Catalog
	credentials [sha256.Size]byte
	// latest is the newest listing that has ended; failure is set if it failed.
	latest   flight
	failure  *Failure
	failures int

	// current is under way. Straggler is an older listing that is overdue: it may
	// only be slow, so it goes on, while current finds out if the backend was fixed.
	current, straggler *flight
	// ended is closed, and replaced, when a listing ends.
	ended chan struct{}
}

// A flight is one listing.
type flight struct {
	epoch          [3]string
	started, ended time.Time
	cancel         context.CancelFunc
	slots          *slots
}

// A wait lasts until a listing ends, or until a time if that is set.
type wait struct {
	ended <-chan struct{}
	until time.Time
}

func (w wait) do(ctx context.Context) {
	if !w.until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, w.until)
		defer cancel()
	}
	select {
	case <-w.ended:
	case <-ctx.Done():
	}
}

// backoff doubles with each failure in a row.
func (e *entry) backoff() time.Duration { return min(retryAfter<<min(e.failures-1, 20), maxBackoff) }

// hangs reports whether the backend has lately kept us waiting in vain.
func (e *entry) hangs() bool {
	return e.straggler != nil || e.failure != nil && e.latest.ended.Sub(e.latest.started) > retryAfter
}

// refresh starts a listing if the entry is too old for the query, and says how to wait for it.
func (c *Cache) refresh(e *entry, b *resolve.Backend, q query) (w wait, needed bool) {
	fresh := q.maxAge
	if e.failure != nil {
		if fresh = min(retryAfter, q.maxAge); q.patient {
			fresh = e.backoff()
		}
	}
	if e.latest.epoch == b.Endpoint.Epoch && q.now.Sub(e.latest.ended) <= fresh || c.closing.Err() != nil {
		return wait{}, false
	}

	if f := e.straggler; f != nil && f.epoch != b.Endpoint.Epoch {
		f.cancel()
		e.straggler = nil
	}
	overdue := c.options.Deadline
	if e.hangs() {
		overdue = retryAfter
	}
	if f := e.current; f != nil && (f.epoch != b.Endpoint.Epoch || !q.patient && q.now.Sub(f.started) >= overdue) {
		if e.straggler == nil && f.epoch == b.Endpoint.Epoch {
			e.straggler = f
		} else {
			f.cancel()
		}
		e.current = nil
	}
	if e.current == nil {
		c.start(e, b, q.now)
	}
	switch w.ended = e.ended; {
	case q.patient:
	case e.hangs():
		w.until = e.current.started.Add(grace)
	default:
		w.until = e.current.started.Add(c.options.Deadline)
	}
	return w, true
}

func (c *Cache) start(e *entry, backend *resolve.Backend, now time.Time) {
	b := *backend // the copy does not hold on to the caller's whole configuration
	ctx, cancel := context.WithTimeout(c.closing, ListingTimeout)
	f := &flight{epoch: b.Endpoint.Epoch, started: now, cancel: cancel, slots: &slots{pools: []*pool{&e.tenant.slots, &c.slots}}}
	if e.current = f; e.ended == nil {
		e.ended = make(chan struct{})
	}
	c.running.Go(func() {
		defer f.slots.release()
		defer cancel()
		deliver := func(result listing) {
			if result.failure != nil && f.slots.queued.Load() {
				result.failure = errQueued
			}
			if c.finish(e, f, result) && c.options.Listed != nil {
				c.options.Listed(&b, f.ended.Sub(f.started), result.failure)
			}
		}
		if f.slots.reach(ctx, 0) != nil {
			deliver(listing{failure: errQueued})
			return
		}
		c.lister.list(ctx, &b, f.slots.reach, deliver)
	})
}

// finish records a listing's outcome, unless a newer one has replaced it.
func (c *Cache) finish(e *entry, f *flight, result listing) (recorded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch f.ended = time.Now(); f {
	case e.current:
		if e.current = nil; e.straggler != nil {
			e.straggler.cancel()
			e.straggler = nil
		}
	case e.straggler:
		e.straggler = nil
	default:
		return false
	}

	first := e.latest.ended.IsZero()
	e.latest, e.failure = *f, result.failure
	e.latest.cancel, e.latest.slots = nil, nil
	if result.failure == nil {
		if slices.Equal(result.Tools, e.good.Tools) {
			result.Tools = e.good.Tools // most listings change nothing; the old copy is the one already in place
		}
		e.good, e.credentials, e.failures = result.Catalog, result.credentials, 0
	} else if e.failures++; result.credentials != e.credentials {
		e.good = catalog.Catalog{} // it was listed to someone else
	}
	close(e.ended)
	if e.ended = nil; e.current != nil {
		e.ended = make(chan struct{})
	}
	c.account(e, first)
	return true
}

// evidence is what the entry can tell a caller, who has waited as long as it could.
func (c *Cache) evidence(e *entry, b *resolve.Backend, q query) catalog.Catalog {
	failure := e.failure
	if failure == nil {
		maxAge := q.maxAge
		if e.latest.ended.Sub(e.latest.started) > c.options.Deadline/2 {
			maxAge = max(maxAge, c.options.MaxAge) // this backend is too slow ever to be listed again in time
		}
		if e.latest.ended.After(q.now) || e.latest.epoch == b.Endpoint.Epoch && q.now.Sub(e.latest.ended) <= maxAge {
			return e.good
		}
		failure = unreachable(tooSlow)
	}
	if e.current != nil && e.current.slots.queued.Load() {
		failure = errQueued
	}
	if e.good.Evidence == "" {
		return catalog.Catalog{Evidence: failure.Evidence, Reason: failure.Reason}
	}
	known := e.good
	known.Evidence, known.Reason = catalog.LastKnown, failure.Reason
	return known
}
