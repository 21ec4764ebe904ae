package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// jitter spreads the audits of many vMCPs over a tenth of the interval.
	jitter = 0.1
	// longestGrace bounds the wait for backends that fail in turns, each for less than gracePeriod.
	longestGrace = time.Minute
)

// A serverState is what the audit remembers of one vMCP.
type serverState struct {
	uid      types.UID
	tools    toolHistory
	findings findingHistory
	running  runningCheck
	starts   startHistory
	troubles troubleHistory
	// specs identifies the objects that the last audit judged. It is zero before the first.
	specs fingerprint
	// waitingSince is set while a new condition waits for backends to answer again.
	waitingSince time.Time

	lastWrite lastWrite
	// written is the condition that was last written, over the resourceVersion writtenOver.
	// It stands for the stored one until the watch has caught up.
	written     metav1.Condition
	writtenOver string
	overwrites  overwrites
}

func (t *term) auditServer(ctx context.Context, it item) (retry bool, err error) {
	ns := t.store.Namespace(it.namespace)
	v, exists := ns.Get(it.ref).(*toolhive.VirtualMCPServer)
	if !exists {
		t.forgetServer(it)
		return false, nil
	}
	defer t.loop.queue.AddAfter(it, wait.Jitter(t.Interval, jitter))
	state := t.serverState(it, v.UID)
	config := resolve.VMCP(ns, v)
	checker := t.Engine
	mismatches := state.running.mismatches(specsOf(config))
	checker.Mismatches = func(*resolve.Config) []tooldiff.Mismatch { return mismatches }
	report := t.check(ctx, checker, config)
	if ctx.Err() != nil {
		return false, nil
	}
	t.checkRunning(ctx, it, &state.running, report)

	stored := ourCondition(v.Status.Conditions)
	if state.writtenOver != "" && state.writtenOver == v.ResourceVersion {
		stored = &state.written
	}
	next := conditionFor(v, conditionFindings(report), report.RulesOff)
	if left := state.starts.update(report, stored); left > 0 && next.Reason == reasonUnverified {
		next.Reason = reasonStarting
		t.loop.queue.AddAfter(it, left)
	}
	trouble, recheckTrouble := state.troubles.update(config, stored)
	if recheckTrouble > 0 {
		t.loop.queue.AddAfter(it, recheckTrouble)
	}
	next = trouble.onto(next)
	next.Message += caveats(report.NotChecked(), declaredBackends(report))
	next.Message += "\n" + strings.TrimSpace("Checked for "+config.Release.String()+". "+config.Release.Note())
	if state.lastWrite.at.IsZero() && stored != nil {
		state.findings.inherit(*stored, next, report.Findings)
	}
	changes := state.tools.update(report, &t.budget)
	pause := state.pauseForBackends(report, stored, next)
	state.specs = specsOf(report.Config)
	if pause == 0 {
		pause, err = t.writeCondition(ctx, v, state, stored, next, faultsOf(report.Findings))
	}
	if pause == 0 {
		t.publish(it, resultOf(report, next))
	} else {
		t.loop.queue.AddAfter(it, pause)
	}

	events, recheck := state.findings.update(report, func() engine.Report { return checkAsLastSeen(ctx, checker, report, &state.tools) })
	if recheck > 0 {
		t.loop.queue.AddAfter(it, recheck)
	}
	t.emit(ctx, v, append(events, toolEvents(changes)...))
	return slices.ContainsFunc(report.Backends, failing), err
}

// check lets vMCPs share listings for a fifth of the interval, but calls none
// broken on a list that admission would not count as live.
func (t *term) check(ctx context.Context, checker engine.Engine, config *resolve.Config) engine.Report {
	relaxed := checker
	relaxed.MaxAge = t.Interval / 5
	report := relaxed.Check(ctx, config)[0]
	if relaxed.MaxAge > checker.MaxAge && slices.ContainsFunc(report.Findings, broken) {
		report = checker.Check(ctx, config)[0]
	}
	return report
}

