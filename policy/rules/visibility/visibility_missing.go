package visibility

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// Missing is the rule visibility-missing. It guards against exposure by default: unless told
// otherwise, a vMCP shows every tool of every backend that is in its group, or ever joins it.
func Missing(facts *facts.Facts) []finding.Finding {
	if writtenVisibility(facts) == toolhive.Allow || facts.Config.Visibility != "" || facts.Config.ExcludeAll {
		return nil
	}
	var names []string
	var withoutEntry []*surface.Backend
	for _, b := range facts.Backends {
		if b.Entry == nil {
			names = append(names, b.Name)
			withoutEntry = append(withoutEntry, b)
		}
	}
	f := finding.Finding{
		Place:   facts.Config.In(toolhive.VisibilityPath),
		Message: "no default visibility is set, so every tool of any backend that joins the group will be shown.",
		Remedy:  "Set it to deny and list the backends to show in aggregation.tools, or to allow if this is meant. It hides tools only, never resources or prompts.",
	}
	if len(names) > 0 {
		f.Message = fmt.Sprintf("no default visibility is set, so clients get every tool%s of %s, which %s no entry in aggregation.tools, and of any backend that joins the group.",
			exposed(withoutEntry...), text.QuoteAll(names), text.Agree(len(names), "has", "have"))
	}
	if lack := lacksVisibility(facts); lack != "" {
		// With no setting to choose, only a backend that shows tools today is worth a warning.
		if !slices.ContainsFunc(withoutEntry, mayShowTools) {
			return nil
		}
		f.Remedy = visibilityOnOldReleases()
		f.Message += " " + text.Sentence(lack)
		f.WhyNoFix = text.Sentence(lack)
		return []finding.Finding{f}
	}
	f.Fixes, f.WhyNoFix = denyByDefault(facts, slices.Compact(names))
	return []finding.Finding{f}
}

func mayShowTools(b *surface.Backend) bool {
	for t := range b.All {
		if t.Shown() {
			return true
		}
	}
	return !b.Catalog.Whole()
}

// writtenVisibility returns what the author wrote, even if the release does not read it.
func writtenVisibility(facts *facts.Facts) toolhive.Visibility {
	if facts.Config.VMCP == nil {
		return ""
	}
	return facts.Config.VMCP.Spec.Config.Aggregation.DefaultToolVisibility
}

// lacksVisibility returns a clause that says why defaultToolVisibility would do nothing, or "".
func lacksVisibility(facts *facts.Facts) string {
	switch installed := facts.Config.Release; {
	case !installed.Has(release.DefaultVisibility):
		return fmt.Sprintf("ToolHive %s ignores %s", installed.Version(), visibilityKey)
	case !facts.Config.Namespace.Fields(toolhive.KindVMCP).Knows(toolhive.VisibilityPath):
		return "the installed VirtualMCPServer CRD has no " + visibilityKey + ", and the API server prunes it"
	default:
		return ""
	}
}

// denyByDefault returns the fix that serves today's tools and no newcomer's, and why a program may not apply it.
func denyByDefault(facts *facts.Facts, withoutEntry []string) (fixes []finding.Fix, whyNot string) {
	if len(facts.Backends) == 0 {
		return nil, "No member of the group was found, so deny would hide every tool."
	}
	for _, workload := range facts.Config.PriorityOrder {
		if facts.Backend(workload) == nil && !facts.Group.HasEntry(workload) {
			return nil, fmt.Sprintf("priorityOrder names %s, which is not among the backends, and under deny the pod would exit.", text.Quote(workload))
		}
	}
	if slices.ContainsFunc(facts.Specs.UnknownKeys(), func(key crd.UnknownKey) bool { return visibilityKeyFor(key.Place.Path.Key) == visibilityKey }) {
		return nil, "A key that is probably meant for it is there already. Correct that one."
	}
	edits := []finding.Edit{finding.Set(facts.Config.In(toolhive.VisibilityPath), toolhive.Deny)}
	for _, name := range withoutEntry {
		edits = append(edits, finding.AddEntry(facts.Surface, finding.NewEntry{Workload: name}))
	}
	if !facts.Config.Release.Known() {
		return finding.PossibleFix(edits...), fmt.Sprintf("ToolHive's release is only assumed, and one before %s has no %s. Pass --toolhive-version to say which you run.",
			release.DefaultVisibility.Since(), visibilityKey)
	}
	return finding.CertainFix(edits...), ""
}

// exposed counts, in brackets, what some backends show to clients, if that is known.
func exposed(backends ...*surface.Backend) string {
	var shown, writers int
	whole := true
	for _, b := range backends {
		whole = whole && b.Catalog.Whole()
		for t := range b.All {
			if t.Shown() {
				shown++
			}
			if t.Shown() && !t.Claims(catalog.ReadOnly) {
				writers++
			}
		}
	}
	count := fmt.Sprintf("%s, %d not read-only", text.Count(shown, "tool"), writers)
	switch {
	case whole:
		return " (" + count + ")"
	case shown == 0:
		return ""
	default:
		return " (at least " + count + ")"
	}
}
