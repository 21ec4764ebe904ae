package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/metrics"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ConditionType is the condition that the audit writes on each vMCP.
const ConditionType = "ToolsVerified"

// messageRunes bounds the findings in one status.
const messageRunes = 6000

// A result is what one audit of a vMCP found.
type result struct {
	uid       types.UID
	condition metav1.Condition
	findings  []noted
	tools     servedTools
	// definitions holds what was found of each that the vMCP uses.
	definitions map[string]definitionResult
}

// count adds the result to the gauges, or takes it out.
func (r *result) count(sign float64) {
	if r == nil {
		return
	}
	metrics.AuditServers.WithLabelValues(string(r.condition.Status)).Add(sign)
	for _, f := range r.findings {
		metrics.AuditFindings.WithLabelValues(string(f.rule), string(f.level)).Add(sign)
	}
}

func (r *run) auditServer(ctx context.Context, it item) (retry bool, err error) {
	ns := r.Watcher.Store.Namespace(it.namespace)
	v, exists := ns.Get(it.ref).(*toolhive.VirtualMCPServer)
	if !exists {
		r.queueDefinitions(it, r.remember(it, nil))
		return false, nil
	}
	defer r.later(it)
	report := r.check(ctx, resolve.VMCP(ns, v))
	if ctx.Err() != nil {
		return false, nil
	}

	former := r.recall(it)
	if former != nil && former.uid != v.UID {
		former = nil
	}
	next := &result{uid: v.UID, condition: conditionFor(v, report.Findings), findings: note(report), definitions: definitionResults(report)}
	next.tools = toolsOf(report, former)
	written, err := r.writeCondition(ctx, v, next.condition)
	if err != nil {
		return false, err
	}
	r.queueDefinitions(it, r.remember(it, next))
	r.queueDefinitions(it, next)
	if former != nil || written { // otherwise an earlier leader has told of all this
		for _, e := range eventsBetween(former, next) {
			err = errors.Join(err, r.Watcher.Emit(ctx, v, e.eventType, e.reason, e.note))
		}
	}
	return slices.ContainsFunc(report.Backends, failing), err
}

// check lets vMCPs share listings for a fifth of the interval, but calls none
// broken on a list that admission would not count as live.
func (r *run) check(ctx context.Context, config *resolve.Config) engine.Report {
	relaxed := r.Engine
	relaxed.MaxAge = r.Interval / 5
	report := relaxed.Check(ctx, config)[0]
	if relaxed.MaxAge > r.Engine.MaxAge && slices.ContainsFunc(report.Findings, denies) {
		report = r.Engine.Check(ctx, config)[0]
	}
	return report
}

func denies(f policy.Finding) bool     { return f.Level == policy.Deny }
func unverified(f policy.Finding) bool { return f.Unverified() }

// failing reports whether a listing was tried and failed. No watch tells when that ends.
func failing(m *surface.Backend) bool { return m.Waiting == "" && m.Catalog.Evidence != catalog.Live }

func conditionOf(v *toolhive.VirtualMCPServer) *metav1.Condition {
	return meta.FindStatusCondition(v.Status.Conditions, ConditionType)
}

func conditionFor(v *toolhive.VirtualMCPServer, findings []policy.Finding) metav1.Condition {
	c := metav1.Condition{
		Type: ConditionType, ObservedGeneration: v.Generation, Status: metav1.ConditionTrue, Reason: "Warnings",
		Message: strings.Join(policy.Lines(findings, toolhive.RefTo(v), messageRunes), "\n"),
	}
	switch {
	case len(findings) == 0:
		c.Reason, c.Message = "Verified", "Every check passed."
	case slices.ContainsFunc(findings, denies):
		c.Status, c.Reason = metav1.ConditionFalse, "Broken"
	case slices.ContainsFunc(findings, unverified):
		c.Status, c.Reason = metav1.ConditionUnknown, "Unverified"
	}
	return c
}

// writeCondition writes only on change: each write makes the operator reconcile.
func (r *run) writeCondition(ctx context.Context, v *toolhive.VirtualMCPServer, c metav1.Condition) (written bool, err error) {
	var status toolhive.VMCPStatus
	if stored := conditionOf(v); stored != nil {
		status.Conditions = append(status.Conditions, *stored)
	}
	if !meta.SetStatusCondition(&status.Conditions, c) {
		return false, nil
	}
	return true, cluster.ApplyStatus(ctx, r.Watcher, v, status)
}
