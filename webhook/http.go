package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/metrics"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// Path is where the handler is served.
	Path = "/validate"
	// answerMargin is kept back from the deadline, to judge and write the answer.
	answerMargin = 100 * time.Millisecond
	// callerLogInterval is the least time between two log lines about untrusted callers.
	callerLogInterval = 10 * time.Second
	// otherKind labels the metrics of a review whose kind is unknown.
	otherKind = "other"
)

func (h *Handler) setUp() {
	h.gate = newGate()
	h.callerLog.Interval = callerLogInterval
}

// A reply is the answer to one review.
type reply struct {
	// response is nil if we are too busy to give one.
	response *admissionv1.AdmissionResponse
	kind     string
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.setUpOnce.Do(h.setUp)
	started := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), h.budget(r))
	defer cancel()
	// A slow sender must not keep its place at the gate.
	_ = http.NewResponseController(w).SetReadDeadline(started.Add(h.Deadline + time.Second))

	result := reply{kind: otherKind}
	defer func() {
		if fault := recover(); fault != nil {
			h.Log.Error(fmt.Errorf("%v", fault), "Panic in a review", "stack", string(debug.Stack()))
			http.Error(w, "vmcp-guard has an internal error", http.StatusInternalServerError)
		}
		metrics.Admissions.WithLabelValues(result.kind, verdictOf(result.response)).Inc()
		metrics.AdmissionDuration.WithLabelValues(result.kind).Observe(time.Since(started).Seconds())
	}()
	result = h.answer(ctx, w, r)
	h.write(w, result.response)
}

func (h *Handler) answer(ctx context.Context, w http.ResponseWriter, r *http.Request) reply {
	review, err := readHead(w, r)
	if err != nil {
		return reply{response: unreadable(err), kind: otherKind}
	}
	defer review.discard()

	from := h.callerOf(ctx, r)
	held := &reservation{namespace: review.namespace}
	if !from.trusted {
		held.namespace = untrustedShare
	}
	defer held.release()
	result := reply{kind: otherKind}
	req, err := review.read(ctx, h.gate, held)
	if errors.Is(err, errBusy) {
		return result
	}
	if err != nil {
		result.response = unreadable(err)
		return result
	}

	if _, known := toolhive.ResourceOf(req.Kind.Group, toolhive.Kind(req.Kind.Kind)); known {
		result.kind = req.Kind.Kind
	}
	if response, err := h.admit(ctx, req, from); err == nil {
		response.UID = req.UID
		result.response = response
	}
	return result
}

func unreadable(err error) *admissionv1.AdmissionResponse {
	if errors.Is(err, errTooLarge) {
		return badRequest(http.StatusRequestEntityTooLarge, err)
	}
	return badRequest(http.StatusBadRequest, err)
}

func (h *Handler) write(w http.ResponseWriter, response *admissionv1.AdmissionResponse) {
	if response == nil {
		http.Error(w, errBusy.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	answer := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}, Response: response,
	}
	if err := json.MarshalWrite(w, answer, jsonutil.Lenient, jsonv1.OmitEmptyWithLegacySemantics(true)); err != nil {
		h.Log.V(1).Info("The caller did not wait for the answer", "reason", err.Error())
	}
}

// budget is how long backends can be waited for. The API server rounds the time
// that it has left up to whole seconds, so we stay over a second inside it.
func (h *Handler) budget(r *http.Request) time.Duration {
	budget := h.Deadline
	if timeout, err := time.ParseDuration(r.URL.Query().Get("timeout")); err == nil {
		budget = min(budget, max(timeout-time.Second-answerMargin, 3*answerMargin))
	}
	return budget - min(answerMargin, budget/10)
}

func verdictOf(response *admissionv1.AdmissionResponse) string {
	switch {
	case response == nil:
		return "error"
	case response.Allowed && len(response.Warnings) > 0:
		return "warned"
	case response.Allowed:
		return "allowed"
	case response.Result.Code == http.StatusForbidden:
		return "denied"
	default:
		return "error"
	}
}
