package toolsource

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// WholeRun is how long a listing counts as live: each backend is listed once.
const WholeRun = 24 * time.Hour

// live asks backends for their tools, each once.
type live struct {
	addresses addresses
	timeout   time.Duration
	cache     *discovery.Cache
	progress  *progress
	stderr    io.Writer
	// answers holds failed listings too, which the cache would try again, and wait for again.
	answers map[listing]catalog.Catalog
	// interrupted is set if a signal ended a listing.
	interrupted bool
}

func newLive(options Options, given addresses) *live {
	l := &live{
		addresses: given, timeout: options.Timeout, progress: &progress{w: options.Terminal}, stderr: options.Stderr,
		answers: map[listing]catalog.Catalog{},
	}
	for _, a := range given {
		if a.tools != nil {
			l.answers[listing{url: a.url.String(), chosenByCaller: true}] = *a.tools
			l.answers[listing{url: a.url.String(), chosenByCaller: true, handshakeFirst: true}] = *a.tools
		}
	}
	d := newDialer(options.Cluster, given, options.AllowedRanges)
	client := &discovery.Client{Dial: d.dial, Via: d.via, KeepRaw: true, Version: options.Version}
	if options.Cluster != nil {
		client.Keys = options.Cluster
	}
	l.cache = discovery.NewCache(client, discovery.Options{Deadline: options.Timeout, Listed: l.progress.listed})
	return l
}

// A listing is one backend at one address, under one set of credentials.
type listing struct {
	snapshot.Key
	url, headers   string
	chosenByCaller bool
	handshakeFirst bool
}

func listingOf(b *resolve.Backend) listing {
	if b.Endpoint.ChosenByCaller {
		return listing{url: b.Endpoint.URL, chosenByCaller: true, handshakeFirst: b.HandshakeFirst}
	}
	return listing{Key: snapshot.KeyOf(b), url: b.Endpoint.URL, headers: fmt.Sprint(b.Endpoint.Headers), handshakeFirst: b.HandshakeFirst}
}

// list returns what backends list now.
func (l *live) list(ctx context.Context, backends []*resolve.Backend) []catalog.Catalog {
	// A command's process keeps to the era that it is first asked in, so the two orders take turns.
	unasked := map[bool][]*resolve.Backend{}
	queued := map[listing]bool{}
	for _, b := range backends {
		if b.Waiting != "" {
			continue
		}
		key := listingOf(b)
		if !queued[key] && l.answers[key].Evidence == "" {
			queued[key] = true
			unasked[b.HandshakeFirst] = append(unasked[b.HandshakeFirst], b)
		}
	}
	for _, turn := range unasked {
		if !l.interrupted {
			l.ask(ctx, turn)
		}
	}
	return each.Map(backends, l.answerFor)
}

// ask lists backends, and ends every command that it started for them, even on a signal.
func (l *live) ask(ctx context.Context, backends []*resolve.Backend) {
	signalled, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stopSignals()
	ctx, cancel := context.WithTimeout(signalled, l.timeout)
	defer cancel()

	for _, b := range backends {
		if a := l.addresses.commandOf(b); a != nil {
			a.process.Begin()
		}
	}
	l.progress.start(backends)
	catalogs := discovery.Patient{Cache: l.cache}.Catalogs(ctx, backends, WholeRun)
	l.progress.stop()

	var stopping sync.WaitGroup
	for i, b := range backends {
		l.answers[listingOf(b)] = catalogs[i]
		if a := l.addresses.commandOf(b); a != nil {
			stopping.Go(a.process.Stop)
		}
	}
	stopping.Wait()
	for i, b := range backends {
		if a := l.addresses.commandOf(b); a != nil && !catalogs[i].Known() {
			l.showStderr(a)
		}
	}
	l.interrupted = l.interrupted || signalled.Err() != nil
}

// showStderr shows why a command failed. That stays out of the report, as it may hold a secret.
func (l *live) showStderr(a *address) {
	for line := range strings.Lines(a.process.Stderr()) {
		_, _ = fmt.Fprintln(l.stderr, report.Line(fmt.Sprintf("%s: %s", a.name, strings.TrimSpace(line))))
	}
}

func (l *live) answerFor(b *resolve.Backend) catalog.Catalog {
	if b.Waiting != "" {
		return catalog.Catalog{Evidence: catalog.Pending, Reason: b.Waiting}
	}
	c := l.answers[listingOf(b)]
	c.Evidence = cmp.Or(c.Evidence, catalog.Pending) // A signal may have come before its turn.
	if b.Endpoint.ChosenByCaller {
		// The list may be the server's own or its proxy's, and only its names tell which.
		c.Through = b.Endpoint.Through.AtProxy()
		if !c.Through.Reflects(c.Tools) {
			c.Through = catalog.ToolConfig{}
		}
	}
	return c
}
