// Package weakcache shares values for as long as something else uses them. It needs
// no limit on its size, because it keeps nothing alive.
package weakcache

import (
	"runtime"
	"sync"
	"weak"
)

// A Cache is safe for concurrent use. The zero value is empty.
type Cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

// Get returns the value of a key, and builds it if there is none. It holds no lock
// while it builds, so two callers may both do so.
func (c *Cache[K, V]) Get(key K, build func() *V) *V {
	c.mu.Lock()
	value := c.values[key].Value()
	c.mu.Unlock()
	if value != nil {
		return value
	}

	value = build()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil {
		c.values = map[K]weak.Pointer[V]{}
	}
	c.values[key] = weak.Make(value)
	runtime.AddCleanup(value, c.forget, key)
	return value
}

// forget leaves a key alone if it has got another value since.
func (c *Cache[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values[key].Value() == nil {
		delete(c.values, key)
	}
}
