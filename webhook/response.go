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

// respond answers with findings, which are sorted. A denial is a 403: on a 422
// or a 409, "kubectl apply --force" would delete the live object.
func respond(subject toolhive.Ref, findings []policy.Weighed) *admissionv1.AdmissionResponse {
	denials := slices.IndexFunc(findings, func(f policy.Weighed) bool { return f.Level != policy.Deny })
	if denials < 0 {
		denials = len(findings)
	}
	response := &admissionv1.AdmissionResponse{Allowed: denials == 0, Warnings: policy.Lines(findings[denials:], subject, warningRunes)}
	if denials == 0 {
		return response
	}
	lines := policy.Lines(findings[:denials], subject, denialRunes)
	message := fmt.Sprintf("%s has %s:\n%s", subject, text.Count(denials, "problem"), strings.Join(lines, "\n"))
	response.Result = &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: escapeTriggerWords.Replace(escapeTriggerWords.Replace(message)), // Twice, for "is immutable field".
	}
	return response
}

// badRequest answers a review that no API server would send.
func badRequest(code int32, err error) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Result: &metav1.Status{
		Status: metav1.StatusFailure, Code: code, Message: "vmcp-guard cannot read this review: " + err.Error(),
	}}
}
