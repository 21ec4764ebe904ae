// tool-collision guards against two backend tools with one final name. The
// runtime fails its tool list, or keeps whichever it meets last.

package policy

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func toolCollision(c *check) {
	if t := shownAs(c.Named(surface.ScriptTool)); t != nil && c.Config.CodeMode {
		c.reportFrom(c.Doubt(t, true), Finding{
			Place: c.Config.In(toolhive.ConfigPath.Child("codeMode")), Key: "built-in",
			Message: fmt.Sprintf("%s is shown as %q, the name of the built-in tool that codeMode adds. Clients would get an error in place of the tool list.", t, t.Name),
			Remedy:  "Rename it with an override, or hide it with a filter.",
		})
	}
	if len(c.Collisions) == 0 {
		return
	}
	called := map[*surface.Collision]bool{}
	for _, composite := range c.Composites {
		for _, call := range composite.Calls {
			if call.Target != nil {
				called[call.Target.Collision] = true
			}
		}
	}
	for _, collision := range c.Collisions {
		if collision.Tools[0].Backend.Twin == collision.Tools[1].Backend {
			continue // workload-collision has the cause
		}
		if c.Config.Strategy == toolhive.Manual || called[collision] || slices.ContainsFunc(collision.Tools, isVisible) {
			reportCollision(c, collision)
		}
	}
}

func reportCollision(c *check, collision *surface.Collision) {
	f := Finding{Key: collision.Name, Place: c.Config.In(toolhive.AggregationPath.Child("conflictResolution"))}
	origins := make([]string, len(collision.Tools))
	var doubts []*surface.Backend
	renamed := false
	for i, t := range collision.Tools {
		origins[i] = t.String()
		if override, ok := t.Override(); ok && t.Renamed != t.Listed.Name {
			f.Place, f.Also, renamed = override.Place.Child("name"), append(f.Also, override.Place.Object), true
			origins[i] += " (renamed by an override)"
		}
		if doubt := c.Doubt(t, true); doubt != nil {
			doubts = append(doubts, doubt)
		}
	}
	f.Also = append(f.Also, c.Config.Root) // its strategy takes part in every collision

	outcome := "The vMCP would keep only one, and which can change at a restart."
	if f.Wide = c.Config.Strategy == toolhive.Manual; f.Wide {
		outcome = "Under manual, clients would get an error in place of the tool list, even if these tools are hidden."
	}
	f.Message = fmt.Sprintf("%s %s end up named %s. %s", text.Join(origins), text.Agree(len(origins)-1, "both", "all"), text.Quote(collision.Name), outcome)
	last := collision.Tools[len(collision.Tools)-1]
	switch {
	case c.Config.Strategy == toolhive.Prefix && c.PrefixOf("a") == c.PrefixOf("b") && last.Backend != collision.Tools[0].Backend:
		f.Place = c.Config.In(toolhive.StrategyPath.Child("prefixFormat"))
		f.Remedy = "Put " + surface.WorkloadPlaceholder + " in the prefix format."
	case renamed:
		f.Remedy = "Choose another name in the override."
	default:
		var entries []string
		for _, t := range collision.Tools[1:min(len(collision.Tools), 10)] {
			entries = append(entries, fmt.Sprintf("{workload: %s, overrides: {%s: {name: %s}}}",
				text.Quote(t.Backend.Name), text.Quote(t.Listed.Name), text.Quote(t.Listed.Name+"_"+t.Backend.Name)))
		}
		f.Remedy = fmt.Sprintf("Rename all but one in aggregation.tools: %s.", strings.Join(entries, ", "))
	}
	if len(collision.Tools)-len(doubts) >= 2 {
		c.report(f)
	} else {
		c.reportFrom(doubts[0], f)
	}
}
