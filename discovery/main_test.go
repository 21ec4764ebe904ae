package discovery_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Every test closes its cache, so a goroutine or connection that outlives one fails the run.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

// patience is for listings that should work. It is generous, for busy machines.
const patience = 20 * time.Second

type keyStore struct {
	mu   sync.Mutex
	keys map[string]string
}

func (k *keyStore) set(name, value string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keys[name] = value
}

func (k *keyStore) Secret(_ context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if value, ok := k.keys[namespace+"/"+ref.Name]; ok {
		return []byte(value), nil
	}
	return nil, errors.New("does not exist")
}

func (k *keyStore) ConfigMap(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error) {
	return k.Secret(ctx, namespace, ref)
}

// A rig is a cache with all that it needs.
type rig struct {
	*discovery.Cache
	t       *testing.T
	keys    *keyStore
	network *memoryNetwork
	// deadline is what each call allows.
	deadline time.Duration
}

// newRig returns a rig that dials real servers on loopback.
func newRig(t *testing.T) rig {
	return rigWith(t, (&discovery.Guard{Allow: loopback}).Dial, discovery.Options{Deadline: patience})
}

func rigWith(t *testing.T, dial func(context.Context, *resolve.Backend, string) (net.Conn, error), options discovery.Options) rig {
	r := rig{t: t, keys: &keyStore{keys: map[string]string{}}, deadline: options.Deadline}
	r.Cache = discovery.NewCache(&discovery.Client{Dial: dial, Keys: r.keys}, options)
	t.Cleanup(r.Close)
	return r
}

// deadline is the webhook's default.
const deadline = 3 * time.Second

// inFakeTime runs a test on a fake clock, with a rig whose network is in memory.
func inFakeTime(t *testing.T, test func(*testing.T, rig), adjust ...func(*discovery.Options)) {
	synctest.Test(t, func(t *testing.T) {
		options := discovery.Options{Deadline: deadline}
		for _, f := range adjust {
			f(&options)
		}
		network := newMemoryNetwork(t)
		r := rigWith(t, network.dial, options)
		r.network = network
		test(t, r)
	})
}

func (r rig) all(maxAge time.Duration, backends ...*resolve.Backend) []catalog.Catalog {
	ctx, cancel := context.WithTimeout(r.t.Context(), r.deadline)
	defer cancel()
	return r.Catalogs(ctx, backends, maxAge)
}

// cached accepts a listing of the last minute.
func (r rig) cached(b *resolve.Backend) catalog.Catalog { return r.all(time.Minute, b)[0] }

// fresh wants a new listing.
func (r rig) fresh(b *resolve.Backend) catalog.Catalog {
	time.Sleep(time.Nanosecond) // A fake clock stands still otherwise.
	return r.all(0, b)[0]
}

// takes fails the test unless f takes exactly so long on the fake clock.
func takes(t *testing.T, want time.Duration, f func()) {
	t.Helper()
	started := time.Now()
	f()
	if got := time.Since(started).Truncate(time.Millisecond); got != want {
		t.Errorf("took %s, want %s", got, want)
	}
}

func at(url, transport string) *resolve.Backend {
	return &resolve.Backend{Namespace: "team", Name: "backend", Endpoint: resolve.Endpoint{URL: url, Transport: transport}}
}

func serve(t *testing.T, options mcpserver.Options) (*mcpserver.Backend, *resolve.Backend) {
	if options.Tools == nil {
		options.Tools = tools("get")
	}
	server := mcpserver.Start(options)
	t.Cleanup(server.Stop)
	return server, at(server.URL, server.Transport)
}

func tools(names ...string) []json.RawMessage {
	list := make([]json.RawMessage, len(names))
	for i, name := range names {
		list[i] = mcpserver.Tool(name, mcpserver.NoHints)
	}
	return list
}

func want(t *testing.T, got catalog.Catalog, evidence catalog.Evidence, reason string, names ...string) {
	t.Helper()
	if listed := slices.Collect(got.Names); got.Evidence != evidence || got.Reason != reason || !slices.Equal(listed, names) {
		t.Errorf("got %s %q %q, want %s %q %q", got.Evidence, got.Reason, listed, evidence, reason, names)
	}
}
