package limits

import (
	"math"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxCacheBytes bounds the estimated memory of the cache.
const maxCacheBytes = 8 << 20

// A cache holds the keywords that were used last, up to a size.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, *compiled]
	bytes   int
}

var shared = newCache()

func newCache() *cache {
	c := &cache{}
	// Only a size below one is an error.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(keywords string, evicted *compiled) { c.bytes -= evicted.bytes(keywords) })
	return c
}

// bytes estimates the memory of compiled keywords.
func (c *compiled) bytes(keywords string) int { return 2048 + 24*len(keywords) + 128*c.instructions }

// get returns keywords in compiled form. It holds no lock while it compiles.
func (c *cache) get(keywords string) *compiled {
	c.mu.Lock()
	limits, cached := c.entries.Get(keywords)
	c.mu.Unlock()
	if cached {
		return limits
	}
	limits = compile(keywords)

	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.entries.Contains(keywords) {
		c.entries.Add(strings.Clone(keywords), limits) // The clone lets the tool list go.
		c.bytes += limits.bytes(keywords)
	}
	for c.bytes > maxCacheBytes {
		c.entries.RemoveOldest()
	}
	return limits
}
