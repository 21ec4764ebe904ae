package surface

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// Matters reports whether what a backend lists could change what the vMCP serves.
// It could not if the backend is wholly hidden, uncalled, and unable to take a name.
func (s *Surface) Matters(b *Backend) bool {
	return s.Hides(b) == NotHidden || b.Namesake != nil || s.Calls(b) || s.mayTakeAName(b)
}

// Calls reports whether a step calls one of a backend's tools, or may once they are known.
func (s *Surface) Calls(b *Backend) bool { return b.called }

// mayTakeAName reports whether a tool of b could displace one that is shown or called.
func (s *Surface) mayTakeAName(b *Backend) bool {
	if s.Config.Strategy == toolhive.Manual {
		return true // Any collision fails the whole list.
	}
	return slices.ContainsFunc(s.Backends, func(other *Backend) bool {
		return other != b && s.mayContend(b, other) && (s.Hides(other) == NotHidden || s.Calls(other))
	})
}

// mayContend reports whether a tool of b could take, or change, the final name of a tool of other.
func (s *Surface) mayContend(b, other *Backend) bool {
	if s.Config.Strategy == toolhive.Priority {
		return b.Rank <= other.Rank || b.Rank == Unranked && s.Config.Release.Has(release.UnrankedNamesAreLost)
	}
	prefix, otherPrefix := b.prefix, other.prefix
	if !strings.HasPrefix(prefix, otherPrefix) && !strings.HasPrefix(otherPrefix, prefix) {
		return false
	}
	return !other.Catalog.Whole() || slices.ContainsFunc(other.Tools, func(t Tool) bool { return strings.HasPrefix(t.Name, prefix) })
}

// MayName reports whether a composite could mean a tool of a backend that its list
// does not show: by a step that resolves to nothing, or by a name with the backend's prefix.
func (s *Surface) MayName(b *Backend, c *Composite) bool {
	if _, spelt := s.SpeltFor(b.Name, c.Name); spelt {
		return true
	}
	return slices.ContainsFunc(c.Calls, func(call Call) bool { return call.Target == nil && s.CouldSupply(b.Name, call.Tool) })
}
