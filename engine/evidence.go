package engine

import (
	"context"
	"fmt"
	"time"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Evidence is what one check or review has seen beyond the objects: tool lists and ConfigMaps.
// Once it is gathered, any number of goroutines may work out inputs from it.
type Evidence struct {
	engine     *Engine
	lists      map[*resolve.Backend]toolList
	configMaps map[configMapKey]*authz.ConfigMapValue
	// afterHandshake holds the lists of ListForOldPins.
	afterHandshake map[*resolve.Backend]catalog.Catalog
}

type toolList struct {
	// listed is the Lister's answer, and best is what the rules are to go by.
	listed, best catalog.Catalog
}

// NewEvidence returns evidence that has nothing in it yet.
func (e *Engine) NewEvidence() *Evidence {
	return &Evidence{
		engine: e, lists: map[*resolve.Backend]toolList{}, configMaps: map[configMapKey]*authz.ConfigMapValue{},
		afterHandshake: map[*resolve.Backend]catalog.Catalog{},
	}
}

// BackendsOf returns the backends of some configurations. One that several share is there once.
func BackendsOf(configs []*resolve.Config) []*resolve.Backend {
	var backends []*resolve.Backend
	seen := map[*resolve.Backend]bool{}
	for _, config := range configs {
		for i := range config.Backends {
			if b := &config.Backends[i]; !seen[b] {
				seen[b] = true
				backends = append(backends, b)
			}
		}
	}
	return backends
}

// List gets the tool lists of some backends, in the place of any that it had for them.
func (ev *Evidence) List(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) {
	best := make([]catalog.Catalog, len(backends))
	for i, listed := range ev.engine.Lister.Catalogs(ctx, backends, maxAge) {
		best[i] = bestEvidence(backends[i], listed)
		ev.lists[backends[i]] = toolList{listed, best[i]}
	}
	if ev.engine.Observe != nil {
		ev.engine.Observe(best)
	}
}

// Listed returns the Lister's last answer for a backend.
func (ev *Evidence) Listed(b *resolve.Backend) catalog.Catalog { return ev.lists[b].listed }

// Input works out what a configuration serves. Its backends must have been listed.
func (ev *Evidence) Input(config *resolve.Config) facts.Input {
	catalogs := make([]catalog.Catalog, len(config.Backends))
	for i := range config.Backends {
		catalogs[i] = ev.lists[&config.Backends[i]].best
	}
	in := ev.input(config, catalogs)
	in.AfterHandshake = ev.surfaceAfterHandshake(config)
	return in
}

// InputLike is Input for a configuration whose backends have not been listed. Each gets the
// list that the backend of its name has in the last of the models that has one.
func (ev *Evidence) InputLike(config *resolve.Config, models ...*resolve.Config) facts.Input {
	byName := map[string]catalog.Catalog{}
	for _, b := range BackendsOf(models) {
		byName[b.Name] = ev.Listed(b)
	}
	catalogs := make([]catalog.Catalog, len(config.Backends))
	for i := range config.Backends {
		listed, known := byName[config.Backends[i].Name]
		if !known {
			listed = catalog.Catalog{Evidence: catalog.Pending, Reason: "it was not listed"}
		}
		catalogs[i] = bestEvidence(&config.Backends[i], listed)
	}
	return ev.input(config, catalogs)
}

func (ev *Evidence) input(config *resolve.Config, catalogs []catalog.Catalog) facts.Input {
	return facts.Input{
		Surface:    surface.Build(config, catalogs, ev.engine.Offline),
		Policies:   authz.Of(config, ev.configMapOf(config)),
		Guardrails: ev.engine.Guardrails.WithCache(ev.engine.Cache),
	}
}

// bestEvidence falls back on declared tools, and applies what is only proposed.
func bestEvidence(b *resolve.Backend, listed catalog.Catalog) catalog.Catalog {
	proxy := b.ToolConfig.AtProxy()
	// A last known list that can never be renewed gives way to declared tools.
	if !listed.Known() || listed.Lasting {
		declared, err := b.Declared()
		if err != nil {
			listed.Reason += fmt.Sprintf(", and its annotation %s %v", toolhive.DeclaredAnnotation, err)
		}
		if err != nil || !declared.Known() {
			return listed.Under(proxy)
		}
		declared.Reason = listed.Reason
		declared.Unauthorized = listed.Unauthorized
		if proxy.Reflects(declared.Tools) {
			declared.Through = proxy
		}
		listed = declared
	} else if b.Changing && listed.Evidence == catalog.Live {
		listed.Evidence = catalog.LastKnown
		listed.Reason = "this change may alter them"
	}
	return listed.Under(proxy)
}
