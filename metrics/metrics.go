// Package metrics holds the Prometheus metrics. Every label takes its values from a fixed list
// or from the administrator's guardrails. Only AuditProblem has names that tenants choose.
package metrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

var (
	registerer = prometheus.WrapRegistererWithPrefix("vmcp_guard_", ctrlmetrics.Registry)
	factory    = promauto.With(registerer)
	seconds    = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2, 3, 5, 10, 30}

	// Admissions counts reviews.
	Admissions = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "admissions_total", Help: "Admission reviews, by kind and verdict (allowed, warned, denied or error).",
	}, []string{"kind", "verdict"})
	// AdmissionFindings counts what reviews were answered with.
	AdmissionFindings = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "admission_findings_total", Help: "Findings in answers to admission reviews, by rule and level.",
	}, []string{"rule", "level"})
	// AdmissionDuration times reviews.
	AdmissionDuration = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "admission_duration_seconds", Help: "Time to answer an admission review, by kind.", Buckets: seconds,
	}, []string{"kind"})
	// PodReviews counts the reviews from an address that a pod outside the control plane reports.
	PodReviews = factory.NewCounter(prometheus.CounterOpts{
		Name: "pod_reviews_total", Help: "Admission reviews that came from a pod outside the control plane, and were answered without details.",
	})
	// AuditFindings is what the audit finds now.
	AuditFindings = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "audit_findings", Help: "Current findings of the audit, by rule and level. Only the leader has them.",
	}, []string{"rule", "level"})
	// AuditServers counts vMCPs by their condition.
	AuditServers = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "audit_servers", Help: "VirtualMCPServers, by the status of their ToolsVerified condition. Only the leader has them.",
	}, []string{"status"})
	// AuditProblem names the vMCPs that need attention. Each has at most two series, and a sound one has none.
	// The label is not "namespace", since Prometheus gives that name to the namespace of our own pod.
	AuditProblem = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "audit_server_problem",
		Help: "1 for each VirtualMCPServer whose ToolsVerified condition is not True, by cause (fault, pin or unverified). Only the leader has them.",
	}, []string{"vmcp_namespace", "vmcp", "cause"})
	// AuditUnenforced counts the vMCPs whose tools a guardrail cannot see, for a reason that lasts.
	AuditUnenforced = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "audit_unenforced_guardrails", Help: "VirtualMCPServers on which a guardrail cannot be enforced, by guardrail. Only the leader has them.",
	}, []string{"guardrail"})

	listingDuration = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "listing_duration_seconds", Help: "Time to list one backend's tools, by result (ok or error).", Buckets: seconds,
	}, []string{"result"})
	catalogs = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "catalogs_total", Help: "Backends' tool lists that checks have rested on, by evidence.",
	}, []string{"evidence"})
)

// RegisterProcess adds the usual metrics of a Go process.
func RegisterProcess() error {
	return errors.Join(
		ctrlmetrics.Registry.Register(collectors.NewGoCollector()),
		ctrlmetrics.Registry.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})))
}

// Listed is a discovery.Options.Listed.
func Listed(_ *resolve.Backend, took time.Duration, failure *discovery.Failure) {
	result := "ok"
	if failure != nil {
		result = "error"
	}
	listingDuration.WithLabelValues(result).Observe(took.Seconds())
}

// Evidence is an engine.Engine.Observe.
func Evidence(used []catalog.Catalog) {
	counts := map[catalog.Evidence]float64{}
	for i := range used {
		counts[used[i].Evidence]++
	}
	for evidence, count := range counts {
		catalogs.WithLabelValues(string(evidence)).Add(count)
	}
}
