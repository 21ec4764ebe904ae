package surface

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Tool is a backend's tool as the vMCP sees it.
type Tool struct {
	// Name is the final name, which it has unless it is lost.
	Name string
	// Renamed is the name after overrides and before any prefix. Filters match this one.
	Renamed string
	Backend *Backend
	Listed  *catalog.Tool
	// Hints are after overrides.
	catalog.Hints
	Hidden HiddenBy
	// Loss is set if a schema keeps the tool from clients.
	Loss Loss

	overridden                *toolhive.Override
	shadowedBy, unrankedRival *Tool
	collision                 *Collision
}

// Overridden returns all that overrides say of the tool, apart from its name.
func (t *Tool) Overridden() toolhive.Override {
	if t.overridden == nil {
		return toolhive.Override{}
	}
	return *t.overridden
}

// ShadowedBy returns the tool that outranks it under priority, or nil. A shadowed tool is gone.
func (t *Tool) ShadowedBy() *Tool { return t.shadowedBy }

// UnrankedRival returns the unranked tool, which may be t, over which priority gives t's name to nobody, or nil.
func (t *Tool) UnrankedRival() *Tool { return t.unrankedRival }

// LostToPriority reports whether the tool is shadowed, or has an unranked rival. Steps cannot call it then.
func (t *Tool) LostToPriority() bool { return t.shadowedBy != nil || t.unrankedRival != nil }

// Collision returns nil unless other tools end with the same name.
func (t *Tool) Collision() *Collision { return t.collision }

// HiddenBy is the setting that keeps a tool from clients. Composites can still call it.
type HiddenBy int8

// The ways to hide a tool.
const (
	NotHidden HiddenBy = iota
	ByExcludeAllTools
	ByDefault
	ByExcludeAll
	ByFilter
)

// A Collision is several tools with one final name, other than by priority's ranking.
// The runtime keeps any one of them; we show the first.
type Collision struct {
	Name  string
	Tools []*Tool
	// Visible is set if one of the tools is not hidden.
	Visible bool
}

// Lost reports whether the tool has no name: another has taken it, or the vMCP discards the tool.
func (t *Tool) Lost() bool {
	return t.Discarded() || t.LostToPriority() || t.collision != nil && t.collision.Tools[0] != t
}

// Shown reports whether clients get the tool.
func (t *Tool) Shown() bool { return t.Hidden == NotHidden && t.Loss == NoLoss && !t.Lost() }

// Origin returns the tool's backend and its own name, in the form that a step may use.
func (t *Tool) Origin() string { return t.Backend.Name + "." + t.Listed.Name }

// OwnNames yields the name that the tool's backend lists, and then, in no order, each name of
// the server's that the backend's own tool config changes into that one.
func (t *Tool) OwnNames(yield func(string) bool) {
	if !yield(t.Listed.Name) {
		return
	}
	for own, renamed := range t.Backend.Catalog.Through.Rename {
		if renamed == t.Listed.Name && !yield(own) {
			return
		}
	}
}

// String quotes the tool's origin.
func (t *Tool) String() string { return text.Quote(t.Origin()) }

// Override returns the override that is keyed by the tool's own name.
func (t *Tool) Override() (resolve.PlacedOverride, bool) {
	if t.Backend.Entry == nil {
		return resolve.PlacedOverride{}, false
	}
	override, ok := t.Backend.Entry.Overrides[t.Listed.Name]
	return override, ok
}

// Absence says why clients do not get the tool, as a phrase that follows "it is",
// or "" if they do.
func (t *Tool) Absence() string {
	workload := text.Quote(t.Backend.Name)
	switch {
	case t.Discarded():
		return t.schemaAbsence()
	case t.ShadowedBy() != nil:
		return fmt.Sprintf("shadowed by %s, which ranks higher", t.ShadowedBy())
	case t.UnrankedRival() != nil:
		return fmt.Sprintf("dropped, as several tools have its name and backend %s is not ranked", text.Quote(t.UnrankedRival().Backend.Name))
	case t.Lost():
		return fmt.Sprintf("in collision with %s", t.Collision().Tools[0])
	case t.Hidden == ByExcludeAllTools:
		return "hidden by excludeAllTools"
	case t.Hidden == ByDefault:
		return fmt.Sprintf("hidden by defaultToolVisibility: deny, as aggregation.tools has no entry for %s", workload)
	case t.Hidden == ByExcludeAll:
		return fmt.Sprintf("hidden by excludeAll in the entry for %s", workload)
	case t.Hidden == ByFilter:
		return fmt.Sprintf("hidden by the filter for %s", workload)
	case t.Loss != NoLoss:
		return t.schemaAbsence()
	default:
		return ""
	}
}

// MayOverturn returns a backend whose catalog could overturn what we know of the tool,
// or nil. ByName asks also whether the tool really has its final name.
func (s *Surface) MayOverturn(t *Tool, byName bool) *Backend {
	if !t.Backend.Reliable || t.Listed.Ambiguous {
		return t.Backend
	}
	if s.Config.Strategy != toolhive.Priority {
		return nil
	}
	for _, b := range s.uncertain {
		// Between two unranked backends, a shared name gives both a prefix.
		if b != t.Backend && (b.Rank < t.Backend.Rank || byName && b.Rank == t.Backend.Rank) && b.MayHave(t.Renamed) {
			return b
		}
	}
	return nil
}
