package naming

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	filtersNothing   = "so the entry lets nothing through"
	overridesNothing = "so the override does nothing"
)

// An unmatched is a name in a filter, or an override's key, that no tool has.
type unmatched struct {
	backend *surface.Backend
	place   toolhive.Place
	name    string
	// effect is filtersNothing or overridesNothing.
	effect string
}

func (u unmatched) key() string {
	return finding.Key(u.backend.Name, u.place.Object.String(), u.effect, u.name)
}

func (u unmatched) finding(remedy string, fixes []finding.Fix) finding.Finding {
	doubt := finding.DoubtOfList(u.backend)
	if doubt == nil && u.backend.VariesByCaller {
		doubt = &finding.Doubt{Reason: finding.Uncertainty(u.backend), NoEvidence: true}
	}
	return finding.Finding{
		Place: u.place, Key: u.key(), Doubt: doubt, Remedy: remedy, Fixes: fixes,
		Message: fmt.Sprintf("backend %s has no tool %s, %s.", text.Quote(u.backend.Name), text.Quote(u.name), u.effect),
	}
}

// renamedFinding is for a filter that has a tool's name from before an override.
func (u unmatched) renamedFinding(renamed string) finding.Finding {
	return finding.Finding{
		Place: u.place, Key: u.key(), Remedy: "Write " + text.Quote(renamed) + ".", Fixes: finding.CertainFix(finding.Set(u.place, renamed)),
		Message: fmt.Sprintf("an override renames %s to %s, and filters match the new name, %s.", text.Quote(u.name), text.Quote(renamed), u.effect),
	}
}

// FilterUnmatched is the rule filter-unmatched. It guards against filters and overrides that rot. A
// name that matches nothing is ignored, so the tool it meant is hidden, or left as it was.
func FilterUnmatched(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	var configs []*toolhive.MCPToolConfig
	users := map[*toolhive.MCPToolConfig][]*surface.Backend{}
	for _, b := range facts.Backends {
		if b.Entry != nil && b.Catalog.Known() && !b.AwaitsToolConfig() {
			checkEntryNames(facts, &r, b)
		} else if b.Entry != nil {
			checkPatterns(&r, b, b.Entry.Filter, b.Entry.FilterAt)
		}
		if b.ToolConfig == nil {
			continue
		}
		if users[b.ToolConfig] == nil && !b.Catalog.Known() {
			spec := toolhive.Place{Object: toolhive.RefTo(b.ToolConfig), Path: toolhive.SpecPath}
			checkPatterns(&r, b, b.ToolConfig.Spec.ToolsFilter, spec.Child("toolsFilter"))
		}
		if users[b.ToolConfig] == nil {
			configs = append(configs, b.ToolConfig)
		}
		users[b.ToolConfig] = append(users[b.ToolConfig], b)
	}
	for _, config := range configs {
		checkProxyNames(&r, config, users[config])
	}
	return r.Findings()
}

const noPatterns = "A filter takes whole names, and no pattern. Name each tool or, to allow all, remove the filter."

func looksLikePattern(name string) bool { return strings.ContainsAny(name, "*?|^[") }

// checkPatterns reports what is plainly no tool's name, in the filter for a backend whose tools are not known.
func checkPatterns(r *finding.Report, b *surface.Backend, filter []string, at toolhive.Place) {
	for i, name := range filter {
		if looksLikePattern(name) {
			f := unmatched{b, at.At(i), name, filtersNothing}.finding(noPatterns, nil)
			f.Doubt = nil
			r.Add(f)
		}
	}
}

// checkEntryNames checks the vMCP's own filter and overrides for one backend.
func checkEntryNames(facts *facts.Facts, r *finding.Report, b *surface.Backend) {
	entry := b.Entry
	mayList := func(name string) bool { return b.Own(name) != nil || b.Catalog.MayList(name) }
	newNames := map[string]bool{}
	for own, override := range entry.Overrides {
		if mayList(own) {
			newNames[override.Name] = true
		}
	}
	for i, name := range entry.Filter {
		t := b.Own(name)
		if newNames[name] || t != nil && t.Renamed == name || b.Catalog.MayList(name) {
			continue
		}
		u := unmatched{b, entry.FilterAt.At(i), name, filtersNothing}
		if t != nil {
			r.Add(u.renamedFinding(t.Renamed))
			continue
		}
		meant, remedy := toolMeantBy(facts, r, u, func(t *surface.Tool) string { return t.Renamed })
		r.Add(u.finding(remedy, meant.AsValue(u.place)))
	}
	for _, own := range slices.Sorted(maps.Keys(entry.Overrides)) {
		override := entry.Overrides[own]
		// Under manual, overrides apply a second time, keyed by the new names.
		appliesLater := facts.Config.Strategy == toolhive.Manual && newNames[own] && override.Name != own
		if mayList(own) || appliesLater {
			continue
		}
		u := unmatched{b, override.Place, own, overridesNothing}
		meant, remedy := toolMeantBy(facts, r, u, func(t *surface.Tool) string { return t.Listed.Name })
		r.Add(u.finding(remedy, facts.Specs.RenameKey(u.place, meant)))
	}
}

// toolMeantBy guesses the tool behind an unmatched name. NameOf gives the name that would match it.
func toolMeantBy(facts *facts.Facts, r *finding.Report, u unmatched, nameOf func(*surface.Tool) string) (meant finding.Suggestion, remedy string) {
	if t := facts.Named(u.name); t != nil && t.Backend == u.backend {
		return finding.Suggestion{Name: nameOf(t), Certain: true}, fmt.Sprintf("That is a final name, and this is matched earlier. Write %s.", text.Quote(nameOf(t)))
	}
	if looksLikePattern(u.name) && u.effect == filtersNothing {
		return meant, noPatterns
	}
	// A guess is never applied unasked here: it would show or change a tool that nobody named.
	if t := u.backend.Own(r.Suggest(u.name, u.backend.Catalog.Names).Name); t != nil {
		meant.Name = nameOf(t)
	}
	return meant, meant.Or("Remove it, or name a tool that the backend lists.")
}

// checkProxyNames checks a tool config against the lists of the backends whose
// proxies apply it. Where several share it, a name need match only one.
func checkProxyNames(r *finding.Report, config *toolhive.MCPToolConfig, backends []*surface.Backend) {
	const remedy = "Remove it, or look up what the server calls it now."
	mayList := func(name string) bool {
		return slices.ContainsFunc(backends, func(b *surface.Backend) bool { return b.Own(name) != nil || b.Catalog.MayList(name) })
	}
	proxy := config.AtProxy()
	spec := toolhive.Place{Object: toolhive.RefTo(config), Path: toolhive.SpecPath}
	for i, name := range proxy.Allow {
		if mayList(name) {
			continue
		}
		u := unmatched{backends[0], spec.Child("toolsFilter").At(i), name, filtersNothing}
		if renamed := proxy.Name(name); renamed != name {
			r.Add(u.renamedFinding(renamed))
		} else {
			r.Add(u.finding(remedy, nil))
		}
	}
	if len(proxy.Allow) > 0 {
		return // A tool that the filter removes cannot be seen, and one that it names is reported above.
	}
	for _, own := range slices.Sorted(maps.Keys(config.Spec.ToolsOverride)) {
		if !mayList(proxy.Name(own)) {
			u := unmatched{backends[0], spec.Child("toolsOverride").Child(own), own, overridesNothing}
			r.Add(u.finding(remedy, nil))
		}
	}
}
