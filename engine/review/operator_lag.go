package review

import (
	"context"
	"time"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// operatorLag is how long the operator is given to start a backend's rollout.
const operatorLag = time.Second

// awaitOperator waits a moment, if the change is one that may have outrun the operator.
// It reports whether the namespace has changed by then.
//
// The operator records a changed tool config in a backend's status before it updates
// the backend's Deployment. In between, the backend seems to be at rest and lists its
// old tools. That is just when Flux and Helm write the objects that use the new ones,
// and Helm would answer a denial with a rollback.
func (r *review) awaitOperator(ctx context.Context) bool {
	if r.awaitedOperator || !r.change.Ordered || r.engine.Reread == nil || len(r.ns.All(toolhive.KindToolConfig)) == 0 {
		return false
	}
	r.awaitedOperator = true
	patience, cancel := withShareOfDeadline(ctx, 1.0/2)
	defer cancel()
	select {
	case <-time.After(operatorLag):
	case <-patience.Done():
	}
	return r.reread(ctx)
}
