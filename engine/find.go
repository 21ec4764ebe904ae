package engine

import (
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Find runs the rules, and returns their findings with no level yet. If any of that rests on
// something that is not sure of the release, it runs them again under the older reading.
func (ev *Evidence) Find(in facts.Input) []policy.Found {
	settings := &ev.engine.Settings
	if ev.engine.Mismatches != nil {
		in.Mismatches = ev.engine.Mismatches(in.Config)
	}
	found := policy.Run(in, settings)
	if !in.Config.Release.MayDiffer() {
		return found
	}
	older := ev.olderInput(in.Surface)
	older.Mismatches = in.Mismatches
	older.Before = ev.olderSurface(in.Before)
	older.BeforeRename = ev.olderSurface(in.BeforeRename)
	older.AfterHandshake = ev.olderSurface(in.AfterHandshake)
	return policy.Reconcile(in.Config.Release, found, policy.Run(older, settings))
}

// olderSurface is the surface of olderInput, or nil for nil.
func (ev *Evidence) olderSurface(newer *surface.Surface) *surface.Surface {
	if newer == nil {
		return nil
	}
	return ev.olderInput(newer).Surface
}

// olderInput works out the same vMCP, on the same tool lists, under the older reading of its release.
func (ev *Evidence) olderInput(newer *surface.Surface) facts.Input {
	type identity struct {
		name   string
		object toolhive.Ref
	}
	lists := make(map[identity]catalog.Catalog, len(newer.Backends))
	for _, b := range newer.Backends {
		lists[identity{b.Name, b.Place.Object}] = *b.Catalog
	}
	config := newer.Config.Older()
	catalogs := make([]catalog.Catalog, len(config.Backends))
	for i := range config.Backends {
		b := &config.Backends[i]
		catalogs[i] = lists[identity{b.Name, b.Place.Object}]
		// Declared tools count only for a backend that the vMCP does not lose, and the readings may differ in that.
		if !catalogs[i].Known() {
			if best := bestEvidence(b, catalogs[i]); best.Known() {
				catalogs[i] = best
			}
		}
	}
	return ev.input(config, catalogs)
}

// disputed returns the names under which the two readings of a release serve different tools, if either may be right.
func (ev *Evidence) disputed(in facts.Input) []string {
	if !in.Config.Release.Guessed() {
		return nil
	}
	newer, older := fatesOf(in), fatesOf(ev.olderInput(in.Surface))
	either := maps.Clone(newer)
	maps.Copy(either, older)
	maps.DeleteFunc(either, func(name string, _ fate) bool { return newer[name] == older[name] })
	return slices.Sorted(maps.Keys(either))
}

// A fate is what a caller finds under one name. The zero value is nothing.
type fate struct {
	served, refused bool
	origin          string
}

func fatesOf(in facts.Input) map[string]fate {
	tools := in.Reachable()
	refusals, err := in.Policies.Decide(nil, tools)
	fates := make(map[string]fate, len(tools))
	for i, served := range tools {
		f := fate{served: true, refused: err == nil && refusals[i] != ""}
		if served.Tool != nil {
			f.origin = served.Tool.Origin()
		}
		fates[served.Name] = f
	}
	return fates
}
