// Package toolsource finds the backends' tool lists for a command: from --backend, from
// the cluster, or in a snapshot.
package toolsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/advice"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// NotAsked is why a backend is not listed offline.
const NotAsked = "it is not listed offline"

// onlyByName says that an entry of the snapshot may be stale.
const onlyByName = "its settings have a variable, so only its image and name were compared"

// Options say where tool lists may come from.
type Options struct {
	// Cluster is nil offline.
	Cluster *workspace.Cluster
	// Backends are the values of --backend.
	Backends []string
	// Configured is empty unless the user asked for the backends of the settings file.
	Configured Configured
	// AllowedRanges are the private ranges that a URL in the cluster may reach from here.
	AllowedRanges []netip.Prefix
	// Snapshot is the path of a snapshot, or "".
	Snapshot string
	Timeout  time.Duration
	// Version is ours, which backends are told.
	Version string
	// Stderr gets what a failed command printed. Terminal shows progress, and may be nil.
	Stderr, Terminal io.Writer
}

// Configured are the backends of a settings file, as values of --backend. Their commands run in its directory.
type Configured struct {
	File     string
	Backends []string
}

// A Lister lists a backend where it may, and else looks in the snapshot. It implements engine.Lister.
type Lister struct {
	options   Options
	addresses addresses
	live      *live
	// saved is nil without a snapshot.
	saved *snapshot.Snapshot
	// preferSaved lets the snapshot answer even for a backend that can be listed.
	preferSaved bool
	// dialsOnlyGiven keeps it from every URL that the files name.
	dialsOnlyGiven bool
	// identities holds what each routed backend runs.
	identities map[*resolve.Backend]snapshot.Identity
	// fromSnapshot holds the backends that the snapshot has answered for.
	fromSnapshot map[*resolve.Backend]bool
	found        Found
}

// New reads the files that the options name. Close the result.
func New(options Options) (*Lister, error) {
	given, err := parseAddresses(options)
	if err != nil {
		return nil, err
	}
	saved, err := snapshot.Read(options.Snapshot)
	if err != nil {
		return nil, err
	}
	return &Lister{
		options: options, addresses: given, live: newLive(options, given), saved: saved,
		identities: map[*resolve.Backend]snapshot.Identity{}, fromSnapshot: map[*resolve.Backend]bool{}, found: Found{},
	}, nil
}

// Close ends the listings that are under way.
func (l *Lister) Close() { l.live.cache.Close() }

// Saved returns the snapshot, or nil.
func (l *Lister) Saved() *snapshot.Snapshot { return l.saved }

// UseSnapshot takes another snapshot from here on. If prefer is set, it answers even for a backend that can be listed.
func (l *Lister) UseSnapshot(path string, prefer bool) (err error) {
	l.saved, err = snapshot.Read(path)
	l.preferSaved = prefer
	return err
}

// DialOnlyGiven leaves a backend unlisted unless --backend names it, even in a file that the user named.
func (l *Lister) DialOnlyGiven() { l.dialsOnlyGiven = true }

// Err reports an interruption, or a --backend that named nothing and so would be silently ignored.
func (l *Lister) Err() error {
	if l.live.interrupted {
		return errors.New("interrupted")
	}
	return l.addresses.requireUsed()
}

// UnusedConfigured returns the names of the configured backends that have stood for no backend so far.
func (l *Lister) UnusedConfigured() []string {
	var names []string
	for _, a := range l.addresses {
		if a.isConfigured && !a.used {
			names = append(names, string(a.name))
		}
	}
	return names
}

// HasAddresses reports whether --backend was given.
func (l *Lister) HasAddresses() bool { return len(l.addresses) > 0 }

// Live returns what backends list now, and never looks in the snapshot.
func (l *Lister) Live(ctx context.Context, backends []*resolve.Backend) []catalog.Catalog {
	return l.live.list(ctx, backends)
}

// Found is an engine.Lister of the tool lists that were found so far. It lists nothing.
type Found map[foundKey]catalog.Catalog

type foundKey struct {
	snapshot.Key
	handshakeFirst bool
}

// Found returns what Catalogs has returned so far.
func (l *Lister) Found() Found { return l.found }

// Catalogs implements engine.Lister.
func (f Found) Catalogs(_ context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		catalogs[i] = f[foundKey{snapshot.KeyOf(b), b.HandshakeFirst}]
		catalogs[i].Evidence = cmp.Or(catalogs[i].Evidence, catalog.Pending)
	}
	return catalogs
}

