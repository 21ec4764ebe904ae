package audit

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// runningServer stores a vMCP that is predicted to list files_read, and that the operator reports as ready.
func (l *lab) runningServer() {
	l.backend("files", "{name: read}")
	l.put(deployment)
	l.put(`{metadata: {name: tools}, spec: {incomingAuth: {type: anonymous}, config: {aggregation: {defaultToolVisibility: allow}}},
		status: {phase: Ready, url: "http://vmcp-tools.team.svc:4483", observedGeneration: 1000}}`)
}

func listOf(name string) catalog.Catalog {
	return catalog.Catalog{Evidence: catalog.Live, Tools: []catalog.Tool{{Name: name}}}
}

func TestAMismatchThatOutlastsTheVMCPsCacheIsReported(t *testing.T) {
	inLab(t, func(l *lab) {
		var healed atomic.Bool
		l.listRunning = func(context.Context, *resolve.Backend) catalog.Catalog {
			if healed.Load() {
				return listOf("files_read")
			}
			return listOf("files_write")
		}
		l.runningServer()
		l.pass(interval / 2)
		l.expectEvents()

		l.pass(2 * interval)
		l.expectCondition(toolhive.KindVMCP, "tools", metav1.ConditionTrue, `it lacks "files_read"`)
		l.expectEvents("FindingAppeared: [served-mismatch]")

		healed.Store(true)
		l.pass(2 * interval)
		if c := ourCondition(l.status(toolhive.KindVMCP, "tools").Conditions); strings.Contains(c.Message, "served-mismatch") {
			l.t.Errorf("the mismatch is still reported: %s", c.Message)
		}
	})
}

func TestAMismatchSeenOnceIsNotReported(t *testing.T) {
	inLab(t, func(l *lab) {
		var listings atomic.Int32
		l.listRunning = func(context.Context, *resolve.Backend) catalog.Catalog {
			if listings.Add(1) == 1 {
				return listOf("files_write")
			}
			return listOf("files_read")
		}
		l.runningServer()
		l.pass(5 * interval)
		l.expectEvents()
	})
}

func TestTheRunningVMCPIsListedAtMostOnceAnInterval(t *testing.T) {
	inLab(t, func(l *lab) {
		var listings atomic.Int32
		l.listRunning = func(context.Context, *resolve.Backend) catalog.Catalog {
			listings.Add(1)
			return listOf("files_read")
		}
		l.runningServer()
		for range 50 {
			l.pass(time.Second)
			l.backend("files", "{name: read}")
		}
		if got := listings.Load(); got != 1 {
			l.t.Errorf("it was listed %d times, want once", got)
		}
	})
}

func TestARunningVMCPThatHangsHoldsUpNothing(t *testing.T) {
	inLab(t, func(l *lab) {
		l.listRunning = func(ctx context.Context, _ *resolve.Backend) catalog.Catalog {
			<-ctx.Done()
			return catalog.Catalog{}
		}
		l.runningServer()
		l.pass(3 * interval)
		l.expectCondition(toolhive.KindVMCP, "tools", metav1.ConditionTrue, "Checked for ToolHive")
		l.expectEvents()
	})
}
