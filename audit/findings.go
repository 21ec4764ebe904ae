package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
)

const (
	// maxFindingEvents bounds the Events of one reason from one audit.
	maxFindingEvents = 10
	// maxKeptLines bounds the findings of one vMCP whose text is kept. The rest are only counted.
	maxKeptLines = 100
	// unprovenDelay is how long a finding that is not proven must last to get an Event.
	// Most come from a backend that is starting, or has missed a listing.
	unprovenDelay = 90 * time.Second
)

// A findingHistory holds a vMCP's findings, and which of them have had an Event.
type findingHistory map[findingID]findingRecord

type findingID struct {
	rule policy.ID
	key  string
}

func idOf(f policy.Weighed) findingID { return findingID{f.Rule, f.Key} }

type findingRecord struct {
	since  time.Time
	level  policy.Level
	proven bool
	// told is set once it has had an Event. Line is what that said, or "" if it was not kept.
	told bool
	line string
}

func lineOf(f policy.Weighed) string { return f.Line(f.Root, 1000) }

// inherit notes the findings that an earlier leader has told of: those in the condition that it wrote.
func (h findingHistory) inherit(stored, next metav1.Condition, findings []policy.Weighed) {
	for i, f := range findings {
		if h[idOf(f)].told {
			continue
		}
		if stored.Message == next.Message || strings.Contains(stored.Message, strings.TrimSuffix(lineOf(f), "…")) {
			h.markTold(f, i)
		}
	}
}

// markTold notes an Event for the finding at a position of its report.
func (h findingHistory) markTold(f policy.Weighed, position int) {
	record := findingRecord{level: f.Level, proven: proven(f), told: true}
	if position < maxKeptLines {
		record.line = lineOf(f)
	}
	h[idOf(f)] = record
}

// lacks reports whether a finding is proven, and has had no Event as such at its level.
func (h findingHistory) lacks(f policy.Weighed) bool {
	record := h[idOf(f)]
	return proven(f) && (!record.proven || record.level != f.Level)
}

func (h findingHistory) lacksAny(findings []policy.Weighed) bool {
	return slices.ContainsFunc(findings, h.lacks)
}

// update records an audit and returns its Events, and when a further one will be due, if any will.
// asLastSeen judges the vMCP as if its unlisted backends were unchanged. A fault that
// is still there on that assumption has not cleared: it has only gone out of sight.
func (h findingHistory) update(report engine.Report, asLastSeen func() engine.Report) (events []event, recheck time.Duration) {
	var appeared []string
	current := map[findingID]bool{}
	for i, f := range report.Findings {
		if current[idOf(f)] {
			continue
		}
		current[idOf(f)] = true
		record, known := h[idOf(f)]
		if !known {
			record.since = time.Now()
			h[idOf(f)] = record
		}
		wait := unprovenDelay - time.Since(record.since)
		switch {
		case h.lacks(f), !record.told && wait <= 0:
			h.markTold(f, i)
			appeared = append(appeared, lineOf(f))
		case !record.told:
			recheck = min(cmp.Or(recheck, wait), wait)
		}
	}

	outOfSight := sync.OnceValue(func() map[findingID]bool { return idsOf(asLastSeen().Findings) })
	var cleared []string
	maps.DeleteFunc(h, func(id findingID, record findingRecord) bool {
		if current[id] || record.proven && outOfSight()[id] {
			return false
		}
		if record.told {
			cleared = append(cleared, record.line)
		}
		return true
	})
	slices.Sort(cleared)
	return slices.Concat(
		findingEvents(appeared, corev1.EventTypeWarning, "FindingAppeared", ""),
		findingEvents(cleared, corev1.EventTypeNormal, "FindingCleared", "No longer so: ")), recheck
}

func idsOf(findings []policy.Weighed) map[findingID]bool {
	ids := make(map[findingID]bool, len(findings))
	for _, f := range findings {
		ids[idOf(f)] = true
	}
	return ids
}

// findingEvents gives the first few lines an Event each, and counts the rest in one more.
func findingEvents(lines []string, eventType, reason, prefix string) []event {
	var events []event
	for _, line := range lines {
		if line != "" && len(events) < maxFindingEvents {
			events = append(events, event{eventType, reason, prefix + line})
		}
	}
	if rest := len(lines) - len(events); rest > 0 {
		events = append(events, event{eventType, reason, fmt.Sprintf("%sand %s.", prefix, text.Count(rest, "more finding"))})
	}
	return events
}
