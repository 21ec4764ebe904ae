// workload-unknown guards against a setting for a workload that is not there.
// The runtime only logs it, and the workload that was meant goes unrestricted.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func workloadUnknown(c *check) {
	if len(c.Backends) == 0 {
		return // unverified says that the group is empty
	}
	members := func(yield func(string) bool) {
		for _, m := range c.Backends {
			if !yield(m.Name) {
				return
			}
		}
	}
	expect := func(workload string, place toolhive.Place, effect string) {
		if workload != "" && c.absent(workload) {
			c.report(Finding{
				Place: place, Key: key(effect, workload),
				Message: fmt.Sprintf("%s is not among the vMCP's backends, so %s.", text.Quote(workload), effect),
				Remedy:  c.suggest(workload, members, "Remove it, unless that workload is on its way."),
			})
		}
	}
	for _, entry := range c.Config.Entries {
		expect(entry.Workload, entry.Place.Child("workload"), "the entry's filter and overrides do nothing")
	}
	for i, workload := range c.Config.PriorityOrder {
		expect(workload, c.Config.In(toolhive.StrategyPath.Child("priorityOrder").At(i)), "its rank does nothing")
	}
	for workload := range c.Config.VMCP.Spec.OutgoingAuth.Backends {
		expect(workload, c.Config.In(toolhive.SpecPath.Child("outgoingAuth").Child("backends").Child(workload)), "these credentials are never used")
	}
}