// checkAsLastSeen judges a vMCP as if every backend still listed what it was last seen to list.
func checkAsLastSeen(ctx context.Context, assuming engine.Engine, report engine.Report, history *toolHistory) engine.Report {
	if !slices.ContainsFunc(report.Backends, unlisted) {
		return report
	}
	assuming.Lister = history
	assuming.Observe = nil
	return assuming.Check(ctx, report.Config)[0]
}

func unlisted(b *surface.Backend) bool { return b.Catalog.Evidence != catalog.Live }

// failing reports whether a listing was tried and failed. No watch tells when that ends.
func failing(b *surface.Backend) bool { return b.Waiting == "" && unlisted(b) }

// pauseForBackends returns how long the stored condition stays as it is, because a backend
// has only just stopped answering.
func (s *serverState) pauseForBackends(report engine.Report, stored *metav1.Condition, next metav1.Condition) time.Duration {
	grace := s.tools.graceLeft()
	if grace == 0 || !s.mayWait(report, stored, next) {
		s.waitingSince = time.Time{}
		return 0
	}
	if s.waitingSince.IsZero() {
		s.waitingSince = time.Now()
	}
	return max(0, min(grace, longestGrace-time.Since(s.waitingSince)))
}

// mayWait is false for an edit, a new fault, a recovery or trouble in ToolHive, which are written at once.
func (s *serverState) mayWait(report engine.Report, stored *metav1.Condition, next metav1.Condition) bool {
	if stored == nil || stored.Message == next.Message {
		return false
	}
	edited := stored.ObservedGeneration != next.ObservedGeneration || s.specs != fingerprint{} && s.specs != specsOf(report.Config)
	recovered := next.Status == metav1.ConditionTrue && stored.Status != metav1.ConditionTrue
	troubled := stored.Status == metav1.ConditionTrue && (next.Reason == reasonPending || next.Reason == reasonFailed)
	return !edited && !recovered && !troubled && !s.findings.lacksAny(report.Findings)
}

func specsOf(config *resolve.Config) fingerprint {
	var specs []byte
	for _, obj := range config.Objects {
		specs = fmt.Appendf(specs, "%x %q\n", obj.Manifest().SpecSum, obj.GetAnnotations())
	}
	return sha256.Sum256(specs)
}

// writeCondition writes only on change. If it is too soon for that, it returns how long to wait.
func (t *term) writeCondition(ctx context.Context, v *toolhive.VirtualMCPServer, state *serverState,
	stored *metav1.Condition, next metav1.Condition, faults fingerprint,
) (time.Duration, error) {
	conditions, changed := withCondition(stored, next)
	if !changed {
		if time.Since(state.lastWrite.at) > rewritePause {
			state.overwrites = 0
		}
		return 0, nil
	}
	_, isNews := withCondition(&state.written, next)
	if pause := state.overwrites.pause() - time.Since(state.lastWrite.at); !isNews && pause > 0 {
		return pause, nil
	}
	if pause := state.lastWrite.pauseBefore(stored, next, faults); pause > 0 {
		return pause, nil
	}
	if err := t.api.ApplyStatus(ctx, v, cluster.Status{Conditions: conditions}, ""); err != nil {
		return 0, err
	}
	if !isNews {
		state.overwrites++
	}
	state.lastWrite = lastWrite{at: time.Now(), faults: faults}
	state.written = conditions[0]
	state.writtenOver = v.ResourceVersion
	return 0, nil
}

// serverState starts afresh for a vMCP that has replaced another of its name.
func (t *term) serverState(it item, uid types.UID) *serverState {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.servers[it]
	if state != nil && state.uid == uid {
		return state
	}
	if state != nil {
		t.budget.release(state.tools.catalogs())
	}
	state = &serverState{uid: uid, findings: findingHistory{}}
	t.servers[it] = state
	return state
}

func (t *term) forgetServer(it item) {
	t.publish(it, nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.servers[it]; state != nil {
		t.budget.release(state.tools.catalogs())
		delete(t.servers, it)
	}
}
