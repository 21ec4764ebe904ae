package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/tunnel"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// notAsked is why a backend is not listed offline.
const notAsked = "it is not listed offline"

// A lister finds tool lists: by listing where it may, and else in the snapshot.
// It implements engine.Lister.
type lister struct {
	kube      *kube
	addresses []*address
	// saved is nil without --snapshot.
	saved *snapshot.Snapshot
	// preferSaved lets the snapshot answer even for a backend that can be listed.
	preferSaved bool
	timeout     time.Duration
	cache       *discovery.Cache
	progress    *progress
	stderr      io.Writer
	// stored guards the URLs in the cluster's objects, and local those that the user chose.
	stored, local discovery.Guard
	// identities holds what each routed backend runs.
	identities map[*resolve.Backend]snapshot.Identity
	// fromSnapshot holds the backends that the snapshot has answered for.
	fromSnapshot map[*resolve.Backend]bool
	// answers holds each listing's outcome. The cache would try a failed one again, and wait again.
	answers map[listing]catalog.Catalog
	found   foundLists
	// interrupted is set if a signal ended a listing.
	interrupted bool
}

// A listing is one backend at one address, under one set of credentials.
type listing struct {
	snapshot.Key
	url, headers   string
	chosenByCaller bool
}

func listingOf(b *resolve.Backend) listing {
	if b.Endpoint.ChosenByCaller {
		return listing{url: b.Endpoint.URL, chosenByCaller: true}
	}
	return listing{Key: snapshot.KeyOf(b), url: b.Endpoint.URL, headers: fmt.Sprint(b.Endpoint.Headers)}
}

// foundLists is an engine.Lister of the tool lists that were found so far. It lists nothing.
type foundLists map[snapshot.Key]catalog.Catalog

// Catalogs implements engine.Lister.
func (f foundLists) Catalogs(_ context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		catalogs[i] = f[snapshot.KeyOf(b)]
		catalogs[i].Evidence = cmp.Or(catalogs[i].Evidence, catalog.Pending)
	}
	return catalogs
}

func newLister(in *input, k *kube) (*lister, error) {
	addresses, addressErr := parseAddresses(in.backends)
	allowed, rangeErr := discovery.ParseAllowedRanges(in.allowCIDRs)
	saved, snapshotErr := readSnapshot(in.snapshot)
	if err := cmp.Or(addressErr, rangeErr, snapshotErr); err != nil {
		return nil, err
	}
	l := &lister{
		kube: k, addresses: addresses, saved: saved, timeout: in.timeout, progress: newProgress(in.Err), stderr: in.Err,
		identities: map[*resolve.Backend]snapshot.Identity{}, fromSnapshot: map[*resolve.Backend]bool{},
		answers: map[listing]catalog.Catalog{}, found: foundLists{},
	}
	for _, a := range addresses {
		if a.tools != nil {
			l.answers[listing{url: a.url.String(), chosenByCaller: true}] = *a.tools
		}
	}
	l.stored.Allow = allowed
	// The guard opens private ranges to a URL that the caller chose, and keeps the metadata addresses among them shut.
	l.local.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	client := &discovery.Client{Dial: l.dial, Via: l.via, KeepRaw: true, Version: in.version}
	if k != nil {
		client.Keys = k
		l.stored.Network = fromOutside{k}
	}
	l.cache = discovery.NewCache(client, discovery.Options{Deadline: in.timeout, Listed: l.progress.listed})
	return l, nil
}

func (l *lister) close() { l.cache.Close() }

func readSnapshot(path string) (*snapshot.Snapshot, error) {
	if path == "" {
		return nil, nil
	}
	data, err := manifest.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	if err := manifest.CheckJSON(path, data); err != nil {
		return nil, err
	}
	saved, err := snapshot.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// route decides where each backend of a configuration is listed, if at all.
func (l *lister) route(config *resolve.Config, v *view) {
	d := v.documents[config.Root]
	standalone := d != nil && d.Standalone
	for i := range config.Backends {
		b := &config.Backends[i]
		l.identities[b] = snapshot.IdentityOf(config, b)
		a := l.addressOf(b)
		switch {
		case a != nil:
			a.used = true
			// It gets no credentials, since they are for the URL that the cluster has.
			b.Endpoint = resolve.Endpoint{
				URL: a.url.String(), Transport: a.transport(), Through: cmp.Or(b.Endpoint.Through, b.ToolConfig), ChosenByCaller: true,
			}
			b.Waiting = ""
			b.Changing = false
		case standalone && manifest.Placeholders(b.Endpoint.URL) != nil:
			b.Waiting = "its URL has a placeholder"
		case standalone && !d.Named:
			b.Waiting = "its URL is dialled only if this file is named on the command line"
		case standalone:
			b.Endpoint.UserURL = false
			b.Endpoint.ChosenByCaller = true
		case l.kube == nil:
			b.Waiting = notAsked
		}
	}
}

// acceptAddressesOf counts a --backend as used if it names a backend of the files, even one
// that no vMCP has. The findings then say why none has it, as for a mistyped groupRef.
func (l *lister) acceptAddressesOf(v *view) {
	for ref := range v.documents {
		if a := l.addressOf(&resolve.Backend{Namespace: v.Name, Name: ref.Name}); a != nil && ref.Kind.IsWorkload() {
			a.used = true
		}
	}
}

// addressOf returns the last --backend that names b, or nil.
func (l *lister) addressOf(b *resolve.Backend) *address {
	for _, a := range slices.Backward(l.addresses) {
		if a.name.matches(b.Namespace, b.Name) {
			return a
		}
	}
	return nil
}

// err reports an interruption, or a --backend that named nothing and so would be silently ignored.
func (l *lister) err() error {
	if l.interrupted {
		return errors.New("interrupted")
	}
	for _, a := range l.addresses {
		if !a.used {
			return fmt.Errorf("--backend %q names no backend that was found, or is overridden by a later one", a.name)
		}
	}
	return nil
}

func (l *lister) dial(ctx context.Context, b *resolve.Backend, address string) (net.Conn, error) {
	if b.Endpoint.ChosenByCaller {
		return l.local.Dial(ctx, b, address)
	}
	if l.kube == nil {
		return nil, &discovery.Failure{Evidence: catalog.Pending, Reason: notAsked}
	}
	conn, err := l.kube.tunnel.Dial(ctx, b.Namespace, address)
	if errors.Is(err, tunnel.ErrNoService) {
		return l.stored.Dial(ctx, b, address)
	}
	return conn, err
}

func (l *lister) via(b *resolve.Backend) http.RoundTripper {
	if a := l.addressOf(b); a != nil && a.process != nil {
		return a.process
	}
	if b.Endpoint.ChosenByCaller || l.kube == nil {
		return nil
	}
	return l.kube.tunnel.Transport(b.Namespace, b.Endpoint.URL, func(ctx context.Context, address string) (net.Conn, error) {
		return l.stored.Dial(ctx, b, address)
	})
}

// fromOutside is the cluster's network as a laptop sees it: no Service has an address.
type fromOutside struct{ *kube }

func (fromOutside) ServiceHost(context.Context, string, string) (string, error) { return "", nil }

// list returns what backends list now.
func (l *lister) list(ctx context.Context, backends []*resolve.Backend) []catalog.Catalog {
	var unasked []*resolve.Backend
	queued := map[listing]bool{}
	for _, b := range backends {
		if b.Waiting != "" {
			continue
		}
		key := listingOf(b)
		if !queued[key] && l.answers[key].Evidence == "" {
			queued[key] = true
			unasked = append(unasked, b)
		}
	}
	if len(unasked) > 0 {
		l.ask(ctx, unasked)
	}
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		catalogs[i] = l.answerFor(b)
	}
	return catalogs
}

