package finding

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A Doubt is the reason for which a finding is not proven.
type Doubt struct {
	// Reason is a clause, such as "two backends have that name". It is empty if the message says it all.
	Reason string
	// NoEvidence is set if what would decide it cannot be seen at all, as opposed
	// to being possibly out of date. The finding is then reported as unverified.
	NoEvidence bool
	// OfOutcome is set if it is not known what the vMCP will serve. The finding keeps
	// its rule, and counts as unverified.
	OfOutcome bool
	// Unenforced names the guardrails that cannot be checked, for a reason that waiting will not end.
	// They fail closed: in the review of a write, the finding has no doubt.
	Unenforced []string
	// Placeholders are texts such as ${NAME} that the finding may rest on, and that are
	// filled in on the way to the cluster. The finding is then reported as unverified.
	Placeholders []string
}

// DoubtFrom returns the doubt that a backend's tool list casts on a finding. Nil casts none.
func DoubtFrom(b *surface.Backend) *Doubt {
	if b == nil {
		return nil
	}
	return &Doubt{Reason: Uncertainty(b), NoEvidence: !b.Catalog.Known()}
}

// DoubtOfList returns the doubt on a finding that rests on what one backend lists, or nil.
func DoubtOfList(b *surface.Backend) *Doubt {
	if b.Reliable {
		return nil
	}
	return DoubtFrom(b)
}

// Uncertainty says why a backend's tools cannot be relied on.
func Uncertainty(b *surface.Backend) string {
	name := text.Quote(b.Name)
	switch {
	case b.Namesake != nil:
		return "two backends are named " + name
	case !b.Catalog.Known():
		return fmt.Sprintf("backend %s may change which tool has the name, and %s", name, b.Catalog.Reason)
	case b.AwaitsToolConfig():
		return fmt.Sprintf("the MCPToolConfig for %s does not exist yet", name)
	case !b.Reliable && b.Catalog.Evidence == catalog.Declared:
		return fmt.Sprintf("this rests on the declared tools of %s, since %s", name, b.Catalog.Reason)
	case !b.Reliable:
		return fmt.Sprintf("this rests on the last known tools of %s, since %s", name, b.Catalog.Reason)
	case !b.Catalog.Whole():
		return fmt.Sprintf("backend %s does not show yet what its changed MCPToolConfig lets through", name)
	case b.VariesByCaller:
		return fmt.Sprintf("backend %s may list other tools to callers who send the passthroughHeaders", name)
	default:
		return fmt.Sprintf("backend %s lists different tools under one name", name)
	}
}
