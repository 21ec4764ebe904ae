// Package judge hands a workspace and its tool lists to the engine, and ties what it
// finds to the files.
package judge

import (
	"context"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Judge holds what stays the same for all that one command judges.
type Judge struct {
	// Cluster is nil offline.
	Cluster  *workspace.Cluster
	Lists    *toolsource.Lister
	Settings policy.Settings
	// Guardrails may be nil.
	Guardrails *guardrail.Set
	// Audiences are the user's own, beside those that each vMCP's policies name.
	Audiences []authz.Audience
}

// A Judgement is the engine's report on one vMCP of a view, or on one object that no vMCP uses.
type Judgement struct {
	engine.Report
	View *workspace.View
	// Unfilled are the placeholders that bear on which tools it serves.
	Unfilled []string
	// resolved is the configuration that the engine is given.
	resolved *resolve.Config
}

// IsServer reports whether a vMCP was judged.
func (j *Judgement) IsServer() bool { return j.resolved.VMCP != nil }

// Document returns the text of the judged object, or nil if it is the cluster's.
func (j *Judgement) Document() *manifest.Document { return j.View.Documents[j.resolved.Root] }

func (g *Judge) engine(lister engine.Lister) *engine.Engine {
	return &engine.Engine{
		Lister: lister, ConfigMaps: g.Cluster.ConfigMaps(), Settings: g.Settings, Guardrails: g.Guardrails,
		MaxAge: toolsource.WholeRun, Offline: g.Cluster == nil,
	}
}

// All lists the backends of all views at once, and judges what rests on them.
func (g *Judge) All(ctx context.Context, w *workspace.Workspace) []Judgement {
	g.Lists.Accept(w)
	judgements := plan(w.Views)
	configs := make([]*resolve.Config, len(judgements))
	byConfig := make(map[*resolve.Config]*Judgement, len(judgements))
	for i := range judgements {
		j := &judgements[i]
		g.Lists.Route(j.resolved, j.View)
		configs[i] = j.resolved
		byConfig[j.resolved] = j
	}
	e := g.engine(g.Lists)
	e.Amend = func(config *resolve.Config, found []policy.Found, rerun func(*resolve.Config) []policy.Found) []policy.Found {
		j := byConfig[config]
		j.doubtForUnread(found, w.Unread)
		j.doubtForUnfilled(found, g.Guardrails)
		return append(j.withPlaceholders(found, rerun), j.guesses(g.Guardrails)...)
	}
	for i, r := range e.Check(ctx, configs...) {
		judgements[i].Report = r
	}
	return judgements
}

// plan returns an empty judgement for each vMCP, and for each object that no vMCP of any variant uses.
func plan(views []*workspace.View) []Judgement {
	var judgements []Judgement
	covered := map[toolhive.Object]bool{}
	for _, v := range views {
		for _, config := range v.Servers() {
			judgements = append(judgements, Judgement{View: v, resolved: config})
			for _, used := range config.Objects {
				covered[used] = true
			}
		}
	}
	for _, v := range views {
		for _, obj := range v.SharedSettings() {
			if !covered[obj] && len(v.Users(toolhive.RefTo(obj))) == 0 {
				covered[obj] = true
				judgements = append(judgements, Judgement{View: v, resolved: resolve.Alone(v.Namespace, obj)})
			}
		}
	}
	return judgements
}

// exposures returns the warnings that only a change can raise: the files make a
// stored vMCP serve tools that nobody chose. Call it after All.
func (g *Judge) exposures(ctx context.Context, v *workspace.View) []policy.Weighed {
	if v.Stored == nil {
		return nil
	}
	var findings []policy.Weighed
	for ref, d := range v.Documents {
		change := review.Change{Old: v.Stored.Get(ref), New: d.Object}
		if mayExpose(change) {
			found, _ := review.Review(ctx, g.engine(g.Lists.Found()), v.Namespace, change) // Only a review that has a caller or a deadline can fail.
			findings = append(findings, found...)
		}
	}
	return slices.DeleteFunc(findings, func(f policy.Weighed) bool {
		return !f.Rule.Rule().OnlyOfChanges || v.Stored.Get(f.Root) == nil || !v.Covers(f.Root.Name)
	})
}

// mayExpose reports whether a change is to a tool config, or to the group or tool config of a backend.
func mayExpose(change review.Change) bool {
	now, isWorkload := change.New.(toolhive.Workload)
	if was, stored := change.Old.(toolhive.Workload); stored && isWorkload {
		before, after := &was.Body().Spec, &now.Body().Spec
		return before.GroupRef.Name != after.GroupRef.Name || before.ToolConfigRef != after.ToolConfigRef
	}
	return isWorkload || change.New.Manifest().Kind == toolhive.KindToolConfig
}

// Server names a judged vMCP, with its backends' evidence.
func (g *Judge) Server(j *Judgement) report.Server {
	server := report.Server{Namespace: j.View.Name, Name: j.Config.Root.Name, Variant: j.View.Variant.Name, Release: report.ReleaseOf(j.Config.Release.Release)}
	for _, b := range j.Backends {
		server.Backends = append(server.Backends, g.Lists.Describe(b))
	}
	return server
}
