// What the rules about the served list as a whole share.

package access

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// doubtOfEvidence returns the doubt that a backend's list is what it lists now, or nil.
// Unlike doubtOfList, it gives none for what the vMCP's own author can bring about.
func doubtOfEvidence(b *surface.Backend) *finding.Doubt {
	if b.Catalog.Evidence == catalog.Live && !b.AwaitsToolConfig() {
		return nil
	}
	return finding.DoubtOfList(b)
}

// doubtOfServed returns the doubt that a served tool is as we see it, or nil.
func doubtOfServed(entry surface.Served) *finding.Doubt {
	if entry.Tool != nil {
		return doubtOfEvidence(entry.Tool.Backend)
	}
	var doubt *finding.Doubt
	if entry.Composite != nil {
		if awaited := entry.Composite.AwaitedBackend(); awaited != nil {
			return &finding.Doubt{Reason: fmt.Sprintf("the tools of %s are not all known", text.Quote(awaited.Name))}
		}
		for i := range entry.Composite.Calls {
			doubt = cmp.Or(doubt, doubtOfEvidence(entry.Composite.Calls[i].Target.Backend))
		}
	}
	return doubt
}

// doubtOfServedList returns the doubt that the served list is as we see it, or nil.
func doubtOfServedList(s *surface.Surface) *finding.Doubt {
	for _, b := range s.Backends {
		if doubt := doubtOfEvidence(b); doubt != nil && s.Matters(b) {
			if !b.Catalog.Known() {
				doubt.Reason = fmt.Sprintf("the tools of %s are not known", text.Quote(b.Name))
			}
			return doubt
		}
	}
	return nil
}

// backendsWithUnseenTools returns the names of those that may serve tools which we have not seen.
func backendsWithUnseenTools(facts *facts.Facts) []string {
	var names []string
	for _, b := range facts.Backends {
		if hasUnseenTools(facts, b) {
			names = append(names, b.Name)
		}
	}
	return names
}

func hasUnseenTools(facts *facts.Facts, b *surface.Backend) bool {
	unseen := !b.Catalog.Whole() || b.VariesByCaller || doubtOfEvidence(b) != nil
	return unseen && (facts.Hides(b) == surface.NotHidden || facts.Calls(b))
}
