// The doubts that depend on the vMCP as a whole, or on its release.

package facts

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// DoubtOfTool returns the doubt on a finding that rests on one tool, or nil.
// ByName asks also whether the tool really has its final name.
func (facts *Facts) DoubtOfTool(t *surface.Tool, byName bool) *finding.Doubt {
	return finding.DoubtFrom(facts.MayOverturn(t, byName))
}

// DoubtOfUnknownKey returns the doubt that a key in an object of some kind is
// ignored, or nil. Only its CRD can tell that of a release newer than our model.
func (facts *Facts) DoubtOfUnknownKey(kind toolhive.Kind) *finding.Doubt {
	installed := facts.Config.Release
	if !installed.NewerThanModelled() || facts.Config.Namespace.HasCRD(kind) {
		return nil
	}
	return &finding.Doubt{Reason: fmt.Sprintf("ToolHive %s is newer than %s and may have the field, and its CRD is not at hand", installed.Version(), release.Newest)}
}
