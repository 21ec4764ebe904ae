package webhook

import (
	"context"

	"vmcp-guard.dev/vmcp-guard/internal/fairshare"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// reviewOverhead is what a review costs whatever its size, counted as JSON values.
const reviewOverhead = 1000

// A gate bounds the memory of the reviews in progress, including those that wait
// for a backend. One namespace can fill at most half of the first tier, and the
// other tiers are kept for namespaces that have little in progress.
type gate struct {
	// bytes counts reviews as they are sent, and values what they decode to.
	bytes, values *fairshare.Semaphore
}

func newGate() *gate {
	type tier = fairshare.Tier
	return &gate{
		bytes: fairshare.New(
			tier{PerNamespace: MaxReviewBytes, Total: 2 * MaxReviewBytes},
			tier{PerNamespace: 1 << 20, Total: 20 << 20},
			tier{PerNamespace: 128 << 10, Total: 26 << 20}),
		values: fairshare.New(
			tier{PerNamespace: toolhive.MaxSpecValues, Total: 2 * toolhive.MaxSpecValues},
			tier{PerNamespace: 25_000, Total: 500_000},
			tier{PerNamespace: 4_000, Total: 650_000}),
	}
}

// A reservation is what one review holds of the gate.
type reservation struct {
	namespace string
	releases  []func()
}

func (r *reservation) acquire(ctx context.Context, from *fairshare.Semaphore, weight int64) error {
	release, err := from.Acquire(ctx, r.namespace, weight)
	if err != nil {
		return errBusy
	}
	r.releases = append(r.releases, release)
	return nil
}

func (r *reservation) release() {
	for _, release := range r.releases {
		release()
	}
}
