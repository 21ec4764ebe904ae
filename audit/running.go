package audit

import (
	"context"
	"slices"
	"sync"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

const (
	// vmcpCacheLife is how long a vMCP may serve a tool list that its backends have outdated.
	vmcpCacheLife = 30 * time.Second
	// maxMismatches bounds what is remembered of one vMCP.
	maxMismatches = 1000
)

// A runningCheck compares one vMCP's real tool list with the prediction, behind the audit.
type runningCheck struct {
	mu sync.Mutex
	// specs identifies the objects that the sightings are of.
	specs     fingerprint
	startedAt time.Time
	underWay  bool
	// firstSeen holds each mismatch of the latest list, and since when every list has had it.
	firstSeen map[tooldiff.Mismatch]time.Time
	confirmed []tooldiff.Mismatch
}

// mismatches returns those that have outlasted the vMCP's own cache, under these specs.
func (c *runningCheck) mismatches(specs fingerprint) []tooldiff.Mismatch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if specs != c.specs {
		c.specs = specs
		c.firstSeen = nil
		c.confirmed = nil
	}
	return c.confirmed
}

// begin reports whether a listing is due, and if so counts it as started.
func (c *runningCheck) begin(interval time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.underWay || !c.startedAt.IsZero() && time.Since(c.startedAt) < interval {
		return false
	}
	c.underWay = true
	c.startedAt = time.Now()
	return true
}

func (c *runningCheck) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.underWay = false
}

// record takes the mismatches of one list, and reports whether the confirmed ones have changed.
func (c *runningCheck) record(specs fingerprint, mismatches []tooldiff.Mismatch) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if specs != c.specs {
		return false
	}
	firstSeen := map[tooldiff.Mismatch]time.Time{}
	var confirmed []tooldiff.Mismatch
	for _, m := range mismatches[:min(len(mismatches), maxMismatches)] {
		since, seen := c.firstSeen[m]
		if !seen {
			since = time.Now()
		}
		firstSeen[m] = since
		if time.Since(since) > vmcpCacheLife {
			confirmed = append(confirmed, m)
		}
	}
	changed = !slices.Equal(confirmed, c.confirmed)
	c.firstSeen = firstSeen
	c.confirmed = confirmed
	return changed
}

// checkRunning lists the vMCP itself, at most once an interval. It does not wait,
// so a vMCP that hangs or refuses costs nothing but this check.
func (t *term) checkRunning(ctx context.Context, it item, check *runningCheck, report engine.Report) {
	if t.ListOnce == nil {
		return
	}
	prediction := report.Prediction()
	specs := specsOf(report.Config)
	if prediction == nil {
		if check.record(specs, nil) {
			t.loop.queue.Add(it)
		}
		return
	}
	if !check.begin(t.Interval) {
		return
	}
	t.runningChecks.Go(func() {
		defer check.end()
		err := safely(func() error {
			listed := t.ListOnce(ctx, prediction.VMCP)
			var mismatches []tooldiff.Mismatch
			if listed.Evidence == catalog.Live {
				mismatches = prediction.Mismatches(&listed)
			}
			if check.record(specs, mismatches) {
				t.loop.queue.Add(it)
			}
			return nil
		})
		if err != nil {
			t.Log.Error(err, "Cannot check a running vMCP", "namespace", prediction.VMCP.Namespace, "name", prediction.VMCP.Name)
		}
	})
}
