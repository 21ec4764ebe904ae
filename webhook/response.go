package webhook

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// warningRunes is our share of the 4,096 past which the API server cuts every
	// warning short. The rest is left for its own and other webhooks'.
	warningRunes = 3600
	denialRunes  = 64 << 10
)

// escapeTriggerWords breaks up the words that GitOps tools act on, should a user's or a
// backend's text spell them: Flux in force mode deletes an object whose error
// speaks of an immutable field, and Argo CD cuts everything from "map[" on.
var escapeTriggerWords = strings.NewReplacer("is immutable", `is\x20immutable`, "immutable field", `immutable\x20field`, "map[", `map\x5b`)

// respond answers with findings, which are sorted.
func respond(subject toolhive.Ref, findings []policy.Weighed) *admissionv1.AdmissionResponse {
	denials, warnings := splitDenials(findings)
	response := &admissionv1.AdmissionResponse{Allowed: len(denials) == 0, Warnings: policy.Lines(warnings, subject, warningRunes)}
	if !response.Allowed {
		lines := policy.Lines(denials, subject, denialRunes)
		response.Result = forbidden(fmt.Sprintf("%s has %s:\n%s", subject, text.Count(len(denials), "problem"), strings.Join(lines, "\n")))
	}
	return response
}

// splitDenials parts sorted findings into those that deny and those that warn.
func splitDenials(findings []policy.Weighed) (denials, warnings []policy.Weighed) {
	count := slices.IndexFunc(findings, func(f policy.Weighed) bool { return f.Level != policy.Deny })
	if count < 0 {
		return findings, nil
	}
	return findings[:count], findings[count:]
}

// forbidden is a 403: on a 422 or a 409, "kubectl apply --force" would delete the live object.
func forbidden(message string) *metav1.Status {
	return &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: escapeTriggerWords.Replace(escapeTriggerWords.Replace(message)), // Twice, for "is immutable field".
	}
}

// badRequest answers a review that no API server would send.
func badRequest(code int32, err error) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Result: &metav1.Status{
		Status: metav1.StatusFailure, Code: code, Message: "vmcp-guard cannot read this review: " + err.Error(),
	}}
}
