package discovery

import (
	"context"
	"fmt"
	"sync"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ListingTimeout ends a listing that nobody may be waiting for any more.
const ListingTimeout = 30 * time.Second

// Options configure a Cache.
type Options struct {
	// MaxAge is how long a listing counts as live.
	MaxAge time.Duration
	// Deadline is how long a listing is waited for before its backend is taken to hang.
	Deadline time.Duration
	// MaxBytes bounds the catalogs kept. Zero means DefaultMaxBytes.
	MaxBytes int
	// Listed, if set, is told of each listing that ends.
	Listed func(b *resolve.Backend, took time.Duration, failure *Failure)
}

// A Cache lists backends in parallel, shares listings between callers, and
// remembers the last that worked. Nothing is shared across namespaces or credentials.
type Cache struct {
	lister  *Client
	options Options
	slots   pool

	closing context.Context // listings outlive the requests that start them
	close   context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	tenants map[string]*tenant
	bytes   int
	sweptAt time.Time
}

// A tenant is one namespace's part of the cache.
type tenant struct {
	entries map[entryKey]*entry
	slots   pool
	bytes   int
}

type entryKey struct {
	backendID
	revision resolve.Revision
}

type backendID struct {
	object         toolhive.Ref
	url, transport string
	// credentials says where they come from. An entry also checks their values.
	credentials string
	// chosenByCaller keeps apart the listings that were dialled under different rights.
	chosenByCaller bool
}

func keyOf(b *resolve.Backend) entryKey {
	e := &b.Endpoint
	id := backendID{url: e.URL, transport: e.Transport, chosenByCaller: e.ChosenByCaller}
	if b.Workload != nil {
		id.object = b.Place.Object
	}
	if len(e.Headers) > 0 || e.CABundle.Name != "" {
		id.credentials = fmt.Sprintf("%q %q", e.Headers, e.CABundle)
	}
	return entryKey{id, e.Revision}
}

// NewCache returns an empty cache. Close it to end its listings.
func NewCache(lister *Client, options Options) *Cache {
	if options.MaxBytes == 0 {
		options.MaxBytes = DefaultMaxBytes
	}
	c := &Cache{lister: lister, options: options, slots: newPool(true), tenants: map[string]*tenant{}}
	c.closing, c.close = context.WithCancel(context.Background())
	return c
}

// Close ends all listings, and waits until their sessions are closed.
func (c *Cache) Close() {
	c.mu.Lock()
	c.close()
	c.mu.Unlock()
	c.running.Wait()
}

// Catalogs implements engine.Lister for callers that must answer soon. It waits
// only briefly for a backend that is known to hang.
func (c *Cache) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	return c.catalogs(ctx, backends, query{maxAge: maxAge})
}

// Patient is the same cache for callers that can wait: it waits for each
// listing to end, and backs off from backends that keep failing.
type Patient struct{ *Cache }

// Catalogs implements engine.Lister.
func (p Patient) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	return p.catalogs(ctx, backends, query{maxAge: maxAge, patient: true})
}

type query struct {
	maxAge  time.Duration
	patient bool
	now     time.Time
}

func (c *Cache) catalogs(ctx context.Context, backends []*resolve.Backend, q query) []catalog.Catalog {
	q.now = time.Now()
	entries := make([]*entry, len(backends))
	var waits []wait
	c.mu.Lock()
	for i, b := range backends {
		if b.Waiting == "" {
			entries[i] = c.entry(b, q.now)
			if w, ok := c.refresh(entries[i], b, q); ok {
				waits = append(waits, w)
			}
		}
	}
	if len(waits) > 0 {
		c.mu.Unlock()
		for _, w := range waits {
			w.do(ctx)
		}
		c.mu.Lock()
	}
	defer c.mu.Unlock()

	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		if entries[i] == nil {
			catalogs[i] = catalog.Catalog{Evidence: catalog.Pending, Reason: b.Waiting}
		} else {
			catalogs[i] = c.evidence(entries[i], b, q)
		}
	}
	return catalogs
}

func (c *Cache) entry(b *resolve.Backend, now time.Time) *entry {
	t := c.tenants[b.Namespace]
	if t == nil {
		t = &tenant{entries: map[entryKey]*entry{}, slots: newPool(false)}
		c.tenants[b.Namespace] = t
	}
	key := keyOf(b)
	e := t.entries[key]
	if e == nil {
		e = &entry{tenant: t, key: key}
		t.entries[key] = e
	}
	e.usedAt = now
	return e
}
