package discovery

import (
	"time"
	"unsafe"
)

const (
	// DefaultMaxBytes bounds the cached tool lists.
	DefaultMaxBytes = 64 << 20
	// maxIdle is how long a backend that nobody asks for is remembered.
	maxIdle       = 24 * time.Hour
	sweepInterval = time.Hour
)

func (s *backendState) size() int {
	return int(unsafe.Sizeof(*s)) + len(s.key.url) + len(s.key.credentials) + s.good.Size()
}

// account counts a state's size after a listing, and drops what the cache no
// longer needs or has room for. IsFirst is set for the state's first listing.
func (c *Cache) account(state *backendState, isFirst bool) {
	if state.namespace.backends[state.key] != state {
		return // It was evicted while it was being listed. Its callers still get the outcome.
	}
	c.resize(state, state.size())
	if isFirst {
		c.evictOlderRevisions(state)
	}
	if time.Since(c.sweptAt) > sweepInterval {
		c.sweptAt = time.Now()
		c.evictIdle()
	}
	for c.bytes > c.options.MaxBytes {
		c.evict(c.largestNamespace().leastRecentlyUsed())
	}
}

func (c *Cache) resize(state *backendState, bytes int) {
	growth := bytes - state.bytes
	state.bytes += growth
	state.namespace.bytes += growth
	c.bytes += growth
}

func (c *Cache) evict(state *backendState) {
	c.resize(state, 0)
	delete(state.namespace.backends, state.key)
}

// evictOlderRevisions drops the backend's other revisions, unless one was asked for more recently.
func (c *Cache) evictOlderRevisions(newer *backendState) {
	for _, state := range newer.namespace.backends {
		if state != newer && state.key.backendID == newer.key.backendID && state.usedAt.Before(newer.usedAt) {
			c.evict(state)
		}
	}
}

func (c *Cache) evictIdle() {
	for name, ns := range c.namespaces {
		for _, state := range ns.backends {
			if time.Since(state.usedAt) > maxIdle {
				c.evict(state)
			}
		}
		if len(ns.backends) == 0 {
			delete(c.namespaces, name)
		}
	}
}

// largestNamespace returns the namespace to evict from, so that none can push out a smaller one's tool lists.
func (c *Cache) largestNamespace() *namespaceState {
	var largest *namespaceState
	for _, ns := range c.namespaces {
		if largest == nil || ns.bytes > largest.bytes {
			largest = ns
		}
	}
	return largest
}

// leastRecentlyUsed passes over the states that have not been counted yet.
func (ns *namespaceState) leastRecentlyUsed() *backendState {
	var oldest *backendState
	for _, state := range ns.backends {
		if state.bytes > 0 && (oldest == nil || state.usedAt.Before(oldest.usedAt)) {
			oldest = state
		}
	}
	return oldest
}
