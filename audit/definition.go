package audit

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// The values of a definition's validationStatus. We never write invalid: the operator
// would fail every vMCP that uses the definition, and apply no further edit to it.
const (
	valid   = "Valid"
	invalid = "Invalid"
	unknown = "Unknown"
)

// A definitionState is what the audit remembers of one definition.
type definitionState struct {
	stored    cluster.StoredStatus
	lastWrite lastWrite
}

// auditDefinition writes what the audits of a definition's vMCPs have found.
func (t *term) auditDefinition(ctx context.Context, it item) error {
	ns := t.store.Namespace(it.namespace)
	d, exists := ns.Get(it.ref).(*toolhive.VirtualMCPCompositeToolDefinition)
	if !exists {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.definitions, it)
		return nil
	}
	users := ns.Users(it.ref)
	found, complete := t.findingsOf(ctx, ns, d, users)
	if !complete {
		return nil // A vMCP has yet to be audited, and will then queue the definition again.
	}
	findings := found.findings
	condition := conditionFor(d, findings, t.Engine.Settings.RulesOff())
	if len(users) == 0 && condition.Status == metav1.ConditionTrue {
		condition = unusedCondition(condition, findings)
	}
	if found.starting && condition.Reason == reasonUnverified {
		condition.Reason = reasonStarting
	}
	condition.Message += caveats(ns.Account(d).NotChecked(), found.declared)

	state := t.definitionState(it)
	if state.stored.ResourceVersion != d.ResourceVersion {
		stored, err := t.api.ReadStatus(ctx, d)
		if err != nil {
			return err
		}
		state.stored = stored
	}
	stored := ourCondition(state.stored.Conditions)
	conditions, conditionChanged := withCondition(stored, condition)
	status := cluster.Status{Conditions: conditions}
	// If someone else has written these two fields, they are theirs, and we give up any share in them.
	validationChanged := state.stored.OurValidation
	if !state.stored.TheirValidation {
		status.ValidationStatus, status.ValidationErrors = validationOf(it.ref, findings, len(users) > 0)
		validationChanged = status.ValidationStatus != state.stored.ValidationStatus || !slices.Equal(status.ValidationErrors, state.stored.ValidationErrors)
	}
	if !conditionChanged && !validationChanged {
		return nil
	}
	faults := faultsOf(findings)
	if pause := state.lastWrite.pauseBefore(stored, condition, faults); conditionChanged && pause > 0 {
		t.loop.queue.AddAfter(it, pause)
		return nil
	}
	if err := t.api.ApplyStatus(ctx, d, status, state.stored.ResourceVersion); err != nil {
		return err
	}
	*state = definitionState{lastWrite: lastWrite{at: time.Now(), faults: faults}}
	return nil
}

// findingsOf gathers a definition's findings from all its vMCPs, or judges it alone if it has none.
func (t *term) findingsOf(ctx context.Context, ns *store.Namespace, d *toolhive.VirtualMCPCompositeToolDefinition,
	users []*toolhive.VirtualMCPServer,
) (found definitionResult, complete bool) {
	if len(users) == 0 {
		report := t.Engine.Check(ctx, resolve.Alone(ns, d))[0]
		return definitionResult{findings: involving(toolhive.RefTo(d), conditionFindings(report))}, true
	}
	for _, v := range users {
		r := t.published(itemOf(v))
		if r == nil || r.definitions[d.Name].spec != d.Manifest().SpecSum {
			return definitionResult{}, false
		}
		found.findings = append(found.findings, r.definitions[d.Name].findings...)
		found.declared = append(found.declared, r.definitions[d.Name].declared...)
		found.starting = found.starting || r.definitions[d.Name].starting
	}
	found.findings = policy.Merge(found.findings)
	return found, true
}

// unusedCondition takes back the True of a definition that was judged alone.
func unusedCondition(c metav1.Condition, findings []policy.Weighed) metav1.Condition {
	lines := []string{"No vMCP uses this definition, so its steps were not checked against any backend."}
	if len(findings) > 0 {
		lines = append(lines, c.Message)
	}
	c.Status = metav1.ConditionUnknown
	c.Reason = reasonUnverified
	c.Message = strings.Join(lines, "\n")
	return c
}

// validationOf returns valid or unknown, and the findings behind unknown. The operator goes on under both.
func validationOf(definition toolhive.Ref, findings []policy.Weighed, used bool) (status string, lines []string) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f policy.Weighed) bool {
		return f.Level != policy.Deny && !f.Softened && !f.Unverified()
	})
	if used && len(findings) == 0 {
		return valid, nil
	}
	return unknown, policy.Lines(findings, definition, messageRunes)
}

func (t *term) definitionState(it item) *definitionState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.definitions[it] == nil {
		t.definitions[it] = &definitionState{}
	}
	return t.definitions[it]
}
