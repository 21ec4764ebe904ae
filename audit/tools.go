package audit

import (
	"context"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// gracePeriod is how long a backend may go unlisted before a condition says so.
const gracePeriod = 10 * time.Second

// A toolHistory remembers enough to work out again what a vMCP served at its last audit:
// its configuration, and each backend's tool list. The lists are shared with the cache
// and with other vMCPs, which the served tools could not be.
type toolHistory struct {
	// config has no Backends. It is nil until some backend has a tool list: there is nothing to compare with before that.
	config *resolve.Config
	starts bool
	// backends are in the order in which the configuration had them.
	backends []backendHistory
}

// A backendKey tells apart two backends of one name.
type backendKey struct {
	name   string
	object toolhive.Ref
}

func keyOf(b *resolve.Backend) backendKey { return backendKey{b.Name, b.Place.Object} }

// A backendHistory is what was last seen of one backend.
type backendHistory struct {
	key backendKey
	// toolConfig is what its own proxy applied, or nil.
	toolConfig *toolhive.MCPToolConfig
	// seen is live, declared, or pending if there has never been a list.
	seen catalog.Catalog
	// joined is set if it came after the audit first knew what the vMCP serves. Its tools are
	// then new to clients. The first list of any other backend only shows what was there all along.
	joined bool
	// unlistedSince is zero while it is live.
	unlistedSince time.Time
}

// update records an audit, and returns how the served tools have changed since the last one.
// A backend that cannot be listed is taken to be unchanged.
func (h *toolHistory) update(report engine.Report, budget *catalogBudget) []tooldiff.Change {
	former := *h
	earlier := slices.Clone(former.backends)
	positions := former.positions()
	h.backends = make([]backendHistory, len(report.Backends))
	anyKnown := false
	for i, b := range report.Backends {
		was := backendHistory{key: keyOf(b.Backend), seen: catalog.Catalog{Evidence: catalog.Pending}, joined: former.config != nil}
		position, member := positions[was.key]
		if member {
			was = former.backends[position]
		}
		now := was.after(*b.Catalog)
		now.toolConfig = b.ToolConfig
		h.backends[i] = now
		anyKnown = anyKnown || now.seen.Known()
		if member && !was.joined && was.seen.Evidence != now.seen.Evidence {
			earlier[position].seen = now.seen
		}
	}
	if anyKnown || former.config != nil {
		h.config = detached(report.Config)
		h.starts = report.Starts
	}

	var changes []tooldiff.Change
	if former.config != nil {
		changes = tooldiff.Compare(servedTools(*former.config, former.starts, earlier), servedTools(*report.Config, report.Starts, h.backends))
	}
	if !budget.exchange(former.catalogs(), h.catalogs()) {
		h.forgetTools()
	}
	return changes
}

func (h *toolHistory) positions() map[backendKey]int {
	positions := make(map[backendKey]int, len(h.backends))
	for i := range h.backends {
		positions[h.backends[i].key] = i
	}
	return positions
}

// after returns the history once an audit has rested on c.
func (b backendHistory) after(c catalog.Catalog) backendHistory {
	switch {
	case c.Evidence == catalog.Live:
		b.unlistedSince = time.Time{}
	case b.unlistedSince.IsZero():
		b.unlistedSince = time.Now()
	case c.ListedAt.After(b.unlistedSince):
		b.unlistedSince = c.ListedAt // It has answered someone else since.
	}
	switch {
	case c.Evidence == catalog.Live || c.Evidence == catalog.LastKnown:
		b.seen = c
		b.seen.Evidence = catalog.Live
	case c.Evidence == catalog.Declared && b.seen.Evidence != catalog.Live:
		b.seen = c
	}
	return b
}

// detached returns a copy that keeps neither its backends nor a whole former namespace in memory.
func detached(config *resolve.Config) *resolve.Config {
	copied := *config
	copied.Backends = nil
	copied.Namespace = new(store.Store).Namespace(config.Namespace.Name)
	return &copied
}

// servedTools gives a configuration as much of some backends as the served tools depend on.
func servedTools(config resolve.Config, starts bool, backends []backendHistory) []tooldiff.Tool {
	if !starts {
		return nil
	}
	config.Backends = make([]resolve.Backend, len(backends))
	catalogs := make([]catalog.Catalog, len(backends))
	for i, b := range backends {
		config.Backends[i] = resolve.Backend{Name: b.key.name, ToolConfig: b.toolConfig}
		catalogs[i] = b.seen
	}
	return tooldiff.Tools(surface.Build(&config, catalogs, true))
}

// graceLeft returns how long it is until every unlisted backend has been so for gracePeriod.
func (h *toolHistory) graceLeft() time.Duration {
	var left time.Duration
	for _, b := range h.backends {
		if !b.unlistedSince.IsZero() {
			left = max(left, gracePeriod-time.Since(b.unlistedSince))
		}
	}
	return left
}

// Catalogs implements engine.Lister with the lists that were last seen, as if they were live.
// A backend that has never had a list gets an empty one, so that it excuses no fault.
func (h *toolHistory) Catalogs(_ context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := make([]catalog.Catalog, len(backends))
	positions := h.positions()
	for i, b := range backends {
		if position, member := positions[keyOf(b)]; member {
			catalogs[i] = h.backends[position].seen
		}
		catalogs[i].Evidence = catalog.Live
	}
	return catalogs
}

// catalogs returns the remembered lists that hold any tool.
func (h *toolHistory) catalogs() []catalog.Catalog {
	var catalogs []catalog.Catalog
	for _, b := range h.backends {
		catalogs = append(catalogs, b.seen)
	}
	return slices.DeleteFunc(catalogs, func(c catalog.Catalog) bool { return len(c.Tools) == 0 })
}

func (h *toolHistory) forgetTools() {
	h.config = nil
	for i, b := range h.backends {
		h.backends[i] = backendHistory{key: b.key, seen: catalog.Catalog{Evidence: catalog.Pending}, unlistedSince: b.unlistedSince}
	}
}
