package judge

import (
	"context"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// Tools returns what each vMCP serves. With claims, that is what one caller gets.
// WithAbsent adds the tools that are hidden, shadowed or dropped.
func (g *Judge) Tools(ctx context.Context, w *workspace.Workspace, claims authz.Claims, withAbsent bool) *report.Tools {
	tools := &report.Tools{Notes: w.Caveats(), Unread: len(w.Unread)}
	for _, j := range g.All(ctx, w) {
		if !j.IsServer() {
			continue
		}
		served := report.NewServed(g.Server(&j), j.Surface, j.Starts, withAbsent)
		served.Authorize(j.Policies, claims, withAbsent)
		served.VariantKey = j.View.Variant.Key
		served.Doubts = j.doubts()
		tools.Servers = append(tools.Servers, served)
	}
	if slices.ContainsFunc(tools.Servers, func(s report.Served) bool { return s.Outcome != report.Serves }) {
		tools.Notes = append(tools.Notes, AdviceOnFailure(w))
	}
	return tools
}

// AdviceOnFailure is for a vMCP that serves nothing because of a fault.
func AdviceOnFailure(w *workspace.Workspace) string {
	return w.Run.Suggest("To see what keeps a vMCP from serving", "check")
}

// doubts says what could make the list wrong, other than a backend's evidence.
func (j *Judgement) doubts() []string {
	var doubts []string
	if j.Unfilled != nil {
		doubts = append(doubts, fmt.Sprintf("Names and visibility rest on %s, which is not filled in.", text.QuoteAll(j.Unfilled)))
	}
	for _, missing := range j.Config.Missing {
		doubts = append(doubts, fmt.Sprintf("%s was not found. The operator waits for it.", missing.Ref))
	}
	for _, m := range j.Backends {
		if m.Catalog.Known() && !m.Catalog.Whole() {
			doubts = append(doubts, fmt.Sprintf("The changed MCPToolConfig of %s may let through tools that the old one hid.", text.Quote(m.Name)))
		}
	}
	for _, out := range j.Config.LeftOut {
		doubts = append(doubts, fmt.Sprintf("The vMCP loses %s, because %s.", out.Ref, out.Reason))
	}
	if j.Config.PassesHeaders {
		doubts = append(doubts, "The vMCP passes some of a caller's headers on, so its backends may list other tools to other callers.")
	}
	if len(j.Disputed) > 0 {
		doubts = append(doubts, fmt.Sprintf("Releases of ToolHive differ in what they serve as %s, and which applies is not known. The newest is shown.", text.QuoteAll(j.Disputed)))
	}
	if len(j.Collisions) > 0 && !j.ListFails() {
		doubts = append(doubts, "Some tools collide, and which of them is served can change with each restart.")
	}
	return doubts
}
