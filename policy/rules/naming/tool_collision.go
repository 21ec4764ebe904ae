package naming

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ToolCollision is the rule tool-collision. It guards against two backend tools with one final name.
// The runtime fails its tool list, or keeps whichever it meets last.
func ToolCollision(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	if t := facts.HolderOf(surface.ScriptTool); t != nil && facts.Config.CodeMode {
		r.Add(finding.Finding{
			Place: facts.Config.In(toolhive.ConfigPath.Child("codeMode")), Key: "built-in", RestsOn: []string{t.Name}, Doubt: facts.DoubtOfTool(t, true),
			Message: fmt.Sprintf("%s is shown as %q, the name of the built-in tool that codeMode adds. %s", t, t.Name, scriptToolClash(facts)),
			Remedy:  "Rename it with an override, or hide it with a filter.",
		})
	}
	if len(facts.Collisions) == 0 {
		return r.Findings()
	}
	called := map[*surface.Collision]bool{}
	for _, composite := range facts.Composites {
		for _, call := range composite.Calls {
			if call.Target != nil {
				called[call.Target.Collision()] = true
			}
		}
	}
	for _, collision := range facts.Collisions {
		harms := facts.Config.Strategy == toolhive.Manual || called[collision] || slices.ContainsFunc(collision.Tools, (*surface.Tool).Visible)
		if harms && !r.Full() {
			r.Add(collisionFinding(facts, collision))
		}
	}
	return r.Findings()
}

func collisionFinding(facts *facts.Facts, collision *surface.Collision) finding.Finding {
	f := finding.Finding{
		Place: facts.Config.In(toolhive.AggregationPath.Child("conflictResolution")), Key: collision.Name, RestsOn: []string{collision.Name},
		Related: []toolhive.Ref{facts.Config.Root}, // Its strategy takes part in every collision.
		Doubt:   doubtOfCollision(facts, collision),
	}
	first, last := collision.Tools[0].Backend, collision.Tools[len(collision.Tools)-1].Backend
	if first.Namesake == collision.Tools[1].Backend {
		f.Topics = []string{finding.NamesakeTopic(first)}
	}
	origins := make([]string, len(collision.Tools))
	renamers := map[toolhive.Ref]bool{}
	for i, t := range collision.Tools {
		origins[i] = t.String()
		if override, ok := t.Override(); ok && t.Renamed != t.Listed.Name {
			renamers[override.Place.Object] = true
			origins[i] += " (renamed by an override)"
			f.Place = override.Place.Child("name")
			f.Related = append(f.Related, override.Place.Object)
		}
	}

	effect := "The vMCP would keep only one, and which can change at a restart."
	if facts.Config.Strategy == toolhive.Manual {
		effect = "Under manual, clients would get an error in place of the tool list, even if these tools are hidden."
		f.Widespread = true
	}
	f.Message = fmt.Sprintf("%s %s end up named %s. %s", text.Join(origins), text.Agree(len(origins)-1, "both", "all"), text.Quote(collision.Name), effect)

	onePrefixForAll := facts.Config.Strategy == toolhive.Prefix && !strings.Contains(facts.Config.PrefixFormat, surface.WorkloadPlaceholder)
	switch {
	case onePrefixForAll && first != last:
		f.Place = facts.Config.In(toolhive.StrategyPath.Child("prefixFormat"))
		f.Remedy = "Put " + surface.WorkloadPlaceholder + " in the prefix format."
		f.Fixes = finding.PossibleFix(finding.Set(f.Place, facts.Config.PrefixFormat+resolve.DefaultPrefixFormat))
	case len(renamers) > 0:
		f.Remedy = "Choose another name in the override."
		if len(renamers) > 1 {
			f.Remedy += finding.SwapAdvice
		}
	default:
		f.Remedy, f.Fixes = renameAllButFirst(facts, collision.Tools)
	}
	return f
}

// doubtOfCollision returns nil if at least two of the tools are sure to have the name.
func doubtOfCollision(facts *facts.Facts, collision *surface.Collision) *finding.Doubt {
	var first *finding.Doubt
	sure := 0
	for _, t := range collision.Tools {
		doubt := facts.DoubtOfTool(t, true)
		if doubt == nil {
			sure++
		}
		first = cmp.Or(first, doubt)
	}
	if sure >= 2 {
		return nil
	}
	return first
}

func renameAllButFirst(facts *facts.Facts, tools []*surface.Tool) (remedy string, fixes []finding.Fix) {
	var entries []finding.NewEntry
	var spelt []string
	for _, t := range tools[1:] {
		name := t.Listed.Name + "_" + t.Backend.Name
		entries = finding.WithOverride(entries, t, func(o *finding.NewOverride) { o.Name = name })
		if len(spelt) < text.Room(finding.MaxSpeltOut) {
			spelt = append(spelt, fmt.Sprintf("{workload: %s, overrides: {%s: {name: %s}}}", text.Quote(t.Backend.Name), text.Quote(t.Listed.Name), text.Quote(name)))
		}
	}
	return fmt.Sprintf("Rename all but one in aggregation.tools: %s.", strings.Join(spelt, ", ")), finding.PossibleFix(finding.AddOverrides(facts.Surface, entries)...)
}
