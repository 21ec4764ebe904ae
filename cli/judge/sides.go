package judge

import (
	"context"

	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
)

// Side returns a workspace as one side of a diff.
func (g *Judge) Side(ctx context.Context, w *workspace.Workspace) *report.Side {
	side := &report.Side{Notes: w.Caveats(), Unread: len(w.Unread), Audiences: g.Audiences}
	for _, j := range g.All(ctx, w) {
		if j.IsServer() {
			side.Servers = append(side.Servers, report.Version{
				Server: g.Server(&j), Report: j.Report, VariantKey: j.View.Variant.Key, Doubts: j.doubts(), Unfilled: j.Unfilled,
			})
		}
	}
	return side
}
