package engine

import (
	"context"
	"reflect"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// freshness is how recent the tool lists of one look must be.
type freshness struct {
	// maxAge holds for the backends that the change calls or names.
	maxAge time.Duration
	// ofAll makes it hold for the others too. Otherwise any list of theirs will do
	// that no visible change has outdated, so that a slow bystander holds nobody up.
	ofAll bool
	// configMapsSince is the earliest that a ConfigMap may have been read. The zero value leaves that to the reader.
	configMapsSince time.Time
}

// compare gets the tool lists for both sides of each transition.
func (e *Engine) compare(ctx context.Context, transitions []transition, fresh freshness) []comparison {
	var configs []*resolve.Config
	for _, t := range transitions {
		configs = append(configs, t.after)
		if t.before != nil {
			configs = append(configs, t.before)
		}
	}
	policies := e.policies(ctx, configs, fresh.configMapsSince)
	list := func(isBystander func(backend string) bool) []comparison {
		markBystanders(configs, isBystander)
		catalogs := e.catalogs(ctx, configs, fresh.maxAge)
		comparisons := make([]comparison, len(transitions))
		for i, t := range transitions {
			comparisons[i] = comparison{
				transition: t, afterCatalogs: catalogs[t.after], beforeCatalogs: catalogs[t.before],
				afterPolicies: policies[t.after], beforePolicies: policies[t.before],
			}
		}
		return comparisons
	}

	// Only the lists tell which backend a step calls, so at first every one may be old.
	comparisons := list(func(string) bool { return !fresh.ofAll })
	if fresh.ofAll {
		return comparisons
	}
	concerned := e.concernedBackends(comparisons, fresh.maxAge)
	if len(concerned) == 0 {
		return comparisons
	}
	return list(func(backend string) bool { return !concerned[backend] })
}

func markBystanders(configs []*resolve.Config, isBystander func(backend string) bool) {
	for _, config := range configs {
		for i := range config.Backends {
			b := &config.Backends[i]
			b.Bystander = isBystander(b.Name)
		}
	}
}

// concernedBackends returns the names of the backends that the change calls or
// names, among the vMCPs that have some list older than maxAge.
func (e *Engine) concernedBackends(comparisons []comparison, maxAge time.Duration) map[string]bool {
	oldest := time.Now().Add(-maxAge)
	tooOld := func(c catalog.Catalog) bool { return !c.ListedAt.IsZero() && c.ListedAt.Before(oldest) }
	concerned := map[string]bool{}
	for _, c := range comparisons {
		if !slices.ContainsFunc(c.afterCatalogs, tooOld) {
			continue
		}
		after := surface.Build(c.after, c.afterCatalogs, e.Offline)
		var before *surface.Surface
		if c.before != nil {
			before = surface.Build(c.before, c.beforeCatalogs, e.Offline)
		}
		markNamed(concerned, before, after)
		markCalled(concerned, before, after)
	}
	return concerned
}

// markNamed marks the backends whose entry, rank or own tool config the change sets. Before may be nil.
func markNamed(concerned map[string]bool, before, after *surface.Surface) {
	for _, b := range after.Backends {
		was := &surface.Backend{Backend: &resolve.Backend{ToolConfig: b.ToolConfig}, Rank: surface.Unranked}
		if before != nil {
			was = before.Backend(b.Name)
		}
		if was == nil || was.Rank != b.Rank || was.ToolConfig != b.ToolConfig || !reflect.DeepEqual(was.Entry, b.Entry) {
			concerned[b.Name] = true
		}
	}
}

// markCalled marks the backends that are called by a composite which the change
// writes, or whose steps it sends elsewhere. Before may be nil.
func markCalled(concerned map[string]bool, before, after *surface.Surface) {
	stored := map[string]*toolhive.CompositeTool{}
	if before != nil && sameNaming(before.Config, after.Config) {
		for _, c := range before.Composites {
			stored[c.Name] = c.CompositeTool
		}
	}
	for _, c := range after.Composites {
		if reflect.DeepEqual(stored[c.Name], c.CompositeTool) {
			continue
		}
		for i := range c.Calls {
			for _, t := range c.Calls[i].Targets() {
				concerned[t.Backend.Name] = true
			}
		}
		for _, b := range after.Backends {
			if after.MayName(b, c) {
				concerned[b.Name] = true
			}
		}
	}
}

func sameNaming(a, b *resolve.Config) bool {
	return a.Strategy == b.Strategy && a.PrefixFormat == b.PrefixFormat && a.Visibility == b.Visibility && a.ExcludeAll == b.ExcludeAll
}
