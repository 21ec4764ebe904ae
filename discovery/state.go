package discovery

import (
	"cmp"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// retryAfter is how long a failure stands before a backend is tried again.
	retryAfter = time.Second
	// hangingWait is how long a backend that is known to hang is waited for.
	hangingWait = 400 * time.Millisecond
	// maxBackoff bounds the pause between a patient caller's tries.
	maxBackoff = 10 * time.Minute
)

// A backendState is what is known of one revision of one backend, under one set
// of credentials. Cache.mu guards it. It has two parts, which change separately.
//
// What is known, and so what a caller gets:
//
//	State    good   failure  Answer
//	unknown  none   none     unreachable or pending
//	listed   a list none     live while it is fresh, and last known after that
//	failing  a list set      last known, with the failure as the reason
//	failed   none   set      the failure
//
// A listing that works leads to listed. One that fails leads from listed to
// failing, and from unknown to failed. Only a failure with other credentials
// drops the list. A bystander gets any list of its epoch as live, even if failing.
//
// What is under way:
//
//	State     current  overdue
//	idle      none     none
//	listing   set      none
//	retrying  set      set
//
// A caller that finds nothing fresh leads from idle to listing. An impatient
// caller that finds the current listing past its deadline leads to retrying: that
// listing goes on as the overdue one, since the backend may only be slow, and a new
// one finds out whether the backend was fixed. The end of the overdue listing leads
// back to listing, and the end of the current one to idle. A caller with another
// epoch abandons both, because the backend may have restarted since they began.
type backendState struct {
	key       backendKey
	namespace *namespaceState
	usedAt    time.Time
	// bytes is what the cache has counted for this state.
	bytes int

	// good is the tool list of the last listing that worked, if any has.
	good            catalog.Catalog
	goodPages       pagesSum
	goodEpoch       epoch
	goodCredentials credentialsSum
	// latest is the last listing that ended, and failure is set if it failed.
	latest         timing
	failure        *Failure
	failuresInARow int
	probe          probe

	current, overdue *listing
	// changed is closed, and replaced, whenever a listing ends.
	changed chan struct{}

	// loggedReason is the failure that was last logged, at loggedAt.
	loggedReason string
	loggedAt     time.Time
}

// An epoch is a resolve.Endpoint's Epoch.
type epoch = [3]string

// timing says when a listing ran, and in which epoch of its backend.
type timing struct {
	epoch          epoch
	started, ended time.Time
}

// A query is one caller's request for tool lists.
type query struct {
	askedAt time.Time
	maxAge  time.Duration
	patient bool
}

func (s *backendState) hasList() bool { return s.good.Evidence != "" }

// hangs reports whether the backend has lately kept us waiting in vain.
func (s *backendState) hangs() bool {
	failedSlowly := s.failure != nil && s.failure != errQueued && s.latest.ended.Sub(s.latest.started) > retryAfter
	return s.overdue != nil || failedSlowly
}

// isFresh reports whether the latest outcome, good or bad, still answers a query.
func (s *backendState) isFresh(b *resolve.Backend, q query) bool {
	if s.latest.ended.IsZero() || s.latest.epoch != b.Endpoint.Epoch {
		return false
	}
	age := q.askedAt.Sub(s.latest.ended)
	switch {
	case s.failure == nil && b.Endpoint.HandshakeIsShared && s.good.Era == catalog.Handshake && !b.BehindDenial:
		return true // Another handshake could disturb the other clients of its process.
	case s.failure == nil:
		return age <= q.maxAge
	case q.patient:
		return age <= s.backoff()
	default:
		return age <= min(retryAfter, q.maxAge)
	}
}

// backoff doubles with each failure in a row.
func (s *backendState) backoff() time.Duration {
	doublings := min(max(s.failuresInARow-1, 0), 20)
	return min(retryAfter<<doublings, maxBackoff)
}

