package naming

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// WorkloadUnknown is the rule workload-unknown. It guards against a setting for a workload that is not
// there. The runtime only logs it, and the workload that was meant goes unrestricted.
func WorkloadUnknown(facts *facts.Facts) []finding.Finding {
	if len(facts.Backends) == 0 {
		return nil // The backends are still to come, so no name can be called wrong.
	}
	var r finding.Report
	backends := make([]string, len(facts.Backends))
	for i, b := range facts.Backends {
		backends[i] = b.Name
	}
	// Fix makes the fixes that put a backend's name in the place of the unknown one.
	expect := func(workload string, place toolhive.Place, effect string, fix func(finding.Suggestion) []finding.Fix) {
		if workload == "" || !facts.Group.Lacks(workload) || r.Full() {
			return
		}
		near := r.Suggest(workload, slices.Values(backends))
		near.Certain = false // The workload may be defined elsewhere, or be on its way.
		remedy := near.Or("Remove it, unless that workload is on its way.")
		if facts.Group.IsStray(workload) {
			near = finding.Suggestion{}
			remedy = "Correct that workload's spec.groupRef.name."
		}
		r.Add(finding.Finding{
			Place: place, Key: finding.Key(effect, workload), Topics: []string{finding.PlaceTopic(place), finding.AbsentTopic(workload)},
			Message: fmt.Sprintf("%s is not among the vMCP's backends, so %s.", text.Quote(workload), effect),
			Remedy:  remedy, Fixes: fix(near),
		})
	}
	for _, entry := range facts.Config.Entries {
		place := entry.Place.Child("workload")
		expect(entry.Workload, place, "the entry's filter and overrides do nothing", func(near finding.Suggestion) []finding.Fix {
			if facts.Group.HasEntry(near.Name) {
				return nil // A second entry for it would stop the pod.
			}
			return near.AsValue(place)
		})
	}
	for i, workload := range facts.Config.PriorityOrder {
		place := facts.Config.In(toolhive.StrategyPath.Child("priorityOrder").At(i))
		expect(workload, place, "its rank does nothing", func(near finding.Suggestion) []finding.Fix { return near.AsValue(place) })
	}
	for _, workload := range slices.Sorted(maps.Keys(facts.Config.VMCP.Spec.OutgoingAuth.Backends)) {
		place := facts.Config.In(toolhive.OutgoingAuthPath.Child("backends").Child(workload))
		expect(workload, place, "these credentials are never used", func(near finding.Suggestion) []finding.Fix { return facts.Specs.RenameKey(place, near) })
	}
	return r.Findings()
}
