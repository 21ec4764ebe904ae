// What the rules about the served list as a whole share.

package policy

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// doubtOfEvidence returns the doubt that a backend's list is what it lists now, or nil.
// Unlike doubtOfList, it gives none for what the vMCP's own author can bring about.
func doubtOfEvidence(b *surface.Backend) *Doubt {
	if b.Catalog.Evidence == catalog.Live && !b.AwaitsToolConfig() {
		return nil
	}
	return doubtOfList(b)
}

// doubtOfServed returns the doubt that a served tool is as we see it, or nil.
func doubtOfServed(entry surface.Served) *Doubt {
	if entry.Tool != nil {
		return doubtOfEvidence(entry.Tool.Backend)
	}
	var doubt *Doubt
	if entry.Composite != nil {
		if awaited := entry.Composite.AwaitedBackend(); awaited != nil {
			return &Doubt{Reason: fmt.Sprintf("the tools of %s are not all known", text.Quote(awaited.Name))}
		}
		for i := range entry.Composite.Calls {
			doubt = cmp.Or(doubt, doubtOfEvidence(entry.Composite.Calls[i].Target.Backend))
		}
	}
	return doubt
}

// doubtOfServedList returns the doubt that the served list is as we see it, or nil.
func (facts *Facts) doubtOfServedList() *Doubt {
	for _, b := range facts.Backends {
		if doubt := doubtOfEvidence(b); doubt != nil && facts.Matters(b) {
			if !b.Catalog.Known() {
				doubt.Reason = fmt.Sprintf("the tools of %s are not known", text.Quote(b.Name))
			}
			return doubt
		}
	}
	return nil
}

// backendsWithUnseenTools returns the names of those that may serve tools which we have not seen.
func (facts *Facts) backendsWithUnseenTools() []string {
	var names []string
	for _, b := range facts.Backends {
		unseen := !b.Catalog.Whole() || b.VariesByCaller || doubtOfEvidence(b) != nil
		if unseen && (facts.Hides(b) == surface.NotHidden || facts.Calls(b)) {
			names = append(names, b.Name)
		}
	}
	return names
}

// partsOf identifies served tools by what answers them, which a new prefix or override does not change.
func partsOf(tools []surface.Served) []Part {
	parts := make([]Part, len(tools))
	for i, entry := range tools {
		parts[i] = Part{Name: entry.Name, Key: entry.Name}
		if t := entry.Tool; t != nil {
			parts[i].Key = key(t.Backend.Name, t.Listed.Name)
		} else if entry.Composite != nil {
			parts[i].Key = entry.Composite.Identity
		}
	}
	return parts
}

func namesOf(parts []Part) []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return names
}