// answersBystander reports whether the caller takes the tool list that we have, however old.
func (s *backendState) answersBystander(b *resolve.Backend, q query) bool {
	return b.Bystander && !q.patient && s.hasList() && s.goodEpoch == b.Endpoint.Epoch
}

// retireListings clears the way for a new listing, if the current one is of
// another epoch or has kept an impatient caller waiting past the deadline.
func (s *backendState) retireListings(b *resolve.Backend, q query, deadline time.Duration) {
	if running := cmp.Or(s.current, s.overdue); running != nil && running.epoch != b.Endpoint.Epoch {
		s.abandonListings()
	}
	if s.current == nil {
		return
	}
	if s.hangs() {
		deadline = retryAfter
	}
	// A listing that waits in our own queue says nothing of the backend, and a new one would wait behind it.
	if q.patient || s.current.memory.queued.Load() || q.askedAt.Sub(s.current.started) < deadline {
		return
	}
	if s.overdue == nil {
		s.overdue = s.current
	} else {
		s.current.abandon()
	}
	s.current = nil
}

func (s *backendState) abandonListings() {
	for _, l := range []*listing{s.current, s.overdue} {
		if l != nil {
			l.abandon()
		}
	}
	s.current = nil
	s.overdue = nil
}

// record takes in the outcome of a listing, and wakes the callers that wait. It
// returns false, and changes nothing, for a listing that was abandoned.
func (s *backendState) record(l *listing, r result) bool {
	switch l {
	case s.current:
		s.current = nil
		s.abandonListings()
	case s.overdue:
		s.overdue = nil
	default:
		return false
	}

	s.latest = timing{epoch: l.epoch, started: l.started, ended: time.Now()}
	s.failure = r.failure
	s.probe = r.probe
	if r.failure == nil {
		s.recordList(r)
	} else {
		s.recordFailure(r)
	}
	s.wakeCallers()
	return true
}

func (s *backendState) wakeCallers() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *backendState) recordList(r result) {
	if slices.Equal(r.tools.Tools, s.good.Tools) {
		r.tools.Tools = s.good.Tools // Only the order or the format has changed, and callers still hold the old copy.
	}
	s.good = r.tools
	s.goodPages = r.pages
	s.goodEpoch = s.latest.epoch
	s.goodCredentials = r.credentials
	s.failuresInARow = 0
}

func (s *backendState) recordFailure(r result) {
	if r.failure != errQueued {
		s.failuresInARow++
	}
	// A listing that failed before it had read its credentials is no sign that they changed.
	credentialsRead := r.credentials != credentialsSum{}
	if credentialsRead && r.credentials != s.goodCredentials {
		s.good = catalog.Catalog{}
		s.goodPages = pagesSum{}
	}
}

// answer is what a caller gets once it has waited as long as it could.
func (s *backendState) answer(b *resolve.Backend, q query) catalog.Catalog {
	// A listing that began after the question is live, whichever epoch its own caller knew.
	isLive := s.failure == nil && (s.isFresh(b, q) || s.latest.started.After(q.askedAt))
	if isLive || s.answersBystander(b, q) {
		return s.good
	}
	failure := s.whyNotLive()
	if !s.hasList() {
		return catalog.Catalog{Evidence: failure.Evidence, Reason: failure.Reason, Unauthorized: failure.Unauthorized, Lasting: failure.Lasting}
	}
	lastKnown := s.good
	lastKnown.Evidence = catalog.LastKnown
	lastKnown.Reason = failure.Reason
	lastKnown.Lasting = failure.Lasting
	return lastKnown
}

func (s *backendState) whyNotLive() *Failure {
	switch {
	case s.current != nil && s.current.memory.queued.Load():
		return errQueued
	case s.failure != nil:
		return s.failure
	case s.current == nil && s.overdue == nil:
		return errQueued // There was no room to start a listing.
	default:
		return errTooSlow
	}
}
