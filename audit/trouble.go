// ToolHive is the judge of whether a vMCP deploys, so the condition is not True against its word.

package audit

import (
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// reasonPending is for trouble that may pass by itself, as when a Secret comes a moment after its vMCP.
	reasonPending = "ToolHivePending"
	reasonFailed  = "ToolHiveFailed"

	// deployTime is how long ToolHive may take to deploy a spec.
	deployTime = 2 * time.Minute
	// quotedRunes bounds ToolHive's message, which may hold a user's text.
	quotedRunes = 500
	// promptChanges is how often the trouble with one spec may change before it counts as flapping.
	promptChanges = 3
	// flapTime is how long flapping trouble must be gone to count as over. A pod reports every 30 seconds.
	flapTime = time.Minute
	// firstUnknownHash is the first release that may hash a pod template in another way than we do.
	firstUnknownHash = "v0.45"
)

// A trouble is why ToolHive does not run a vMCP's spec. The zero value is none.
type trouble struct{ reason, message string }

// onto puts the trouble at the head of a condition. A proven fault says more, and stays as it is.
func (t trouble) onto(c metav1.Condition) metav1.Condition {
	if t.reason == "" || c.Status == metav1.ConditionFalse {
		return c
	}
	if c.Reason == reasonVerified {
		c.Message = strings.Replace(c.Message, allPassed, "vmcp-guard's own checks found nothing.", 1)
	}
	c.Status = metav1.ConditionUnknown
	c.Reason = t.reason
	c.Message = t.message + "\n" + c.Message
	return c
}

// A sign is one sighting of trouble, before its age is taken into account.
type sign struct {
	message string
	// atOnce is its reason during deployTime, or "" if it does not count until then.
	atOnce string
	// lasting is its reason afterwards.
	lasting string
}

// signOf returns what shows that ToolHive does not run the spec, or the zero sign.
func signOf(config *resolve.Config) sign {
	v := config.VMCP
	refusal := v.Refusal()
	failed := v.Status.Phase == "Failed"
	if refusal == nil && !failed {
		return signOfDeployment(config)
	}
	s := sign{message: "ToolHive reports the phase Failed" + saying(v.Status.Message), atOnce: reasonPending, lasting: reasonFailed}
	if refusal != nil {
		s.message = "ToolHive reports " + text.Quote(refusal.Type) + " as False" + saying(refusal.Message)
	}
	switch {
	case !v.Seen():
		s.atOnce = "" // It may be about an earlier spec.
	case failed:
		s.atOnce = reasonFailed
	case strings.HasSuffix(refusal.Reason, "NotReady"):
		s.lasting = reasonPending // An embedding server may take long to load its model.
	}
	return s
}

// signOfDeployment finds the failures of which the operator leaves no word in the status.
func signOfDeployment(config *resolve.Config) sign {
	const whereToLook = " The vMCP's Events or the operator's log should say why."
	v := config.VMCP
	if !v.Seen() {
		return sign{}
	}
	switch deployment := config.Deployment(); {
	case deployment == nil:
		s := sign{message: "ToolHive has seen this spec, and made no Deployment" + saying(v.Status.Message) + whereToLook, lasting: reasonFailed}
		// The API server is the only judge of much of a pod template, and it has not accepted this one yet.
		if len(v.Spec.PodTemplateSpec.Raw) > 0 && !v.Serving() {
			s.atOnce = reasonPending
		}
		return s
	case config.Release.Before(firstUnknownHash) && !deployment.HasPodTemplateOf(v):
		return sign{"ToolHive has seen this spec, and its Deployment still has an earlier pod template." + whereToLook, reasonPending, reasonFailed}
	default:
		return sign{}
	}
}

// saying ends a sentence with ToolHive's message, if it has one.
func saying(message string) string {
	if message == "" {
		return "."
	}
	return ": " + strconv.Quote(text.Cut(message, quotedRunes)) + "."
}

// A troubleHistory gives the signs of one vMCP their age, and keeps a flapping one from causing a write each time.
type troubleHistory struct {
	// since is when the present run of signs began. It is zero while there is none.
	since time.Time
	// wasFine is set once ToolHive has been seen to run the vMCP.
	wasFine bool

	generation int64
	current    trouble
	// changes counts the values that current has had in this generation.
	changes int
	// goneSince is set while current is kept although its sign is gone.
	goneSince time.Time
}

// update returns the vMCP's trouble, and when that may change with no further event, if it may.
func (h *troubleHistory) update(config *resolve.Config, stored *metav1.Condition) (current trouble, recheck time.Duration) {
	next, recheck := h.age(config.VMCP, signOf(config), stored)
	if h.generation != config.VMCP.Generation {
		h.generation = config.VMCP.Generation
		h.changes = 0
	}
	if next != h.current && h.current.reason != "" && h.changes >= promptChanges {
		if h.goneSince.IsZero() {
			h.goneSince = time.Now()
		}
		if left := flapTime - time.Since(h.goneSince); left > 0 {
			return h.current, left
		}
	}
	if next != h.current {
		h.current = next
		h.changes++
	}
	h.goneSince = time.Time{}
	return next, recheck
}

// age returns the trouble that a sign amounts to by now, and when it will have lasted deployTime.
func (h *troubleHistory) age(v *toolhive.VirtualMCPServer, s sign, stored *metav1.Condition) (trouble, time.Duration) {
	if s.message == "" {
		h.since = time.Time{}
		h.wasFine = h.wasFine || v.Seen()
		return trouble{}, 0
	}
	if h.since.IsZero() {
		h.since = h.beginning(v, stored)
	}
	left := deployTime - time.Since(h.since)
	switch {
	case left <= 0:
		return trouble{s.lasting, s.message}, 0
	case s.atOnce == "":
		return trouble{}, left
	default:
		return trouble{s.atOnce, s.message}, left
	}
}

// beginning returns when a run of signs began. If we have never seen the vMCP fine, that may be before our time.
func (h *troubleHistory) beginning(v *toolhive.VirtualMCPServer, stored *metav1.Condition) time.Time {
	began := time.Now()
	switch {
	case h.wasFine:
	case stored != nil && stored.Reason == reasonFailed && stored.ObservedGeneration == v.Generation:
		began = began.Add(-deployTime)
	case v.Seen() && !v.Serving():
		for _, c := range v.Status.Conditions {
			if at := c.LastTransitionTime.Time; c.Type != ConditionType && !at.IsZero() && at.Before(began) {
				began = at
			}
		}
	}
	return began
}

// sameWord reports whether an update of a vMCP's status leaves what signOf reads of it as it was.
func sameWord(was, now *toolhive.VirtualMCPServer) bool {
	word := func(v *toolhive.VirtualMCPServer) string {
		if refusal := v.Refusal(); refusal != nil {
			return refusal.Type + refusal.Message
		}
		if v.Status.Phase == "Failed" {
			return v.Status.Message
		}
		return ""
	}
	return was.Seen() == now.Seen() && (was.Status.Phase == "Failed") == (now.Status.Phase == "Failed") && word(was) == word(now)
}
