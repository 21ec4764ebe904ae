// visibility-missing guards against exposure by default: unless told otherwise,
// a vMCP shows every tool of every backend that is in its group, or ever joins it.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

func visibilityMissing(c *check) {
	if c.Config.Visibility != "" || c.Config.ExcludeAll ||
		slices.ContainsFunc(c.strayKeys(), func(stray crd.UnknownKey) bool { return ignoredRestriction(c, stray) != nil }) {
		return // the author has chosen, even if visibility-ignored has to say that it went wrong
	}
	var names []string
	var unlisted []*surface.Backend
	for _, m := range c.Backends {
		if m.Entry == nil {
			names, unlisted = append(names, m.Name), append(unlisted, m)
		}
	}
	message := "no default visibility is set, so every tool of any backend that joins the group will be shown."
	if n := len(names); n > 0 {
		message = fmt.Sprintf("no default visibility is set, so clients get every tool%s of %s, which %s no entry in aggregation.tools, and of any backend that joins the group.",
			exposed(unlisted...), text.QuoteAll(names), text.Agree(n, "has", "have"))
	}
	remedy := "Set it to deny and list the backends to show in aggregation.tools, or to allow if this is meant. It hides tools only, never resources or prompts."
	if !c.Config.Namespace.Fields(toolhive.KindVMCP).Knows(toolhive.VisibilityPath) {
		remedy = fmt.Sprintf("The installed CRD lacks this field: upgrade ToolHive and its CRDs to %s or later. %s", firstWithVisibility, remedy)
	}
	c.report(Finding{Place: c.Config.In(toolhive.VisibilityPath), Message: message, Remedy: remedy})
}

// exposed counts, in brackets, what some members show to clients, if that is known.
func exposed(members ...*surface.Backend) string {
	shown, writers, whole := 0, 0, true
	for _, m := range members {
		whole = whole && m.Catalog.Whole()
		for t := range m.All {
			if t.Shown() {
				shown++
			}
			if t.Shown() && !t.Claims(catalog.ReadOnly) {
				writers++
			}
		}
	}
	switch count := fmt.Sprintf("%s, %d not read-only)", text.Count(shown, "tool"), writers); {
	case whole:
		return " (" + count
	case shown == 0:
		return ""
	default:
		return " (at least " + count
	}
}
