// tool-collision guards against two backend tools with one final name. The
// runtime fails its tool list, or keeps whichever it meets last.

package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func toolCollision(facts *Facts) []Finding {
	var r report
	if t := facts.holderOf(surface.ScriptTool); t != nil && facts.Config.CodeMode {
		r.add(Finding{
			Place: facts.Config.In(toolhive.ConfigPath.Child("codeMode")), Key: "built-in", Doubt: facts.doubtOfTool(t, true),
			Message: fmt.Sprintf("%s is shown as %q, the name of the built-in tool that codeMode adds. %s", t, t.Name, facts.scriptToolClash()),
			Remedy:  "Rename it with an override, or hide it with a filter.",
		})
	}
	if len(facts.Collisions) == 0 {
		return r.findings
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
		harms := facts.Config.Strategy == toolhive.Manual || called[collision] || slices.ContainsFunc(collision.Tools, isVisible)
		if harms && !r.full() {
			r.add(collisionFinding(facts, collision))
		}
	}
	return r.findings
}

func collisionFinding(facts *Facts, collision *surface.Collision) Finding {
	f := Finding{
		Place: facts.Config.In(toolhive.AggregationPath.Child("conflictResolution")), Key: collision.Name,
		Related: []toolhive.Ref{facts.Config.Root}, // Its strategy takes part in every collision.
		Doubt:   doubtOfCollision(facts, collision),
	}
	first, last := collision.Tools[0].Backend, collision.Tools[len(collision.Tools)-1].Backend
	if first.Namesake == collision.Tools[1].Backend {
		f.Topics = []string{namesakeTopic(first)}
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

	outcome := "The vMCP would keep only one, and which can change at a restart."
	if facts.Config.Strategy == toolhive.Manual {
		outcome = "Under manual, clients would get an error in place of the tool list, even if these tools are hidden."
		f.Widespread = true
	}
	f.Message = fmt.Sprintf("%s %s end up named %s. %s", text.Join(origins), text.Agree(len(origins)-1, "both", "all"), text.Quote(collision.Name), outcome)

	onePrefixForAll := facts.Config.Strategy == toolhive.Prefix && !strings.Contains(facts.Config.PrefixFormat, surface.WorkloadPlaceholder)
	switch {
	case onePrefixForAll && first != last:
		f.Place = facts.Config.In(toolhive.StrategyPath.Child("prefixFormat"))
		f.Remedy = "Put " + surface.WorkloadPlaceholder + " in the prefix format."
		f.Fixes = possibleFix(set(f.Place, facts.Config.PrefixFormat+resolve.DefaultPrefixFormat))
	case len(renamers) > 0:
		f.Remedy = "Choose another name in the override."
		if len(renamers) > 1 {
			f.Remedy += swapAdvice
		}
	default:
		f.Remedy, f.Fixes = renameAllButFirst(facts, collision.Tools)
	}
	return f
}

// doubtOfCollision returns nil if at least two of the tools are sure to have the name.
func doubtOfCollision(facts *Facts, collision *surface.Collision) *Doubt {
	var first *Doubt
	sure := 0
	for _, t := range collision.Tools {
		doubt := facts.doubtOfTool(t, true)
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

func renameAllButFirst(facts *Facts, tools []*surface.Tool) (remedy string, fixes []Fix) {
	var entries []newEntry
	var spelt []string
	for _, t := range tools[1:] {
		name := t.Listed.Name + "_" + t.Backend.Name
		entries = withOverride(entries, t, func(o *newOverride) { o.Name = name })
		if len(spelt) < maxSpeltOut {
			spelt = append(spelt, fmt.Sprintf("{workload: %s, overrides: {%s: {name: %s}}}", text.Quote(t.Backend.Name), text.Quote(t.Listed.Name), text.Quote(name)))
		}
	}
	return fmt.Sprintf("Rename all but one in aggregation.tools: %s.", strings.Join(spelt, ", ")), possibleFix(facts.addOverrides(entries)...)
}
