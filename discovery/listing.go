package discovery

import (
	"context"
	"time"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// ListingTimeout ends a listing that nobody may be waiting for any more. The
	// wait for its turn to begin has the same limit.
	ListingTimeout = 30 * time.Second
	// abandonedTimeout is how long an abandoned listing may go on. Cut off in its
	// handshake, it could not end its session, and would leave a shared server half initialized.
	abandonedTimeout = 5 * time.Second

	// A backend's failure is logged again after logRepeatAfter, or after
	// logChangeAfter if it has another reason.
	logRepeatAfter = time.Hour
	logChangeAfter = time.Minute
)

// A listing is one attempt to list a backend. It outlives the request that starts it.
type listing struct {
	epoch   epoch
	started time.Time
	cancel  context.CancelFunc
	earlier earlierListings
	memory  reservation
}

// abandon ends a listing whose outcome is no longer wanted.
func (l *listing) abandon() {
	if l.memory.queued.Load() {
		l.cancel()
		return
	}
	time.AfterFunc(abandonedTimeout, l.cancel)
}

// startListing sets state.current, unless too many listings are queued already.
func (c *Cache) startListing(state *backendState, b *resolve.Backend, now time.Time) {
	release, ok := c.limits.started.TryAcquire(b.Namespace, 1)
	if !ok {
		state.wakeCallers() // They may be waiting for a listing that was just abandoned.
		return
	}
	backend := *b // The copy does not hold on to the caller's whole configuration.
	ctx, cancel := context.WithCancel(c.lifetime)
	l := &listing{epoch: b.Endpoint.Epoch, started: now, cancel: cancel, memory: reservation{limits: c.limits, namespace: b.Namespace}}
	l.earlier = earlierListings{last: decodedList{of: state.goodPages, tools: state.good.Tools, notes: state.good.Notes}}
	if state.latest.epoch == l.epoch {
		l.earlier.probe = state.probe
	}
	state.current = l
	c.running.Go(func() {
		defer release()
		defer cancel()
		c.runListing(ctx, state, l, &backend)
	})
}

func (c *Cache) runListing(ctx context.Context, state *backendState, l *listing, b *resolve.Backend) {
	defer l.memory.release()
	deliver := func(r result) { c.finishListing(state, l, b, r) }

	queueing, stopQueueing := context.WithTimeout(ctx, ListingTimeout)
	defer stopQueueing()
	if l.memory.grow(queueing, 0) != nil {
		deliver(result{failure: errQueued})
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ListingTimeout)
	defer cancel()
	c.client.list(ctx, b, l.earlier, &l.memory, deliver)
}

func (c *Cache) finishListing(state *backendState, l *listing, b *resolve.Backend, r result) {
	c.mu.Lock()
	isFirst := state.latest.ended.IsZero()
	recorded := state.record(l, r)
	if recorded {
		c.account(state, isFirst)
	}
	log := recorded && r.failure != nil && c.lifetime.Err() == nil && state.claimLog(r.failure)
	c.mu.Unlock()

	if log {
		c.options.Log.Info("Could not list a backend's tools",
			"namespace", b.Namespace, "backend", text.Plain(b.Name, 253), "reason", r.failure.Reason, "cause", r.cause)
	}
	if recorded && c.options.Listed != nil {
		c.options.Listed(b, time.Since(l.started), r.failure)
	}
}

// claimLog reports whether a failure should be logged now, and notes that it was.
func (s *backendState) claimLog(failure *Failure) bool {
	pause := logChangeAfter
	if failure.Reason == s.loggedReason {
		pause = logRepeatAfter
	}
	if time.Since(s.loggedAt) < pause {
		return false
	}
	s.loggedReason = failure.Reason
	s.loggedAt = time.Now()
	return true
}
