// The part of invalid-config that reads spec.config.aggregation.

package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func checkStrategy(facts *Facts, r *report) {
	config := facts.Config
	if v := config.Visibility; v != "" && v != toolhive.Allow && v != toolhive.Deny {
		r.add(notOneOf(r, config.In(toolhive.VisibilityPath), string(v), "a visibility", "allow", "deny"))
	}
	strategy := config.In(toolhive.AggregationPath.Child("conflictResolution"))
	switch config.Strategy {
	case toolhive.Prefix:
		if config.PrefixFormat == "" {
			place := config.In(toolhive.StrategyPath.Child("prefixFormat"))
			r.add(fatal(place, "prefixFormat", "the prefix format is empty.",
				`Remove it to get "{workload}_", or use conflictResolution: priority to keep bare names.`, possibleFix(remove(place))...))
		}
	case toolhive.Manual:
		if len(config.Entries) == 0 {
			r.add(fatal(strategy, "manual", "manual needs at least one entry in aggregation.tools, and there is none.",
				"Add an entry, or choose another strategy."))
		}
	case toolhive.Priority:
		checkPriorityOrder(facts, r)
	default:
		r.add(notOneOf(r, strategy, string(config.Strategy), "a strategy", "prefix", "priority", "manual"))
	}
}

// notOneOf returns the finding for a word that ToolHive does not know, where it must be one of a few.
func notOneOf(r *report, place toolhive.Place, written, what string, words ...string) Finding {
	near := r.suggest(written, slices.Values(words))
	last := len(words) - 1
	remedy := fmt.Sprintf("Use %s or %s.", strings.Join(words[:last], ", "), words[last])
	f := fatal(place, key("word", place.Path.Key), text.Quote(written)+" is not "+what+".", remedy, near.asValue(place)...)
	f.Masks = true
	return f
}

func checkPriorityOrder(facts *Facts, r *report) {
	config := facts.Config
	order := config.In(toolhive.StrategyPath.Child("priorityOrder"))
	if len(config.PriorityOrder) == 0 {
		r.add(fatal(order, "priority", "priority needs an order of workloads, and there is none.",
			"List the workloads here, the most important first."))
	}
	if config.Visibility != toolhive.Deny {
		return
	}
	hasEntry := facts.workloadsWithEntries()
	for i, workload := range config.PriorityOrder {
		if hasEntry[workload] {
			continue
		}
		r.add(fatal(order.At(i), key("ranked", workload),
			text.Quote(workload)+" is ranked but has no entry in aggregation.tools, which defaultToolVisibility: deny requires.",
			fmt.Sprintf("Add the entry {workload: %s}, or take it out of priorityOrder.", text.Quote(workload)),
			possibleFix(facts.addEntry(newEntry{Workload: workload}))...))
	}
}

func checkEntries(facts *Facts, r *report) {
	for i := range facts.Config.Entries {
		entry := &facts.Config.Entries[i]
		switch place := entry.Place.Child("workload"); {
		case entry.Workload == "":
			r.add(fatal(place, "workload", "the entry names no workload.", "Name a member of the group."))
		case !r.first("entry", entry.Workload):
			r.add(fatal(place, key("workload", entry.Workload), text.Quote(entry.Workload)+" has an entry already.", "Merge the two entries."))
		}
		checkOverrides(facts, r, entry)
	}
}

func checkOverrides(facts *Facts, r *report, entry *resolve.ToolsEntry) {
	for _, tool := range slices.Sorted(maps.Keys(entry.Overrides)) {
		override := entry.Overrides[tool]
		if !override.ChangesOnlyHints() {
			continue
		}
		f := fatal(override.Place, key("override", override.Place.Object.String(), tool), "the override has neither name nor description.",
			fmt.Sprintf("To change only hints, repeat the tool's own name: add name: %s.", text.Quote(tool)),
			certainFix(set(override.Place.Child("name"), tool))...)
		// The vMCP can bring the fault in, by removing an inline override that stood over a tool config's.
		f.Related = []toolhive.Ref{facts.Config.Root}
		f.Cure = InPlace
		r.add(f)
	}
}
