// Package fairshare bounds what namespaces hold of something scarce, so that
// the greedy ones cannot keep it from the modest ones.
package fairshare

import (
	"context"
	"slices"
	"sync"
)

// A Tier lets a namespace hold up to PerNamespace, while all namespaces together
// hold no more than Total. A tier with a smaller PerNamespace and a larger Total
// is a reserve, which only namespaces that hold little can draw on.
type Tier struct{ PerNamespace, Total int64 }

// A Semaphore is a weighted semaphore that grants a request if any of its tiers
// allows it. Among waiters, the namespace that holds the least goes first.
type Semaphore struct {
	tiers     []Tier
	maxWeight int64

	mu      sync.Mutex
	total   int64
	held    map[string]int64
	waiters []*request
}

type request struct {
	namespace string
	weight    int64
	granted   chan struct{}
}

// New returns a Semaphore of which nothing is held.
func New(tiers ...Tier) *Semaphore {
	s := &Semaphore{tiers: tiers, held: map[string]int64{}}
	for _, tier := range tiers {
		s.maxWeight = max(s.maxWeight, tier.PerNamespace)
	}
	return s
}

// TryAcquire is Acquire without the wait.
func (s *Semaphore) TryAcquire(namespace string, weight int64) (release func(), ok bool) {
	r := s.newRequest(namespace, weight)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.fits(r) {
		return nil, false
	}
	s.grant(r)
	return func() { s.release(r) }, true
}

// Acquire waits until the namespace may hold weight more, or until ctx ends. A
// weight that no tier allows counts as the largest that one does. The caller
// must call release once.
func (s *Semaphore) Acquire(ctx context.Context, namespace string, weight int64) (release func(), err error) {
	r := s.newRequest(namespace, weight)
	s.mu.Lock()
	if s.fits(r) {
		s.grant(r)
	} else {
		s.waiters = append(s.waiters, r)
	}
	s.mu.Unlock()

	select {
	case <-r.granted:
	case <-ctx.Done():
		if s.stopWaiting(r) {
			return nil, ctx.Err()
		}
	}
	return func() { s.release(r) }, nil
}

func (s *Semaphore) newRequest(namespace string, weight int64) *request {
	return &request{namespace: namespace, weight: min(weight, s.maxWeight), granted: make(chan struct{})}
}

// stopWaiting withdraws a request. It returns false if that was granted already.
func (s *Semaphore) stopWaiting(r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dequeue(r)
}

func (s *Semaphore) dequeue(r *request) bool {
	i := slices.Index(s.waiters, r)
	if i < 0 {
		return false
	}
	s.waiters = slices.Delete(s.waiters, i, i+1)
	return true
}

func (s *Semaphore) fits(r *request) bool {
	return slices.ContainsFunc(s.tiers, func(tier Tier) bool {
		return s.total+r.weight <= tier.Total && s.held[r.namespace]+r.weight <= tier.PerNamespace
	})
}

func (s *Semaphore) grant(r *request) {
	s.total += r.weight
	s.held[r.namespace] += r.weight
	close(r.granted)
}

func (s *Semaphore) release(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total -= r.weight
	s.held[r.namespace] -= r.weight
	if s.held[r.namespace] == 0 {
		delete(s.held, r.namespace)
	}
	for next := s.nextWaiter(); next != nil; next = s.nextWaiter() {
		s.dequeue(next)
		s.grant(next)
	}
}

// nextWaiter returns the waiter to grant now, or nil if none fits.
func (s *Semaphore) nextWaiter() *request {
	var next *request
	for _, r := range s.waiters {
		if s.fits(r) && (next == nil || s.held[r.namespace] < s.held[next.namespace]) {
			next = r
		}
	}
	return next
}
