package audit

import (
	"sync"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// maxRememberedBytes bounds the tool lists that the audit keeps for comparison.
// They are normally the very lists that the cache holds, but outlive its evictions.
const maxRememberedBytes = 64 << 20

// A catalogBudget counts the memory of remembered tool lists, each once however many
// vMCPs share it. Its methods take only catalogs that have tools. It is safe for concurrent use.
type catalogBudget struct {
	limit int

	mu    sync.Mutex
	bytes int
	// holders counts the vMCPs that remember each list, by the address of its first tool.
	holders map[*catalog.Tool]int
}

// exchange releases one vMCP's former lists and reserves its next ones.
// If those do not fit, it reserves none and returns false.
func (b *catalogBudget) exchange(former, next []catalog.Catalog) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count(next, +1)
	b.count(former, -1)
	if b.bytes > b.limit {
		b.count(next, -1)
		return false
	}
	return true
}

func (b *catalogBudget) release(catalogs []catalog.Catalog) { b.exchange(catalogs, nil) }

func (b *catalogBudget) count(catalogs []catalog.Catalog, change int) {
	if b.holders == nil {
		b.holders = map[*catalog.Tool]int{}
	}
	for _, c := range catalogs {
		list := &c.Tools[0]
		if b.holders[list] == 0 {
			b.bytes += c.Size()
		}
		b.holders[list] += change
		if b.holders[list] == 0 {
			b.bytes -= c.Size()
			delete(b.holders, list)
		}
	}
}
