package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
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
}

// doubtFrom returns the doubt that a backend's tool list casts on a finding. Nil casts none.
func doubtFrom(b *surface.Backend) *Doubt {
	if b == nil {
		return nil
	}
	return &Doubt{Reason: uncertainty(b), NoEvidence: !b.Catalog.Known()}
}

// doubtOfList returns the doubt on a finding that rests on what one backend lists, or nil.
func doubtOfList(b *surface.Backend) *Doubt {
	if b.Reliable {
		return nil
	}
	return doubtFrom(b)
}

// doubtOfTool returns the doubt on a finding that rests on one tool, or nil.
// ByName asks also whether the tool really has its final name.
func (facts *Facts) doubtOfTool(t *surface.Tool, byName bool) *Doubt {
	if t.UnrankedRival() != nil {
		return &Doubt{Reason: fmt.Sprintf("ToolHive %s may drop %s, since it shares its name and not every rival is ranked", facts.Config.Release.Version(), t)}
	}
	return doubtFrom(facts.MayOverturn(t, byName))
}

// doubtOfDefect returns the doubt on a finding that rests on a defect of ToolHive's,
// or nil if the installed release is known to have the defect.
func (facts *Facts) doubtOfDefect(defect release.Defect) *Doubt {
	installed := facts.Config.Release
	if !installed.MayHaveFixed(defect) {
		return nil
	}
	return &Doubt{Reason: fmt.Sprintf("this is a defect of ToolHive's that was last seen in %s, and %s may have fixed it", defect.LastSeen(), installed.Version())}
}

// doubtOfUnknownKey returns the doubt that a key in an object of some kind is
// ignored, or nil. Only its CRD can tell that of a release newer than our model.
func (facts *Facts) doubtOfUnknownKey(kind toolhive.Kind) *Doubt {
	installed := facts.Config.Release
	if !installed.NewerThanModelled() || facts.Config.Namespace.HasCRD(kind) {
		return nil
	}
	return &Doubt{Reason: fmt.Sprintf("ToolHive %s is newer than %s and may have the field, and its CRD is not at hand", installed.Version(), release.Newest)}
}

// uncertainty says why a backend's tools cannot be relied on.
func uncertainty(b *surface.Backend) string {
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
