// workload-unknown guards against a setting for a workload that is not there.
// The runtime only logs it, and the workload that was meant goes unrestricted.

package policy

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func workloadUnknown(facts *Facts) []Finding {
	if len(facts.Backends) == 0 {
		return nil // The backends are still to come, so no name can be called wrong.
	}
	var r report
	backends := make([]string, len(facts.Backends))
	for i, b := range facts.Backends {
		backends[i] = b.Name
	}
	strays := sync.OnceValue(facts.strayWorkloads)
	// Fix makes the fixes that put a backend's name in the place of the unknown one.
	expect := func(workload string, place toolhive.Place, effect string, fix func(suggestion) []Fix) {
		if workload == "" || !facts.absent(workload) || r.full() {
			return
		}
		near := r.suggest(workload, slices.Values(backends))
		near.sole = false // The workload may be defined elsewhere, or be on its way.
		remedy := near.or("Remove it, unless that workload is on its way.")
		if hasWorkload(strays(), workload) {
			near = suggestion{}
			remedy = "Correct that workload's spec.groupRef.name."
		}
		r.add(Finding{
			Place: place, Key: key(effect, workload), Topics: []string{placeTopic(place), absentTopic(workload)},
			Message: fmt.Sprintf("%s is not among the vMCP's backends, so %s.", text.Quote(workload), effect),
			Remedy:  remedy, Fixes: fix(near),
		})
	}
	hasEntry := facts.workloadsWithEntries()
	for _, entry := range facts.Config.Entries {
		place := entry.Place.Child("workload")
		expect(entry.Workload, place, "the entry's filter and overrides do nothing", func(near suggestion) []Fix {
			if hasEntry[near.name] {
				return nil // A second entry for it would stop the pod.
			}
			return near.asValue(place)
		})
	}
	for i, workload := range facts.Config.PriorityOrder {
		place := facts.Config.In(toolhive.StrategyPath.Child("priorityOrder").At(i))
		expect(workload, place, "its rank does nothing", func(near suggestion) []Fix { return near.asValue(place) })
	}
	for _, workload := range slices.Sorted(maps.Keys(facts.Config.VMCP.Spec.OutgoingAuth.Backends)) {
		place := facts.Config.In(toolhive.OutgoingAuthPath.Child("backends").Child(workload))
		expect(workload, place, "these credentials are never used", func(near suggestion) []Fix { return near.asKey(facts, place) })
	}
	return r.findings
}
