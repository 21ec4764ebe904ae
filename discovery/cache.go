package discovery

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// patientBatch is how many backends a patient caller lists at a time, so that it
// does not fill the queue by itself.
const patientBatch = 1024

// Options configure a Cache.
type Options struct {
	// Deadline is how long a listing is waited for before its backend is taken to hang.
	Deadline time.Duration
	// MaxBytes bounds the tool lists kept. Zero means DefaultMaxBytes.
	MaxBytes int
	// Listed, if set, is told of each listing that ends.
	Listed func(b *resolve.Backend, took time.Duration, failure *Failure)
	// Log is told why listings fail, though not at every repeat.
	Log logr.Logger
}

// A Cache lists backends in parallel, shares listings between callers, and
// remembers the last that worked. Nothing is shared across namespaces or credentials.
type Cache struct {
	client  *Client
	options Options
	limits  *listingLimits

	// lifetime is the context of all listings, and stop ends it.
	lifetime context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu         sync.Mutex
	namespaces map[string]*namespaceState
	bytes      int
	sweptAt    time.Time
}

// A namespaceState is one namespace's part of the cache.
type namespaceState struct {
	backends map[backendKey]*backendState
	bytes    int
}

type backendKey struct {
	backendID
	revision resolve.Revision
}

// A backendID is the same for every revision of a backend.
type backendID struct {
	object         toolhive.Ref
	url, transport string
	// credentials says where they come from. A backendState also checks their values.
	credentials string
	// chosenByCaller keeps apart the listings that were dialled under different rights.
	chosenByCaller bool
	// handshakeFirst keeps apart the listings that may end in different eras.
	handshakeFirst bool
}

func keyOf(b *resolve.Backend) backendKey {
	e := &b.Endpoint
	id := backendID{url: e.URL, transport: e.Transport, chosenByCaller: e.ChosenByCaller, handshakeFirst: b.HandshakeFirst}
	if b.Workload != nil {
		id.object = b.Place.Object
	}
	if len(e.Headers) > 0 || e.CABundle.Name != "" {
		id.credentials = fmt.Sprintf("%q %q", e.Headers, e.CABundle)
	}
	return backendKey{id, e.Revision}
}

// NewCache returns an empty cache. Close it to end its listings.
func NewCache(client *Client, options Options) *Cache {
	if options.MaxBytes == 0 {
		options.MaxBytes = DefaultMaxBytes
	}
	lifetime, stop := context.WithCancel(context.Background())
	return &Cache{
		client: client, options: options, limits: newListingLimits(),
		lifetime: lifetime, stop: stop, namespaces: map[string]*namespaceState{},
	}
}

// Close ends all listings, and waits until their sessions are closed.
func (c *Cache) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.running.Wait()
}

// Catalogs implements engine.Lister for callers that must answer soon. It waits
// only briefly for a backend that is known to hang, and not at all for a
// bystander that has a tool list of its present revision and epoch.
func (c *Cache) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	return c.catalogs(ctx, backends, query{askedAt: time.Now(), maxAge: maxAge})
}

// Patient is the same cache for callers that can wait: it waits for each
// listing to end, and backs off from backends that keep failing.
type Patient struct{ *Cache }

// Catalogs implements engine.Lister.
func (p Patient) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	q := query{askedAt: time.Now(), maxAge: maxAge, patient: true}
	catalogs := make([]catalog.Catalog, 0, len(backends))
	for batch := range slices.Chunk(backends, patientBatch) {
		catalogs = append(catalogs, p.catalogs(ctx, batch, q)...)
	}
	return catalogs
}

// ListOnce lists a backend now, and keeps nothing of it. It is for a list that nobody will ask for again.
func (p Patient) ListOnce(ctx context.Context, b *resolve.Backend) catalog.Catalog {
	listed := p.Catalogs(ctx, []*resolve.Backend{b}, 0)[0]
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evict(p.stateOf(b))
	return listed
}

func (c *Cache) catalogs(ctx context.Context, backends []*resolve.Backend, q query) []catalog.Catalog {
	states, waits := c.refreshAll(backends, q)
	for _, w := range waits {
		w.await(ctx)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		if b.Waiting != "" {
			catalogs[i] = catalog.Catalog{Evidence: catalog.Pending, Reason: b.Waiting}
		} else {
			catalogs[i] = states[i].answer(b, q)
		}
	}
	return catalogs
}

// refreshAll starts the listings that a query needs. It returns each backend's
// state, or nil for one that cannot be listed, and what the caller should wait for.
func (c *Cache) refreshAll(backends []*resolve.Backend, q query) ([]*backendState, []wait) {
	c.mu.Lock()
	defer c.mu.Unlock()
	states := make([]*backendState, len(backends))
	var waits []wait
	for i, b := range backends {
		if b.Waiting != "" {
			continue
		}
		state := c.stateOf(b)
		state.usedAt = q.askedAt
		states[i] = state
		if state.isFresh(b, q) || c.lifetime.Err() != nil {
			continue
		}
		state.retireListings(b, q, c.options.Deadline)
		if state.current == nil {
			c.startListing(state, b, time.Now())
		}
		switch {
		case state.current == nil && state.overdue == nil && state.latest.ended.IsZero():
			c.evict(state) // Only the end of a listing would have it counted against MaxBytes.
		case state.current != nil && !state.answersBystander(b, q):
			waits = append(waits, c.waitFor(state, q))
		}
	}
	return states, waits
}

func (c *Cache) stateOf(b *resolve.Backend) *backendState {
	ns := c.namespaces[b.Namespace]
	if ns == nil {
		ns = &namespaceState{backends: map[backendKey]*backendState{}}
		c.namespaces[b.Namespace] = ns
	}
	key := keyOf(b)
	state := ns.backends[key]
	if state == nil {
		state = &backendState{key: key, namespace: ns, changed: make(chan struct{})}
		ns.backends[key] = state
	}
	return state
}

// A wait lasts until a listing of a backend ends, or until a time if that is set.
type wait struct {
	changed <-chan struct{}
	until   time.Time
}

func (c *Cache) waitFor(state *backendState, q query) wait {
	switch {
	case q.patient:
		return wait{changed: state.changed}
	case state.hangs():
		return wait{changed: state.changed, until: state.current.started.Add(hangingWait)}
	default:
		return wait{changed: state.changed, until: state.current.started.Add(c.options.Deadline)}
	}
}

func (w wait) await(ctx context.Context) {
	var timeout <-chan time.Time
	if !w.until.IsZero() {
		timeout = time.After(time.Until(w.until))
	}
	select {
	case <-w.changed:
	case <-timeout:
	case <-ctx.Done():
	}
}
