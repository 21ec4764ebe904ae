package access

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// UncheckedEras is part of the rule unverified. It reports a tool list that is not
// known to be of the era of MCP that the vMCP uses, where that can change the outcome.
func UncheckedEras(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	undecided := toolsThatPoliciesTreatByEra(facts)
	for _, b := range facts.Backends {
		if !b.MayBeOfOtherEra() || !facts.Matters(b) {
			continue
		}
		name := text.Quote(b.Name)
		f := finding.Finding{Place: b.Place, Key: finding.Key("era", b.Name)}
		if b.Workload != nil {
			f.Place = facts.Config.In(toolhive.SpecPath.Child("groupRef"))
		}
		switch {
		case b.Catalog.Era == catalog.Stateless:
			f.Message = fmt.Sprintf("the tools of %s were listed in MCP %s, and the vMCP of ToolHive %s knows only the older handshake. It may get other tools, or none.",
				name, catalog.Stateless, facts.Config.Release.Version())
			f.Remedy = "Take the snapshot again, for that release."
		case undecided[b] != nil:
			f.Message = fmt.Sprintf("who may call %s is not checked, as it is not known whether backend %s speaks MCP %s. If so, an unset readOnlyHint or idempotentHint stays unset for the policies. If not, it counts as false.",
				text.QuoteAll(undecided[b]), name, catalog.Stateless)
			f.Remedy = "Have the policies treat an unset hint as a false one, or have the backend listed, as a new snapshot does."
		default:
			continue
		}
		r.Add(f)
	}
	return r.Findings()
}

// toolsThatPoliciesTreatByEra returns their names, for each backend whose era is not known.
func toolsThatPoliciesTreatByEra(facts *facts.Facts) map[*surface.Backend][]string {
	if facts.Policies == nil || facts.Policies.Err() != nil {
		return nil
	}
	names := map[*surface.Backend][]string{}
	prober := facts.Policies.Prober()
	for served := range facts.EachReachable {
		if served.Tool != nil && prober.DependsOnEra(served.Tool) {
			names[served.Tool.Backend] = append(names[served.Tool.Backend], served.Name)
		}
	}
	return names
}
