package audit

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// ConditionType is the condition that the audit writes on each vMCP and definition.
const ConditionType = "ToolsVerified"

const (
	reasonUnverified = "Unverified"
	// messageRunes bounds the findings in one status.
	messageRunes = 6000
	// rewritePause is the least time between two writes that tell of the same faults.
	// While backends turn ready one by one, the message would change with each.
	rewritePause = 20 * time.Second
)

func ourCondition(conditions []metav1.Condition) *metav1.Condition {
	return meta.FindStatusCondition(conditions, ConditionType)
}

// proven reports whether a finding holds whatever the backends that were not listed would list.
func proven(f policy.Weighed) bool { return f.Doubt == nil && !f.Unverified() }

// broken is false for a check that could not be finished, even if its rule is set to deny.
func broken(f policy.Weighed) bool { return f.Level == policy.Deny && proven(f) }

func unverified(f policy.Weighed) bool { return f.Unverified() }

// conditionFindings returns the reported findings, and the unfinished checks that
// are not reported because their rule is off. A condition claims only what was checked.
func conditionFindings(report engine.Report) []policy.Weighed {
	if len(report.RulesOff) == 0 {
		return report.Findings
	}
	reported := idsOf(report.Findings)
	findings := slices.Clone(report.Findings)
	for _, unchecked := range report.Unchecked {
		f := policy.Weighed{Found: unchecked, Level: policy.Warn}
		isOff := slices.Contains(report.RulesOff, f.Rule) || slices.Contains(report.RulesOff, policy.Unverified)
		if isOff && !reported[idOf(f)] && !reported[findingID{policy.Unverified, f.Key}] {
			f.Rule = policy.Unverified
			findings = append(findings, f)
		}
	}
	policy.Sort(findings)
	return findings
}

// conditionFor sums up findings, for a reader of obj.
func conditionFor(obj toolhive.Object, findings []policy.Weighed, rulesOff []policy.ID) metav1.Condition {
	c := metav1.Condition{
		Type:               ConditionType,
		ObservedGeneration: obj.GetGeneration(),
		Status:             metav1.ConditionTrue,
		Reason:             "Warnings",
		Message:            strings.Join(policy.Lines(findings, toolhive.RefTo(obj), messageRunes), "\n"),
	}
	switch {
	case len(findings) == 0 && len(rulesOff) == 0:
		c.Reason = "Verified"
		c.Message = "Every check passed."
	case len(findings) == 0:
		c.Reason = "Verified"
		c.Message = "The rules that are on found nothing."
	case slices.ContainsFunc(findings, broken):
		c.Status = metav1.ConditionFalse
		c.Reason = "Broken"
	case slices.ContainsFunc(findings, unverified):
		c.Status = metav1.ConditionUnknown
		c.Reason = reasonUnverified
	}
	if len(rulesOff) > 0 {
		names := make([]string, len(rulesOff))
		for i, rule := range rulesOff {
			names[i] = string(rule)
		}
		c.Message += "\nThese rules are off: " + strings.Join(names, ", ") + "."
	}
	return c
}

// withCondition returns the list of conditions to apply, and whether it differs from
// the stored one, which may be nil. It keeps lastTransitionTime while the status stays.
func withCondition(stored *metav1.Condition, next metav1.Condition) (conditions []metav1.Condition, changed bool) {
	if stored != nil {
		conditions = append(conditions, *stored)
	}
	changed = meta.SetStatusCondition(&conditions, next)
	return conditions, changed
}

// A fingerprint is a hash that is only compared with others of its kind.
type fingerprint [sha256.Size]byte

// faultsOf identifies the proven findings, whichever vMCPs they were found through.
func faultsOf(findings []policy.Weighed) fingerprint {
	faults := map[string]bool{}
	for _, f := range findings {
		if proven(f) {
			faults[fmt.Sprintf("%s %s %q\n", f.Rule, f.Level, f.Key)] = true
		}
	}
	return sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(faults)), "")))
}

// A lastWrite is the latest write of one object's condition. Each write makes the operator reconcile.
type lastWrite struct {
	at     time.Time
	faults fingerprint
}

// pauseBefore returns how long a write of next must still wait. Only one that
// changes nothing but the message, and no proven finding in it, has to.
func (w lastWrite) pauseBefore(stored *metav1.Condition, next metav1.Condition, faults fingerprint) time.Duration {
	if stored == nil || stored.ObservedGeneration != next.ObservedGeneration || stored.Reason != next.Reason || faults != w.faults {
		return 0
	}
	return max(0, rewritePause-time.Since(w.at))
}
