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

// A judgement is the engine's report on one configuration of a scene.
type judgement struct {
	engine.Report
	scene  *scene
	config *resolve.Config
	// unfilled are the placeholders that bear on which tools it serves.
	unfilled []string
}

func (s *session) engine(source engine.Lister) *engine.Engine {
	return &engine.Engine{Lister: source, Settings: s.settings, MaxAge: wholeRun, Offline: s.kube == nil}
}

// judge lists the backends of all scenes at once, and judges what rests on them.
func (s *session) judge(ctx context.Context, scenes []*scene) []judgement {
	var judgements []judgement
	var configs []*resolve.Config
	for _, sc := range scenes {
		for _, config := range sc.configs() {
			s.source.route(config, sc)
			configs = append(configs, config)
			judgements = append(judgements, judgement{scene: sc, config: config})
		}
	}
	byConfig := make(map[*resolve.Config]*judgement, len(configs))
	for i, config := range configs {
		byConfig[config] = &judgements[i]
	}
	e := s.engine(s.source)
	e.Amend = func(config *resolve.Config, found []policy.Finding) []policy.Finding {
		return byConfig[config].markPlaceholders(found)
	}
	for i, r := range e.Check(ctx, configs...) {
		judgements[i].Report = r
	}
	return judgements
}

// exposures returns the warnings that only a change can raise: the files make a
// stored vMCP serve tools that nobody chose. Call it after judge.
func (s *session) exposures(ctx context.Context, sc *scene) []policy.Finding {
	if sc.stored == nil {
		return nil
	}
	var findings []policy.Finding
	for ref, d := range sc.documents {
		if change := (engine.Change{Old: sc.stored.Get(ref), New: d.Object}); mayExpose(change) {
			findings = append(findings, s.engine(s.source.known).Review(ctx, sc.Namespace, change)...)
		}
	}
	return slices.DeleteFunc(findings, func(f policy.Finding) bool { return f.Rule != policy.Exposure || sc.stored.Get(f.Root) == nil })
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
	server := report.Server{Namespace: j.scene.Name, Name: j.Config.Root.Name, Variant: j.scene.variant.Name}
	for _, m := range j.Backends {
		server.Backends = append(server.Backends, s.source.describe(m))
	}
	return server
}
