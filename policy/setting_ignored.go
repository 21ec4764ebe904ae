// setting-ignored guards against a setting that ToolHive accepts, and then
// overwrites or never reads.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func settingIgnored(facts *Facts) []Finding {
	var r report
	checkEmptyFilters(facts, &r)
	checkNewerThanRelease(facts, &r)
	checkProxyHints(facts, &r)
	for _, w := range facts.workflows {
		checkUnreadStepFields(facts, &r, w)
	}
	v := facts.Config.VMCP
	if v == nil {
		return r.findings
	}
	checkOtherStrategies(facts, &r)
	checkUnreadOperations(facts, &r)
	if !v.Standalone {
		checkOverwrittenConfig(facts, &r)
		checkUnusedCredentials(facts, &r)
		checkUnknownPodKey(facts, &r)
	}
	return r.findings
}

func checkEmptyFilters(facts *Facts, r *report) {
	for _, entry := range facts.Config.Entries {
		place := entry.Place.Child("filter")
		if len(entry.Filter) > 0 || entry.ExcludeAll || entry.Incomplete || facts.Config.ExcludeAll || facts.written(place) == nil {
			continue
		}
		r.add(Finding{
			Place: place, Key: key("filter", entry.Workload),
			Message: fmt.Sprintf("an empty filter counts as none, so clients get every tool of %s.", text.Quote(entry.Workload)),
			Remedy:  "To hide them all, write excludeAll: true. To show them all, remove the filter.",
			Fixes:   slices.Concat(possibleFix(remove(place), set(entry.Place.Child("excludeAll"), true)), possibleFix(remove(place))),
		})
	}
}

// checkNewerThanRelease reports the settings that the installed release does not have yet.
func checkNewerThanRelease(facts *Facts, r *report) {
	installed := facts.Config.Release
	report := func(place toolhive.Place, identity string, b release.Behaviour) {
		r.add(Finding{
			Place: place, Key: key("release", identity),
			Message: fmt.Sprintf("ToolHive %s does not read %s.", installed.Version(), place.Path.Key),
			Remedy:  fmt.Sprintf("Upgrade ToolHive to %s or later, or remove it.", b.Since()),
		})
	}
	if v := facts.Config.VMCP; v != nil && v.Spec.Config.CodeMode.Enabled && !installed.Has(release.CodeMode) {
		report(facts.Config.In(toolhive.ConfigPath.Child("codeMode")), "codeMode", release.CodeMode)
	}
	for _, c := range facts.Composites {
		if c.Annotations != (toolhive.Annotations{}) && !installed.Has(release.CompositeAnnotations) {
			report(c.Place.Child("annotations"), c.Identity, release.CompositeAnnotations)
		}
	}
}
