package audit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/metrics"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A result is what stands behind a vMCP's stored condition. The gauges and the
// status of definitions are made from it. It is never modified.
type result struct {
	status metav1.ConditionStatus
	counts map[ruleLevel]int
	// causes say why the status is not True, each once.
	causes []string
	// unenforced names the guardrails that cannot see its tools, each once.
	unenforced []string
	// definitions holds, by name, what was found of each that the vMCP uses.
	definitions map[string]definitionResult
}

type ruleLevel struct {
	rule  policy.ID
	level policy.Level
}

// A definitionResult is what one vMCP's audit found of one definition.
type definitionResult struct {
	spec     fingerprint
	findings []policy.Weighed
	// declared names the backends that its steps call, and whose tools are only declared.
	declared []string
	// starting is set if the vMCP's verdict waits for a backend to start.
	starting bool
}

func resultOf(report engine.Report, condition metav1.Condition) *result {
	r := &result{status: condition.Status, counts: map[ruleLevel]int{}, definitions: map[string]definitionResult{}}
	r.causes = causesOf(condition.Status, report.Findings)
	for _, f := range report.Findings {
		r.counts[ruleLevel{f.Rule, f.Level}]++
	}
	for _, f := range report.Unchecked {
		if f.Doubt != nil {
			r.unenforced = text.Distinct(slices.Concat(r.unenforced, f.Doubt.Unenforced))
		}
	}
	findings := conditionFindings(report)
	for _, obj := range report.Config.Objects {
		if ref := toolhive.RefTo(obj); ref.Kind == toolhive.KindDefinition {
			r.definitions[ref.Name] = definitionResult{
				spec: obj.Manifest().SpecSum, findings: involving(ref, findings), starting: condition.Reason == reasonStarting,
			}
		}
	}
	for _, composite := range report.Composites {
		if ref := composite.Place.Object; ref.Kind == toolhive.KindDefinition {
			definition := r.definitions[ref.Name]
			definition.declared = declaredTargets(composite)
			r.definitions[ref.Name] = definition
		}
	}
	return r
}

// The values of the label cause. Users' alerts select them.
const (
	causeFault      = "fault"
	causePin        = "pin"
	causeUnverified = "unverified"
)

func causesOf(status metav1.ConditionStatus, findings []policy.Weighed) []string {
	if status == metav1.ConditionUnknown {
		return []string{causeUnverified}
	}
	var causes []string
	for _, f := range findings {
		switch {
		case !broken(f):
		case f.Rule.Rule().AwaitsReview:
			causes = append(causes, causePin)
		default:
			causes = append(causes, causeFault)
		}
	}
	return text.Distinct(causes)
}

// nameInGauge gives a vMCP a series for each cause that it has, and deletes those of its former causes.
// A series that stays is never absent, even for a moment.
func nameInGauge(server item, former, next []string) {
	for _, cause := range next {
		metrics.AuditProblem.WithLabelValues(server.namespace, server.ref.Name, cause).Set(1)
	}
	for _, cause := range former {
		if !slices.Contains(next, cause) {
			metrics.AuditProblem.DeleteLabelValues(server.namespace, server.ref.Name, cause)
		}
	}
}

func declaredTargets(composite *surface.Composite) []string {
	var names []string
	for _, call := range composite.Calls {
		if call.Target != nil && call.Target.Backend.Catalog.Evidence == catalog.Declared {
			names = append(names, call.Target.Backend.Name)
		}
	}
	return names
}

func involving(ref toolhive.Ref, findings []policy.Weighed) []policy.Weighed {
	var involved []policy.Weighed
	for _, f := range findings {
		if f.Involves(ref) {
			involved = append(involved, f)
		}
	}
	return involved
}

// addToGauges adds the result once, or takes it out for a sign of -1.
func (r *result) addToGauges(sign float64) {
	metrics.AuditServers.WithLabelValues(string(r.status)).Add(sign)
	for _, name := range r.unenforced {
		metrics.AuditUnenforced.WithLabelValues(name).Add(sign)
	}
	for key, count := range r.counts {
		metrics.AuditFindings.WithLabelValues(string(key.rule), string(key.level)).Add(sign * float64(count))
	}
}

// publish replaces a vMCP's result, or removes it for nil, and queues the definitions that either involves.
func (t *term) publish(server item, next *result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var formerCauses, nextCauses []string
	if former := t.results[server]; former != nil {
		formerCauses = former.causes
		delete(t.results, server)
		former.addToGauges(-1)
		t.queueDefinitions(server.namespace, former)
	}
	if next != nil {
		t.results[server] = next
		next.addToGauges(+1)
		t.queueDefinitions(server.namespace, next)
		nextCauses = next.causes
	}
	nameInGauge(server, formerCauses, nextCauses)
}

func (t *term) queueDefinitions(namespace string, r *result) {
	for name := range r.definitions {
		t.loop.queue.Add(item{namespace, toolhive.Ref{Kind: toolhive.KindDefinition, Name: name}})
	}
}

// published returns nil for a vMCP that has no result yet.
func (t *term) published(server item) *result {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.results[server]
}
