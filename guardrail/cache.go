package guardrail

import (
	"hash/maphash"
	"maps"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
)

// maxCached bounds the entries of a cache, each of which takes about 200 bytes.
const maxCached = 32 << 10

// A Cache holds recent verdicts with their costs, so a hit is charged what a miss is.
// It is safe for concurrent use. Nil holds nothing.
type Cache struct {
	// seed is random, so nobody can write tools whose hash is that of others.
	seed     maphash.Seed
	verdicts *lru.Cache[cacheKey, verdict]
}

// A cacheKey is an expression, and a hash of each variable that it names.
type cacheKey struct {
	expression           *expression
	server, tools, batch uint64
}

// NewCache returns an empty cache, which any number of sets may use.
func NewCache() *Cache {
	verdicts, _ := lru.New[cacheKey, verdict](maxCached) // Only a size below one is an error.
	return &Cache{seed: maphash.MakeSeed(), verdicts: verdicts}
}

func (c *Cache) get(key cacheKey, evaluate func() verdict) verdict {
	if c == nil {
		return evaluate()
	}
	v, known := c.verdicts.Get(key)
	if !known {
		v = evaluate()
		c.verdicts.Add(key, v)
	}
	return v
}

// sum returns the hash of what write writes.
func (c *Cache) sum(write func(*maphash.Hash)) uint64 {
	if c == nil {
		return 0
	}
	var h maphash.Hash
	h.SetSeed(c.seed)
	write(&h)
	return h.Sum64()
}

// sumOfServer covers every field.
func (c *Cache) sumOfServer(s *Server) uint64 {
	return c.sum(func(h *maphash.Hash) {
		maphash.WriteComparable(h, [...]string{s.Namespace, s.Name})
		maphash.WriteComparable(h, [...]bool{s.Anonymous, s.Authorized})
		maphash.WriteComparable(h, s.Bytes)
		writeList(h, s.Backends)
		for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
			maphash.WriteComparable(h, [...]string{label, s.Labels[label]})
		}
	})
}

// sumOfTools covers every field of each tool.
func (c *Cache) sumOfTools(tools []Tool) uint64 {
	return c.sum(func(h *maphash.Hash) {
		for i := range tools {
			t := &tools[i]
			maphash.WriteComparable(h, [...]string{t.Name, t.Backend, t.OwnName, t.Description})
			maphash.WriteComparable(h, [...]bool{t.Composite, t.ReadOnly, t.Destructive, t.OpenWorld, t.Idempotent})
			maphash.WriteComparable(h, t.Bytes)
			writeList(h, t.Backends)
		}
	})
}

func (c *Cache) sumOfBatches(batches []batch) uint64 {
	return c.sum(func(h *maphash.Hash) {
		for _, b := range batches {
			maphash.WriteComparable(h, b.sum)
		}
	})
}

func writeList(h *maphash.Hash, items []string) {
	maphash.WriteComparable(h, len(items))
	for _, item := range items {
		maphash.WriteComparable(h, item)
	}
}