// Accept counts a --backend as used if it names a backend of the files, even one
// that no vMCP has. The findings then say why none has it, as for a mistyped groupRef.
func (l *Lister) Accept(w *workspace.Workspace) {
	for _, v := range w.Views {
		for ref := range v.Documents {
			if a := l.addresses.of(v.Name, ref.Name); a != nil && ref.Kind.IsWorkload() {
				a.used = true
			}
		}
	}
}

// Route decides where each backend of a configuration is listed, if at all.
func (l *Lister) Route(config *resolve.Config, v *workspace.View) {
	d := v.Documents[config.Root]
	standalone := d != nil && d.Standalone
	for i := range config.Backends {
		b := &config.Backends[i]
		l.identities[b] = snapshot.IdentityOf(config, b)
		b.Changing = b.Changing || differsFromStored(b, v)
		a := l.addresses.of(b.Namespace, b.Name)
		switch {
		case a != nil:
			a.used = true
			// It gets no credentials, since they are for the URL that the cluster has.
			b.Endpoint = resolve.Endpoint{
				URL: a.url.String(), Transport: a.transport(), Through: cmp.Or(b.Endpoint.Through, b.ToolConfig), ChosenByCaller: true,
			}
			b.Waiting = ""
			b.Changing = false
		case l.dialsOnlyGiven:
			b.Waiting = NotAsked
		case standalone && manifest.Placeholders(b.Endpoint.URL) != nil:
			b.Waiting = "its URL has a placeholder"
		case standalone && !d.Named:
			b.Waiting = "its URL is dialled only if this file is named on the command line"
		case standalone:
			b.Endpoint.UserURL = false
			b.Endpoint.ChosenByCaller = true
		case l.options.Cluster == nil:
			b.Waiting = NotAsked
		}
	}
}

// differsFromStored reports whether the files give a backend other settings than the cluster lists it with.
func differsFromStored(b *resolve.Backend, v *workspace.View) bool {
	if v.Stored == nil || b.Workload == nil {
		return false
	}
	stored, isStored := v.Stored.Get(toolhive.RefTo(b.Workload)).(toolhive.Workload)
	return isStored && snapshot.IdentityOfWorkload(stored) != snapshot.IdentityOfWorkload(b.Workload)
}

// Catalogs implements engine.Lister.
func (l *Lister) Catalogs(ctx context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := l.Live(ctx, backends)
	for i, b := range backends {
		if l.saved != nil && (!catalogs[i].Known() || l.preferSaved) {
			catalogs[i] = l.fromSaved(b, catalogs[i])
		}
		l.found[foundKey{snapshot.KeyOf(b), b.HandshakeFirst}] = catalogs[i]
	}
	return catalogs
}

// fromSaved returns what the snapshot has for a backend, or else what was listed, with the reason why the snapshot is of no use.
func (l *Lister) fromSaved(b *resolve.Backend, listed catalog.Catalog) catalog.Catalog {
	entry, whyNot := l.saved.Find(b, l.identities[b])
	switch {
	case entry != nil:
		l.fromSnapshot[b] = true
		c := entry.Catalog()
		c.Reason = listed.Reason
		if listed.Known() {
			c.Evidence = listed.Evidence
		}
		if c.Reason == NotAsked && entry.Guessed(l.identities[b]) {
			c.Reason = onlyByName
		}
		return c
	case listed.Known():
	case listed.Reason == NotAsked:
		listed.Reason = whyNot.Error()
	default:
		listed.Reason += ", and " + whyNot.Error()
	}
	return listed
}

// Describe returns a backend's evidence.
func (l *Lister) Describe(b *surface.Backend) report.Backend {
	described := report.Backend{Name: b.Name, Evidence: b.Catalog.Evidence, Reason: b.Catalog.Reason, Known: b.Catalog.Known()}
	if l.fromSnapshot[b.Backend] {
		described.Evidence = report.Snapshot
	}
	switch {
	case described.Reason != NotAsked:
	case described.Known:
		described.Reason = ""
	default:
		described.Reason += " (see --cluster, --snapshot and --backend)"
	}
	return described
}

// HowToList says how to supply the tools of some backends.
func (l *Lister) HowToList(backends []*resolve.Backend, run advice.Run) string {
	example := backends[0].Name
	if !text.IsWord(example) {
		example = "NAME"
	}
	direct := fmt.Sprintf("pass --backend %[1]s=URL, --backend '%[1]s=stdio:COMMAND' or --backend %[1]s=file:PATH.", example)
	switch {
	case l.options.Cluster != nil:
		return "Until they can be listed, " + direct
	case l.saved != nil:
		return run.AddToSnapshot(backends)
	default:
		return "With no cluster, " + direct + " " + run.FirstSnapshot()
	}
}
