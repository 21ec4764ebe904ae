package engine

import (
	"context"
	"time"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// operatorLag is how long the operator is given to start a backend's rollout.
const operatorLag = time.Second

// afterOperatorLag returns the namespace as it is a moment later, if the change is one
// that may have outrun the operator. Otherwise, or if nothing differs, it returns ns.
//
// The operator records a changed tool config in a backend's status before it updates
// the backend's Deployment. In between, the backend seems to be at rest and lists its
// old tools. That is just when Flux and Helm write the objects that use the new ones,
// and Helm would answer a denial with a rollback.
func (e *Engine) afterOperatorLag(ctx context.Context, ns *store.Namespace, change Change) *store.Namespace {
	if !change.Ordered || e.Reread == nil || len(ns.All(toolhive.KindToolConfig)) == 0 {
		return ns
	}
	patience, cancel := withShareOfDeadline(ctx, 1.0/2)
	defer cancel()
	select {
	case <-time.After(operatorLag):
	case <-patience.Done():
	}
	return e.Reread(ctx, ns)
}
