package engine

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Prediction is what a running vMCP should list to an anonymous caller.
type Prediction struct {
	// VMCP is where to ask.
	VMCP  *resolve.Backend
	tools []surface.Served
}

// Prediction returns nil if the running vMCP cannot be asked, or if we would not
// trust our own answer: that needs a live list from every backend that matters.
func (r *Report) Prediction() *Prediction {
	running := r.Config.Running()
	uncertain := func(b *surface.Backend) bool {
		return (b.Catalog.Evidence != catalog.Live || !b.Reliable) && r.Matters(b)
	}
	asksTheVMCP := func(id policy.ID) bool { return id.Rule().AsksTheVMCP }
	if running == nil || !r.Starts || r.ListFails() || len(r.Disputed) > 0 ||
		slices.ContainsFunc(r.RulesOff, asksTheVMCP) || slices.ContainsFunc(r.Backends, uncertain) {
		return nil
	}
	tools, err := authz.AnonymousList(r.Surface, r.Policies)
	if err != nil {
		return nil
	}
	return &Prediction{VMCP: running, tools: tools}
}

// Mismatches compares the prediction with what the vMCP has listed.
func (p *Prediction) Mismatches(listed *catalog.Catalog) []tooldiff.Mismatch {
	return tooldiff.Mismatches(p.tools, listed)
}
