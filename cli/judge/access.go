package judge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// Access returns who can call what through each vMCP. Unless the glob is empty, it leaves out the tools that this does not find.
func (g *Judge) Access(ctx context.Context, w *workspace.Workspace, glob surface.Glob) []report.Exposure {
	var servers []report.Exposure
	for _, j := range g.All(ctx, w) {
		if !j.IsServer() {
			continue
		}
		exposure := report.NewExposure(g.Server(&j), &j.Report, g.Audiences, glob)
		if exposure.Outcome != report.Serves {
			exposure.Doubts = append(exposure.Doubts, AdviceOnFailure(w))
		}
		exposure.Doubts = slices.Concat(exposure.Doubts, j.doubts(), j.doubtsOfPlaceholders())
		if len(exposure.Doubts) == 0 {
			exposure.Doubts = g.unverifiedIn(&j)
		}
		exposure.Complete = len(exposure.Doubts) == 0 && len(w.Unread) == 0
		servers = append(servers, exposure)
	}
	return servers
}

// UnfilledInPolicies returns the placeholders in a vMCP's policies. In a cluster there are none.
func (j *Judgement) UnfilledInPolicies() []string {
	p := j.Policies
	if p == nil || p.Set == nil || j.View.Documents == nil {
		return nil
	}
	written := append([]string{p.Entities, p.GroupClaimName, p.RoleClaimName, p.GroupEntityType}, p.Texts...)
	return manifest.AllPlaceholders(strings.Join(written, `"`))
}

// doubtsOfPlaceholders names those in the policies and those that a finding rests on, unless doubts has.
func (j *Judgement) doubtsOfPlaceholders() []string {
	placeholders := j.UnfilledInPolicies()
	for _, f := range j.Unchecked {
		if f.Doubt != nil {
			placeholders = append(placeholders, f.Doubt.Placeholders...)
		}
	}
	placeholders = slices.DeleteFunc(text.Distinct(placeholders), func(name string) bool { return slices.Contains(j.Unfilled, name) })
	if len(placeholders) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Who gets what may rest on %s, which is not filled in.", text.QuoteAll(placeholders))}
}

// unverifiedIn returns the message of each finding that is only about what could not be checked, such as a
// group with no members. Those on the policies are left out, since an inventory evaluates these itself.
func (g *Judge) unverifiedIn(j *Judgement) []string {
	rule := g.notChecked(j.View.Name).Rule
	var sentences []string
	for _, f := range j.Unchecked {
		onPolicies := j.Policies != nil && f.Place.Object == j.Policies.ListAt.Object && f.Place.Path.Equal(j.Policies.ListAt.Path)
		if f.Rule == rule && !onPolicies {
			sentences = append(sentences, "Unverified: "+f.Message)
		}
	}
	return sentences
}
