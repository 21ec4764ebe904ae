package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/tunnel"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// notAsked is why a backend is not listed offline.
const notAsked = "it is not listed offline (see --cluster, --snapshot and --backend)"

// A source finds catalogs: by listing where it may, and else in the snapshot.
type source struct {
	kube      *kube
	addresses []*address
	saved     snapshot.Snapshot
	timeout   time.Duration
	cache     *discovery.Cache
	progress  *progress
	// stored guards the URLs in the cluster's objects, and local those that the user chose.
	stored, local discovery.Guard
	// fromSnapshot holds the backends that the snapshot has answered for.
	fromSnapshot map[*resolve.Backend]bool
	// answers holds each listing's outcome. The cache would try a failed one again, and wait again.
	answers map[listing]catalog.Catalog
	known   known
}

// A listing is one backend at one address, under one set of credentials.
type listing struct {
	snapshot.Key
	url, headers   string
	chosenByCaller bool
}

func listingOf(b *resolve.Backend) listing {
	return listing{snapshot.KeyOf(b), b.Endpoint.URL, fmt.Sprint(b.Endpoint.Headers), b.Endpoint.ChosenByCaller}
}

// known is an engine.Lister of the catalogs found so far. It lists nothing.
type known map[snapshot.Key]catalog.Catalog

// Catalogs implements engine.Lister.
func (k known) Catalogs(_ context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		catalogs[i] = k[snapshot.KeyOf(b)]
		catalogs[i].Evidence = cmp.Or(catalogs[i].Evidence, catalog.Pending)
	}
	return catalogs
}

func newSource(in *input, k *kube) (s *source, err error) {
	s = &source{
		kube: k, timeout: in.timeout, progress: newProgress(in.Err),
		fromSnapshot: map[*resolve.Backend]bool{}, answers: map[listing]catalog.Catalog{}, known: known{},
	}
	if s.addresses, err = parseAddresses(in.backends); err != nil {
		return nil, err
	}
	if s.stored.Allow, err = parseRanges(in.allowCIDRs); err != nil {
		return nil, err
	}
	if s.saved, err = readSnapshot(in.snapshot); err != nil {
		return nil, err
	}
	// Private ranges open through the claim instead, which keeps the metadata addresses among them shut.
	s.local.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	lister := &discovery.Client{Dial: s.dial, KeepRaw: true, Version: in.version}
	if k != nil {
		lister.Keys, lister.Via, s.stored.Network = k, s.via, fromOutside{k}
	}
	s.cache = discovery.NewCache(lister, discovery.Options{Deadline: in.timeout, Listed: s.progress.listed})
	return s, nil
}

func (s *source) close() { s.cache.Close() }

