// The part of invalid-config that reads spec.config.aggregation.

package deploy

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func checkStrategy(facts *facts.Facts, r *finding.Report) {
	config := facts.Config
	if v := config.Visibility; v != "" && v != toolhive.Allow && v != toolhive.Deny {
		r.Add(finding.NotOneOf(r, config.In(toolhive.VisibilityPath), string(v), "a visibility", "allow", "deny"))
	}
	strategy := config.In(toolhive.AggregationPath.Child("conflictResolution"))
	switch config.Strategy {
	case toolhive.Prefix:
		if config.PrefixFormat == "" {
			place := config.In(toolhive.StrategyPath.Child("prefixFormat"))
			r.Add(finding.Fatal(place, "prefixFormat", "the prefix format is empty.",
				`Remove it to get "{workload}_", or use conflictResolution: priority to keep bare names.`, finding.PossibleFix(finding.Remove(place))...))
		}
	case toolhive.Manual:
		if len(config.Entries) == 0 {
			r.Add(finding.Fatal(strategy, "manual", "manual needs at least one entry in aggregation.tools, and there is none.",
				"Add an entry, or choose another strategy."))
		}
	case toolhive.Priority:
		checkPriorityOrder(facts, r)
	default:
		r.Add(finding.NotOneOf(r, strategy, string(config.Strategy), "a strategy", "prefix", "priority", "manual"))
	}
}

func checkPriorityOrder(facts *facts.Facts, r *finding.Report) {
	config := facts.Config
	order := config.In(toolhive.StrategyPath.Child("priorityOrder"))
	if len(config.PriorityOrder) == 0 {
		r.Add(finding.Fatal(order, "priority", "priority needs an order of workloads, and there is none.",
			"List the workloads here, the most important first."))
	}
	if config.Visibility != toolhive.Deny {
		return
	}
	for i, workload := range config.PriorityOrder {
		if facts.Group.HasEntry(workload) {
			continue
		}
		r.Add(finding.Fatal(order.At(i), finding.Key("ranked", workload),
			text.Quote(workload)+" is ranked but has no entry in aggregation.tools, which defaultToolVisibility: deny requires.",
			fmt.Sprintf("Add the entry {workload: %s}, or take it out of priorityOrder.", text.Quote(workload)),
			finding.PossibleFix(finding.AddEntry(facts.Surface, finding.NewEntry{Workload: workload}))...))
	}
}

func checkEntries(facts *facts.Facts, r *finding.Report) {
	for i := range facts.Config.Entries {
		entry := &facts.Config.Entries[i]
		switch place := entry.Place.Child("workload"); {
		case entry.Workload == "":
			r.Add(finding.Fatal(place, "workload", "the entry names no workload.", "Name a member of the group."))
		case !r.First("entry", entry.Workload):
			r.Add(finding.Fatal(place, finding.Key("workload", entry.Workload), text.Quote(entry.Workload)+" has an entry already.", "Merge the two entries."))
		}
		checkOverrides(facts, r, entry)
	}
}

func checkOverrides(facts *facts.Facts, r *finding.Report, entry *resolve.ToolsEntry) {
	for _, tool := range slices.Sorted(maps.Keys(entry.Overrides)) {
		override := entry.Overrides[tool]
		if !override.ChangesOnlyHints() {
			continue
		}
		f := finding.Fatal(override.Place, finding.Key("override", override.Place.Object.String(), tool), "the override has neither name nor description.",
			fmt.Sprintf("To change only hints, repeat the tool's own name: add name: %s.", text.Quote(tool)),
			finding.CertainFix(finding.Set(override.Place.Child("name"), tool))...)
		// The vMCP can bring the fault in, by removing an inline override that stood over a tool config's.
		f.Related = []toolhive.Ref{facts.Config.Root}
		f.Cure = finding.InPlace
		r.Add(f)
	}
}
