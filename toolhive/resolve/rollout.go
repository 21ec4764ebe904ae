package resolve

import (
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// checkToolConfig notes the stored tool config that a workload's proxy applies,
// and has the backend wait until the proxy does.
func (r resolver) checkToolConfig(b *Backend, stored *toolhive.WorkloadBody) {
	ref := toolhive.Ref{Kind: toolhive.KindToolConfig, Name: stored.Spec.ToolConfigRef.Name}
	config, ok := r.Namespace.Stored(ref).(*toolhive.MCPToolConfig)
	if !ok {
		return
	}
	b.Endpoint.Through = config
	b.Endpoint.Revision.ToolConfigSpec = config.Manifest().SpecSum

	wanted := config.Status.ConfigHash
	applied := stored.Status.ToolConfigHash
	hashLags := wanted != "" && applied != "" && wanted != applied
	if hashLags || lags(config, config.Status.SeenGeneration()) {
		b.waitForRollout("it has yet to pick up its changed MCPToolConfig")
	}
}

// checkRollouts has the backend wait while pods of an older spec may answer.
func (r resolver) checkRollouts(b *Backend, stored toolhive.Workload) {
	for i, kind := range [...]toolhive.Kind{toolhive.KindDeployment, toolhive.KindStatefulSet} {
		rollout, ok := r.Namespace.Stored(toolhive.Ref{Kind: kind, Name: b.Name}).(*toolhive.Rollout)
		if !ok || !rollout.Runs(stored.Manifest().Kind) {
			continue
		}
		b.Endpoint.Epoch[i+1] = rollout.ResourceVersion
		switch rollout.Progress() {
		case toolhive.Replacing:
			b.waitForRollout("its " + string(kind) + " is mid-rollout")
		case toolhive.Stalled:
			b.wait("the rollout of its %s has stalled, so old pods may answer", kind)
		case toolhive.NoPodReady:
			b.waitForRollout("the rollout of its " + string(kind) + " has no ready pod")
		case toolhive.Settled:
			if lags(stored, stored.Body().Status.ObservedGeneration) {
				b.waitForRollout("the operator has yet to roll out its latest spec")
			}
		}
	}
}

// lags reports whether the operator has seen an object, but not its latest spec.
// A request to delete an object raises its generation, which the operator then never records.
func lags(obj toolhive.Object, seenGeneration int64) bool {
	return seenGeneration != 0 && seenGeneration < obj.GetGeneration() && obj.GetDeletionTimestamp() == nil
}
