package cli

import (
	"context"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// wholeRun is how long a listing counts as live: each backend is listed once.
const wholeRun = 24 * time.Hour

// A judgement is the engine's report on one configuration of a view.
type judgement struct {
	engine.Report
	view   *view
	config *resolve.Config
	// unfilled are the placeholders that bear on which tools it serves.
	unfilled []string
}

func (s *session) engine(lister engine.Lister) *engine.Engine {
	return &engine.Engine{Lister: lister, ConfigMaps: s.configMaps(), Settings: s.settings, Guardrails: s.guardrails.Guardrails, MaxAge: wholeRun, Offline: s.kube == nil}
}

// judge lists the backends of all views at once, and judges what rests on them.
func (s *session) judge(ctx context.Context, views []*view) []judgement {
	judgements := plan(views)
	configs := make([]*resolve.Config, len(judgements))
	byConfig := make(map[*resolve.Config]*judgement, len(judgements))
	for i := range judgements {
		j := &judgements[i]
		s.lister.route(j.config, j.view)
		configs[i] = j.config
		byConfig[j.config] = j
	}
	e := s.engine(s.lister)
	e.Amend = func(config *resolve.Config, found []policy.Finding) []policy.Finding {
		return byConfig[config].markPlaceholders(found)
	}
	for i, r := range e.Check(ctx, configs...) {
		judgements[i].Report = r
	}
	return judgements
}

// plan returns an empty judgement for each vMCP, and for each object that no vMCP of any variant uses.
func plan(views []*view) []judgement {
	var judgements []judgement
	covered := map[toolhive.Object]bool{}
	for _, v := range views {
		for _, config := range v.servers() {
			judgements = append(judgements, judgement{view: v, config: config})
			for _, used := range config.Objects {
				covered[used] = true
			}
		}
	}
	for _, v := range views {
		for _, obj := range v.sharedSettings() {
			if !covered[obj] && len(v.Users(toolhive.RefTo(obj))) == 0 {
				covered[obj] = true
				judgements = append(judgements, judgement{view: v, config: resolve.Alone(v.Namespace, obj)})
			}
		}
	}
	return judgements
}

// exposures returns the warnings that only a change can raise: the files make a
// stored vMCP serve tools that nobody chose. Call it after judge.
func (s *session) exposures(ctx context.Context, v *view) []policy.Finding {
	if v.stored == nil {
		return nil
	}
	var findings []policy.Finding
	for ref, d := range v.documents {
		change := engine.Change{Old: v.stored.Get(ref), New: d.Object}
		if mayExpose(change) {
			findings = append(findings, s.engine(s.lister.found).Review(ctx, v.Namespace, change)...)
		}
	}
	return slices.DeleteFunc(findings, func(f policy.Finding) bool {
		return f.Rule != policy.Exposure || v.stored.Get(f.Root) == nil || !v.only[f.Root.Name]
	})
}

// mayExpose spares a review for each backend that stays in its group and keeps its filter.
func mayExpose(change engine.Change) bool {
	now, isWorkload := change.New.(toolhive.Workload)
	if was, stored := change.Old.(toolhive.Workload); stored && isWorkload {
		before, after := &was.Body().Spec, &now.Body().Spec
		return before.GroupRef.Name != after.GroupRef.Name || before.ToolConfigRef != after.ToolConfigRef
	}
	return isWorkload || change.New.Manifest().Kind == toolhive.KindToolConfig
}

// server names a judged vMCP, with its backends' evidence.
func (s *session) server(j *judgement) report.Server {
	server := report.Server{Namespace: j.view.Name, Name: j.Config.Root.Name, Variant: j.view.variant.Name, Release: report.ReleaseOf(j.Config.Release)}
	for _, b := range j.Backends {
		server.Backends = append(server.Backends, s.lister.describe(b))
	}
	return server
}
