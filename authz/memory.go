package authz

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// maxRememberedText bounds the text whose parsed form is kept, which is some thirty times as large.
	maxRememberedText     = 1 << 20
	maxRememberedSets     = 256
	maxRememberedAnalyses = 1024
)

var (
	sets = newSetCache()
	// New fails only for a size that is not positive.
	analyses, _ = lru.New[analysisKey, *Analysis](maxRememberedAnalyses)
)

type digest [sha256.Size]byte

func digestOf(form string, names toolhive.ClaimNames, content string, texts []string) digest {
	const usualBytes = 1024
	data := make([]byte, 0, usualBytes)
	for _, parts := range [][]string{{form, names.GroupClaimName, names.RoleClaimName, names.GroupEntityType, content}, texts} {
		for _, part := range parts {
			data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
		}
	}
	return sha256.Sum256(data)
}

// A setCache holds the sets that were used last.
type setCache struct {
	mu     sync.Mutex
	recent *simplelru.LRU[digest, *Set]
	size   int
}

func newSetCache() *setCache {
	c := &setCache{}
	c.recent, _ = simplelru.NewLRU(maxRememberedSets, func(_ digest, set *Set) { c.size -= set.size })
	return c
}

// get returns the set of a digest, and builds it if it is not remembered. Size is that of its text.
func (c *setCache) get(key digest, size int, build func() *Set) *Set {
	c.mu.Lock()
	set, known := c.recent.Get(key)
	c.mu.Unlock()
	if known {
		return set
	}
	set = build()
	set.digest = key
	set.size = size

	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(key)
	c.recent.Add(key, set)
	c.size += size
	for c.size > maxRememberedText {
		c.recent.RemoveOldest()
	}
	return set
}
