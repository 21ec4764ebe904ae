// Flux's health checks have no clock, and see one object at a time. So the
// condition's reason tells them whether a better verdict is worth waiting for.

package audit

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// reasonStarting takes the place of reasonUnverified while a backend is on its way.
	reasonStarting = "BackendStarting"
	// startTime is how long a backend counts as on its way.
	startTime = 5 * time.Minute
)

// A start is one spec of one backend, coming up.
type start struct {
	backend  string
	revision resolve.Revision
}

// A startHistory has the time at which each start among a vMCP's backends began.
type startHistory struct {
	// began is nil before the first audit.
	began map[start]time.Time
}

// update returns how long the vMCP's verdict is still worth waiting for.
func (h *startHistory) update(report engine.Report, stored *metav1.Condition) (left time.Duration) {
	began := map[start]time.Time{}
	for _, b := range report.Backends {
		if !b.Starting() || !report.Matters(b) {
			continue
		}
		s := start{b.Name, b.Endpoint.Revision}
		at, known := h.began[s]
		if !known {
			at = h.beginning(report.Config.VMCP.Generation, stored)
		}
		began[s] = at
		left = max(left, startTime-time.Since(at))
	}
	h.began = began
	return left
}

// beginning returns when a start began that is seen for the first time. A new leader does not prolong the wait.
func (h *startHistory) beginning(generation int64, stored *metav1.Condition) time.Time {
	if h.began == nil && stored != nil && stored.Status == metav1.ConditionUnknown && stored.ObservedGeneration == generation {
		return stored.LastTransitionTime.Time
	}
	return time.Now()
}
