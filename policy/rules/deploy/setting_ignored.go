package deploy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// SettingIgnored is the rule setting-ignored. It guards against a setting that ToolHive accepts, and
// then overwrites or never reads.
func SettingIgnored(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	checkEmptyFilters(facts, &r)
	checkNewerThanRelease(facts, &r)
	checkProxyHints(facts, &r)
	for _, w := range facts.Workflows {
		checkUnreadStepFields(facts, &r, w)
	}
	v := facts.Config.VMCP
	if v == nil {
		return r.Findings()
	}
	checkOtherStrategies(facts, &r)
	checkUnreadOperations(facts, &r)
	if !v.Standalone {
		checkOverwrittenConfig(facts, &r)
		checkUnusedCredentials(facts, &r)
		checkUnknownPodKey(facts, &r)
	}
	return r.Findings()
}

func checkEmptyFilters(facts *facts.Facts, r *finding.Report) {
	for _, entry := range facts.Config.Entries {
		place := entry.Place.Child("filter")
		if len(entry.Filter) > 0 || entry.ExcludeAll || entry.Incomplete || facts.Config.ExcludeAll || facts.Specs.At(place) == nil {
			continue
		}
		r.Add(finding.Finding{
			Place: place, Key: finding.Key("filter", entry.Workload),
			Message: fmt.Sprintf("an empty filter counts as none, so clients get every tool of %s.", text.Quote(entry.Workload)),
			Remedy:  "To hide them all, write excludeAll: true. To show them all, remove the filter.",
			Fixes:   slices.Concat(finding.PossibleFix(finding.Remove(place), finding.Set(entry.Place.Child("excludeAll"), true)), finding.PossibleFix(finding.Remove(place))),
		})
	}
}

// checkNewerThanRelease reports the settings that the installed release does not have yet.
func checkNewerThanRelease(facts *facts.Facts, r *finding.Report) {
	installed := facts.Config.Release
	report := func(place toolhive.Place, identity string, b release.Behaviour) {
		r.Add(finding.Finding{
			Place: place, Key: finding.Key("release", identity),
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
