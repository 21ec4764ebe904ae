package discovery_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"testing"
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

type vault struct {
	mu   sync.Mutex
	keys map[string]string
}

func (v *vault) set(name, value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.keys[name] = value
}

func (v *vault) Secret(_ context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.keys[namespace+"/"+ref.Name]; ok {
		return []byte(value), nil
	}
	return nil, errors.New("does not exist")
}

func (v *vault) ConfigMap(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error) {
	return v.Secret(ctx, namespace, ref)
}

type rig struct {
	*discovery.Cache
	t     *testing.T
	vault *vault
	// deadline is what each call allows.
	deadline time.Duration
}

func newRig(t *testing.T, deadline time.Duration, adjust ...func(*discovery.Options)) rig {
	options := discovery.Options{MaxAge: time.Minute, Deadline: deadline}
	for _, f := range adjust {
		f(&options)
	}
	r := rig{t: t, vault: &vault{keys: map[string]string{}}, deadline: deadline}
	r.Cache = discovery.NewCache(&discovery.Client{Dial: (&discovery.Guard{Allow: loopback}).Dial, Vault: r.vault}, options)
	t.Cleanup(r.Close)
	return r
}

func (r rig) all(maxAge time.Duration, backends ...*resolve.Backend) []catalog.Catalog {
	ctx, cancel := context.WithTimeout(r.t.Context(), r.deadline)
	defer cancel()
	return r.Catalogs(ctx, backends, maxAge)
}

// cached accepts any listing; fresh wants a new one.
func (r rig) cached(b *resolve.Backend) catalog.Catalog { return r.all(time.Minute, b)[0] }
func (r rig) fresh(b *resolve.Backend) catalog.Catalog  { return r.all(0, b)[0] }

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

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
