package engine

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// Find runs the rules, and returns their findings with no level yet. If any of that rests on
// something that is not sure of the release, it runs them again under another reading.
func (ev *Evidence) Find(in facts.Input) []policy.Found {
	if ev.engine.Mismatches != nil {
		in.Mismatches = ev.engine.Mismatches(in.Config)
	}
	found := policy.Run(in, &ev.engine.Settings)
	installed := in.Config.Release
	if installed.WentByDocuments() && slices.ContainsFunc(found, func(f policy.Found) bool { return f.Breaks() }) {
		policy.DoubtWhatWasNotRun(installed.Release, found, ev.findLeaning(in, release.AsRun))
	}
	if installed.Guessed() {
		var agree bool
		found, agree = policy.Reconcile(installed.Release, found, ev.findLeaning(in, release.Older))
		if agree {
			found = append(found, ev.findDisputed(in)...)
		}
	}
	return found
}

// findDisputed is for a vMCP that has the same findings under both readings of its release, and may yet serve other tools.
func (ev *Evidence) findDisputed(in facts.Input) []policy.Found {
	names := disputed(in, ev.inputLeaning(in.Surface, release.Older))
	if len(names) == 0 {
		return nil
	}
	return []policy.Found{policy.NotChecked(in.Config.Root, finding.Finding{
		Place: in.Config.In(toolhive.SpecPath), Key: "disputed",
		Message: fmt.Sprintf("releases of ToolHive differ in whether, or to whom, they serve %s, and which applies is not known.", text.QuoteAll(names)),
	})}
}

// findLeaning runs the rules on the same input under another reading of its release.
func (ev *Evidence) findLeaning(in facts.Input, leaning release.Leaning) []policy.Found {
	surfaceOf := func(s *surface.Surface) *surface.Surface {
		if s == nil {
			return nil
		}
		return ev.inputLeaning(s, leaning).Surface
	}
	other := ev.inputLeaning(in.Surface, leaning)
	other.Mismatches = in.Mismatches
	other.Before = surfaceOf(in.Before)
	other.BeforeRename = surfaceOf(in.BeforeRename)
	other.AfterHandshake = surfaceOf(in.AfterHandshake)
	return policy.Run(other, &ev.engine.Settings)
}

// inputLeaning works out the same vMCP, on the same tool lists, under another reading of its release.
func (ev *Evidence) inputLeaning(newer *surface.Surface, leaning release.Leaning) facts.Input {
	type identity struct {
		name   string
		object toolhive.Ref
	}
	lists := make(map[identity]catalog.Catalog, len(newer.Backends))
	for _, b := range newer.Backends {
		lists[identity{b.Name, b.Place.Object}] = *b.Catalog
	}
	config := newer.Config.Leaning(leaning)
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

// disputed returns the names under which the newer and the older reading of a release serve different tools.
func disputed(in, other facts.Input) []string {
	callers := []authz.Audience{{}}
	if !authz.AreReadAlike(in.Policies, other.Policies) {
		callers = in.Policies.Audiences(callers)
	}
	names := map[string]bool{}
	for _, caller := range callers {
		newer, older := fatesOf(in, caller.Claims), fatesOf(other, caller.Claims)
		for _, fates := range []map[string]fate{newer, older} {
			for name := range fates {
				if newer[name] != older[name] {
					names[name] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// A fate is what a caller finds under one name. The zero value is nothing.
type fate struct {
	served, unlisted, uncallable bool
	origin                       string
}

func fatesOf(in facts.Input, claims authz.Claims) map[string]fate {
	tools := in.Reachable()
	grants, err := in.Policies.Grants(claims, tools)
	fates := make(map[string]fate, len(tools))
	for i, served := range tools {
		f := fate{served: true}
		if err == nil {
			f.unlisted = !grants[i].Listed
			f.uncallable = !grants[i].Callable
		}
		if served.Tool != nil {
			f.origin = served.Tool.Origin()
		}
		fates[served.Name] = f
	}
	return fates
}