// ask lists backends, and ends every command that it started for them, even on a signal.
func (l *lister) ask(ctx context.Context, backends []*resolve.Backend) {
	signalled, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stopSignals()
	ctx, cancel := context.WithTimeout(signalled, l.timeout)
	defer cancel()

	l.progress.start(backends)
	catalogs := discovery.Patient{Cache: l.cache}.Catalogs(ctx, backends, wholeRun)
	l.progress.stop()

	var stopping sync.WaitGroup
	for i, b := range backends {
		l.answers[listingOf(b)] = catalogs[i]
		if a := l.addressOf(b); a != nil && a.process != nil {
			stopping.Go(a.process.Stop)
		}
	}
	stopping.Wait()
	for i, b := range backends {
		if a := l.addressOf(b); a != nil && a.process != nil && !catalogs[i].Known() {
			l.showStderr(a)
		}
	}
	l.interrupted = l.interrupted || signalled.Err() != nil
}

// showStderr shows why a command failed. That stays out of the report, as it may hold a secret.
func (l *lister) showStderr(a *address) {
	for line := range strings.Lines(a.process.Stderr()) {
		_, _ = fmt.Fprintln(l.stderr, report.Line(fmt.Sprintf("%s: %s", a.name, strings.TrimSpace(line))))
	}
}

func (l *lister) answerFor(b *resolve.Backend) catalog.Catalog {
	if b.Waiting != "" {
		return catalog.Catalog{Evidence: catalog.Pending, Reason: b.Waiting}
	}
	c := l.answers[listingOf(b)]
	if b.Endpoint.ChosenByCaller {
		// The list may be the server's own or its proxy's, and only its names tell which.
		c.Through = b.Endpoint.Through.AtProxy()
		if !c.Through.Reflects(c.Tools) {
			c.Through = catalog.ToolConfig{}
		}
	}
	return c
}

// Catalogs implements engine.Lister.
func (l *lister) Catalogs(ctx context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := l.list(ctx, backends)
	for i, b := range backends {
		if l.saved != nil && (!catalogs[i].Known() || l.preferSaved) {
			catalogs[i] = l.fromSaved(b, catalogs[i])
		}
		l.found[snapshot.KeyOf(b)] = catalogs[i]
	}
	return catalogs
}

// fromSaved returns what the snapshot has for a backend, or else the listed outcome with the reason why not.
func (l *lister) fromSaved(b *resolve.Backend, listed catalog.Catalog) catalog.Catalog {
	entry, whyNot := l.saved.Find(b, l.identities[b])
	switch {
	case entry != nil:
		l.fromSnapshot[b] = true
		c := entry.Catalog()
		c.Reason = listed.Reason
		if listed.Known() {
			c.Evidence = listed.Evidence
		}
		return c
	case listed.Known():
	case listed.Reason == notAsked:
		listed.Reason = whyNot.Error()
	default:
		listed.Reason += ", and " + whyNot.Error()
	}
	return listed
}

// describe returns a backend's evidence.
func (l *lister) describe(b *surface.Backend) report.Backend {
	described := report.Backend{Name: b.Name, Evidence: b.Catalog.Evidence, Reason: b.Catalog.Reason, Known: b.Catalog.Known()}
	if l.fromSnapshot[b.Backend] {
		described.Evidence = report.Snapshot
	}
	switch {
	case described.Reason != notAsked:
	case described.Known:
		described.Reason = ""
	default:
		described.Reason += " (see --cluster, --snapshot and --backend)"
	}
	return described
}