func readSnapshot(path string) (snapshot.Snapshot, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = manifest.Text(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	saved, err := snapshot.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// route decides where each backend of a configuration is listed, if at all.
func (s *source) route(config *resolve.Config, sc *scene) {
	d := sc.documents[config.Root]
	standalone := d != nil && d.Standalone
	for i := range config.Backends {
		b := &config.Backends[i]
		switch a := s.addressOf(b); {
		case a != nil:
			a.used = true
			b.Endpoint = resolve.Endpoint{ // with no credentials: they are for the URL that the cluster has
				URL: a.url.String(), Transport: resolve.StreamableHTTP, Through: cmp.Or(b.Endpoint.Through, b.ToolConfig), ChosenByCaller: true,
			}
			b.Waiting = ""
			b.Changing = false
			if strings.HasSuffix(a.url.Path, "/sse") {
				b.Endpoint.Transport = resolve.SSE
			}
		case standalone && manifest.Placeholders(b.Endpoint.URL) != nil:
			b.Waiting = "its URL has a placeholder"
		case standalone && !d.Named:
			b.Waiting = "its URL is dialled only if this file is named on the command line"
		case standalone:
			b.Endpoint.UserURL = false
			b.Endpoint.ChosenByCaller = true
		case s.kube == nil:
			b.Waiting = notAsked
		}
	}
}

// addressOf returns the last --backend that names b, or nil.
func (s *source) addressOf(b *resolve.Backend) (found *address) {
	for _, a := range s.addresses {
		if a.name.matches(b.Namespace, b.Name) {
			found = a
		}
	}
	return found
}

// unusedAddress reports a --backend that named nothing, and so would be silently ignored.
func (s *source) unusedAddress() error {
	for _, a := range s.addresses {
		if !a.used {
			return fmt.Errorf("--backend %q names no backend that was found, or is overridden by a later one", a.name)
		}
	}
	return nil
}

func (s *source) dial(ctx context.Context, b *resolve.Backend, address string) (net.Conn, error) {
	if b.Endpoint.ChosenByCaller {
		return s.local.Dial(ctx, b, address)
	}
	if s.kube == nil {
		return nil, &discovery.Failure{Evidence: catalog.Pending, Reason: notAsked}
	}
	conn, err := s.kube.tunnel.Dial(ctx, b.Namespace, address)
	if errors.Is(err, tunnel.ErrNoService) {
		return s.stored.Dial(ctx, b, address)
	}
	return conn, err
}

func (s *source) via(b *resolve.Backend) http.RoundTripper {
	if b.Endpoint.ChosenByCaller {
		return nil
	}
	return s.kube.tunnel.Transport(b.Namespace, b.Endpoint.URL, func(ctx context.Context, address string) (net.Conn, error) {
		return s.stored.Dial(ctx, b, address)
	})
}

// fromOutside is the cluster's network as a laptop sees it: no Service has an address.
type fromOutside struct{ *kube }

func (fromOutside) ServiceHost(context.Context, string, string) (string, error) { return "", nil }

// list returns what backends list now.
func (s *source) list(ctx context.Context, backends []*resolve.Backend) []catalog.Catalog {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	unasked := slices.DeleteFunc(slices.Clone(backends), func(b *resolve.Backend) bool {
		return b.Waiting != "" || s.answers[listingOf(b)].Evidence != ""
	})
	s.progress.start(unasked)
	defer s.progress.stop()
	for i, c := range (discovery.Patient{Cache: s.cache}).Catalogs(ctx, unasked, wholeRun) {
		s.answers[listingOf(unasked[i])] = c
	}
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		c := &catalogs[i]
		if *c = s.answers[listingOf(b)]; b.Waiting != "" {
			*c = catalog.Catalog{Evidence: catalog.Pending, Reason: b.Waiting}
		} else if b.Endpoint.ChosenByCaller {
			// The URL may be the server's own or its proxy's, and only the list tells which.
			if c.Through = b.Endpoint.Through.AtProxy(); !c.Through.Reflects(c.Tools) {
				c.Through = catalog.ToolConfig{}
			}
		}
	}
	return catalogs
}

// Catalogs implements engine.Lister.
func (s *source) Catalogs(ctx context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := s.list(ctx, backends)
	for i, b := range backends {
		if !catalogs[i].Known() && s.saved != nil {
			s.recall(b, &catalogs[i])
		}
		s.known[snapshot.KeyOf(b)] = catalogs[i]
	}
	return catalogs
}

// recall replaces c with what the snapshot has, or says why not.
func (s *source) recall(b *resolve.Backend, c *catalog.Catalog) {
	key := snapshot.KeyOf(b)
	entry, reason := s.saved[key], c.Reason
	if entry == nil {
		c.Reason = "it is not in the snapshot" + s.elsewhere(key)
		if reason != notAsked {
			c.Reason = reason + ", and " + c.Reason
		}
		return
	}
	if b.Workload != nil && entry.Image != b.Workload.Body().Spec.Image {
		reason = "the snapshot was taken of image " + text.Quote(entry.Image) + ", so it may be out of date"
		if declared, err := b.Declared(); err == nil && declared.Known() {
			c.Reason = reason
			return
		}
	}
	*c, s.fromSnapshot[b] = entry.Catalog(), true
	c.Reason = reason
}

// elsewhere tells of a namespace in which the snapshot does have that backend.
func (s *source) elsewhere(key snapshot.Key) string {
	var namespaces []string
	for other := range s.saved {
		if key.Namespace = other.Namespace; key == other {
			namespaces = append(namespaces, other.Namespace)
		}
	}
	if namespaces == nil {
		return ""
	}
	return " for this namespace, only for " + text.QuoteAll(distinct(namespaces)) + " (see -n)"
}

// describe returns a member's evidence.
func (s *source) describe(m *surface.Backend) report.Backend {
	b := report.Backend{Name: m.Name, Evidence: m.Catalog.Evidence, Reason: m.Catalog.Reason, Known: m.Catalog.Known()}
	if s.fromSnapshot[m.Backend] {
		b.Evidence = report.Snapshot
	}
	if b.Known && b.Reason == notAsked {
		b.Reason = ""
	}
	return b
}
