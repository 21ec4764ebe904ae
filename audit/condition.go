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

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// ConditionType is the condition that the audit writes on each vMCP and definition.
const ConditionType = "ToolsVerified"

const (
	reasonVerified   = "Verified"
	reasonUnverified = "Unverified"
	allPassed        = "Every check passed."
	// messageRunes bounds the findings in one status.
	messageRunes = 6000
	// rewritePause is the least time between two writes that tell of the same faults.
	// While backends turn ready one by one, the message would change with each.
	rewritePause = 20 * time.Second
	// longestRestorePause bounds the wait before a condition is restored that someone keeps removing.
	longestRestorePause = time.Hour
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
	return policy.WithSilenced(report.Findings, report.Unchecked, report.RulesOff)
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
		c.Reason = reasonVerified
		c.Message = allPassed
	case len(findings) == 0:
		c.Reason = reasonVerified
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

// caveats returns the lines that say what a condition does not cover, and what it takes on trust. Each starts with a line break.
func caveats(notChecked []*crd.Part, declared []string) string {
	var lines string
	if len(notChecked) > 0 {
		lines += "\nNot checked: " + crd.Names(notChecked) + "."
	}
	if len(declared) > 0 {
		lines += "\nThis rests on the declared tools of " + text.QuoteAll(text.Distinct(declared)) + ", and not on a live list."
	}
	return lines
}

// declaredBackends names the backends that matter to a vMCP, and whose tools are only declared.
func declaredBackends(report engine.Report) []string {
	var names []string
	for _, b := range report.Backends {
		if b.Catalog.Evidence == catalog.Declared && report.Matters(b) {
			names = append(names, b.Name)
		}
	}
	return names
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

// An overwrites counts how often in a row someone else has removed or changed the condition that we wrote.
// To restore it at once each time would be a loop, since each write makes the operator reconcile.
type overwrites int

// pause returns how long after our last write the condition may be restored. The first time, that is at once.
func (n overwrites) pause() time.Duration {
	if n == 0 {
		return 0
	}
	return min(rewritePause<<min(n-1, 10), longestRestorePause)
}
