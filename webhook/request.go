package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// MaxReviewBytes has room for the API server's largest object, twice.
	MaxReviewBytes = 7 << 20
	// headBytes is how much of a review is read before the gate. An API server
	// writes the namespace in the first few hundred bytes.
	headBytes = 2 << 10
)

var (
	errTooLarge = fmt.Errorf("it is over the limit of %d MiB", MaxReviewBytes>>20)
	errBrokeOff = errors.New("its body broke off")
)

// An unreadReview is one of which only the head has been read.
type unreadReview struct {
	// namespace is empty if the head does not hold it.
	namespace string
	// body is the whole review, and size is its length or -1.
	body io.Reader
	size int64
}

func readHead(w http.ResponseWriter, r *http.Request) (*unreadReview, error) {
	switch {
	case r.Method != http.MethodPost:
		return nil, errors.New("it must be sent by POST")
	case r.ContentLength > MaxReviewBytes:
		return nil, errTooLarge
	}
	body := http.MaxBytesReader(w, r.Body, MaxReviewBytes)
	head := bytes.NewBuffer(make([]byte, 0, headBytes+bytes.MinRead))
	if _, err := head.ReadFrom(io.LimitReader(body, headBytes)); err != nil {
		return nil, errBrokeOff
	}
	var review struct {
		Request struct {
			Namespace string `json:"namespace"`
		} `json:"request"`
	}
	// A head is seldom whole JSON. The decoder fills in the fields that come before its end.
	_ = json.Unmarshal(head.Bytes(), &review, jsonutil.Lenient)
	return &unreadReview{namespace: review.Request.Namespace, body: io.MultiReader(head, body), size: r.ContentLength}, nil
}

// read waits at the gate, once before it reads the body and once before it decodes it.
func (u *unreadReview) read(ctx context.Context, g *gate, held *reservation) (*admissionv1.AdmissionRequest, error) {
	size := u.size
	if size < 0 {
		size = MaxReviewBytes
	}
	if err := held.acquire(ctx, g.bytes, size); err != nil {
		return nil, err
	}
	body := bytes.NewBuffer(make([]byte, 0, max(u.size, 0)+bytes.MinRead))
	_, err := body.ReadFrom(u.body)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errTooLarge
	case err != nil:
		return nil, errBrokeOff
	}
	u.body = http.NoBody

	if err := held.acquire(ctx, g.values, reviewOverhead+int64(toolhive.CountValues(body.Bytes()))); err != nil {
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

// discard reads what is left of the review, since a caller that is still sending
// would see a broken connection and not our answer.
func (u *unreadReview) discard() { _, _ = io.Copy(io.Discard, u.body) }
