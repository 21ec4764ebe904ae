package webhook

import (
	"bytes"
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
	// MaxReviewBytes has room for the API server's largest object, twice.
	MaxReviewBytes = 7 << 20
	// answerMargin is kept back from the deadline, to judge and write the answer.
	answerMargin = 100 * time.Millisecond
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB", MaxReviewBytes>>20)

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), h.budget(r))
	defer cancel()

	kind, verdict := "other", "error"
	defer func() {
		if fault := recover(); fault != nil {
			h.Log.Error(fmt.Errorf("%v", fault), "Panic in a review", "stack", string(debug.Stack()))
			http.Error(w, "vmcp-guard has an internal error", http.StatusInternalServerError)
		}
		metrics.Admissions.WithLabelValues(kind, verdict).Inc()
		metrics.AdmissionDuration.WithLabelValues(kind).Observe(time.Since(started).Seconds())
	}()

	var held passes
	defer held.release()
	var response *admissionv1.AdmissionResponse
	req, err := h.readRequest(ctx, w, r, &held)
	switch {
	case errors.Is(err, errBusy):
	case errors.Is(err, errTooLarge):
		response = badRequest(http.StatusRequestEntityTooLarge, err)
	case err != nil:
		response = badRequest(http.StatusBadRequest, err)
	default:
		if _, known := toolhive.ResourceOf(req.Kind.Group, toolhive.Kind(req.Kind.Kind)); known {
			kind = req.Kind.Kind
		}
		if response, err = h.admit(ctx, req); err == nil {
			response.UID, verdict = req.UID, verdictOf(response)
		}
	}
	if response == nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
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

func (h *Handler) readRequest(ctx context.Context, w http.ResponseWriter, r *http.Request, held *passes) (*admissionv1.AdmissionRequest, error) {
	size := r.ContentLength
	switch {
	case r.Method != http.MethodPost:
		return nil, errors.New("it must be sent by POST")
	case size > MaxReviewBytes:
		return nil, errTooLarge
	case size < 0:
		size = MaxReviewBytes
	}
	if err := held.take(ctx, h.gates.bytes(), size); err != nil {
		return nil, err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(h.Deadline + time.Second)) // a slow sender must not keep its pass
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, MaxReviewBytes)); errors.As(err, new(*http.MaxBytesError)) {
		return nil, errTooLarge
	} else if err != nil {
		return nil, errors.New("its body broke off")
	}
	if err := held.take(ctx, h.gates.values(), int64(toolhive.CountValues(body.Bytes()))); err != nil {
		return nil, err
	}
	var review admissionv1.AdmissionReview
	if json.Unmarshal(body.Bytes(), &review, jsonutil.Lenient) != nil {
		return nil, errors.New("it is not an AdmissionReview in JSON")
	}
	if review.Request == nil {
		return nil, errors.New("it has no request")
	}
	return review.Request, nil
}

func verdictOf(response *admissionv1.AdmissionResponse) string {
	switch {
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
