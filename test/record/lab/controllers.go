package lab

import (
	"context"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// activity is what the metrics of a controller-runtime program say of its work.
type activity struct {
	// reconciles counts those that have finished.
	reconciles int
	// busy is the number of reconciles that are queued or running, in any controller.
	busy int
}

// readActivity counts the reconciles that have some labels, which may be nil.
func readActivity(ctx context.Context, address string, labels map[string]string) (activity, error) {
	metrics, err := cluster.Scrape(ctx, "http://"+address)
	return activity{
		reconciles: int(metrics.Sum("controller_runtime_reconcile_total", labels)),
		busy:       int(metrics.Sum("controller_runtime_active_workers", nil) + metrics.Sum("workqueue_depth", nil)),
	}, err
}
