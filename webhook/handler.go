// Package webhook answers admission reviews.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	admissionv1 "k8s.io/api/admission/v1"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/metrics"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A Handler judges every kind at one path.
type Handler struct {
	Engine *engine.Engine
	Store  *store.Store
	// Synced is closed once Store can be relied on.
	Synced <-chan struct{}
	// Confirm returns a namespace of Store as the API server has it, should the
	// watches be behind, or else an error. It may be nil.
	Confirm func(context.Context, *store.Namespace) (*store.Namespace, error)
	// Identify tells whether a caller may be a tenant's pod, which gets a verdict
	// without its details. If it is nil, every caller is trusted.
	Identify func(context.Context, netip.Addr) cluster.Caller
	// Deadline is the longest that an answer takes.
	Deadline time.Duration
	// GitOpsManagers are the field managers whose dry runs try a whole commit.
	GitOpsManagers []string
	// OrderedManagers are those that write a commit in a fixed order, and stop at the first error.
	OrderedManagers []string
	Log             logr.Logger

	setUpOnce sync.Once
	gate      *gate
	callerLog rate.Sometimes
}

// errBusy is answered as a fault of transport, so that failurePolicy decides.
var errBusy = errors.New("vmcp-guard is starting or overloaded; try again")

const staleWarning = "[unverified] vmcp-guard has lost touch with the API server, so it checked this request against objects that may be out of date."

// admit waits for backends until ctx ends, and gives up once the caller has gone.
func (h *Handler) admit(ctx context.Context, req *admissionv1.AdmissionRequest, from caller) (*admissionv1.AdmissionResponse, error) {
	if _, known := toolhive.ResourceOf(req.Kind.Group, toolhive.Kind(req.Kind.Kind)); !known || req.Kind.Group != toolhive.Group {
		warning := fmt.Sprintf("vmcp-guard does not judge %s in group %s; check the rules of its ValidatingWebhookConfiguration",
			text.Quote(req.Kind.Kind), text.Quote(req.Kind.Group))
		return &admissionv1.AdmissionResponse{Allowed: true, Warnings: []string{warning}}, nil
	}
	if req.SubResource != "" || req.Operation == admissionv1.Connect {
		return &admissionv1.AdmissionResponse{Allowed: true}, nil
	}
	change, err := h.readChange(req)
	if err != nil {
		return badRequest(http.StatusBadRequest, err), nil
	}
	if !h.awaitSync(ctx) {
		return nil, errBusy
	}
	ctx = logr.NewContext(ctx, h.Log)
	ns, isCurrent := h.namespace(ctx, req.Namespace)

	subject := toolhive.RefTo(change.Subject())
	if change.Old == nil && subject.Kind.ShapesTools() {
		// A forced replace deletes the object first, so to deny its creation would be to lose it.
		change.Old = h.Store.Predecessor(req.Namespace, subject)
		change.Recreation = change.Old != nil
	}
	change.CallerGone = from.gone
	if deadline, ok := ctx.Deadline(); ok {
		change.AnswerBy = deadline.Add(answerMargin)
	}
	findings, err := review.Review(ctx, h.Engine, ns, change)
	if err != nil {
		h.logOf(req, subject).Info("Gave up a review, as its caller has gone or its deadline has passed")
		return nil, errBusy
	}
	var denied []policy.ID
	for _, f := range findings {
		metrics.AdmissionFindings.WithLabelValues(string(f.Rule), string(f.Level)).Inc()
		if f.Level == policy.Deny && !slices.Contains(denied, f.Rule) {
			denied = append(denied, f.Rule)
		}
	}
	if len(denied) > 0 {
		h.logOf(req, subject).Info("Denied", "rules", denied)
	}
	var response *admissionv1.AdmissionResponse
	if from.trusted {
		response = respond(subject, findings)
	} else {
		response = respondReduced(subject, req.Object.Raw, findings)
	}
	if !isCurrent {
		response.Warnings = slices.Insert(response.Warnings, 0, staleWarning)
	}
	return response, nil
}

// logOf returns a log that says whose request it is.
func (h *Handler) logOf(req *admissionv1.AdmissionRequest, subject toolhive.Ref) logr.Logger {
	return h.Log.WithValues("kind", subject.Kind, "namespace", text.Cut(req.Namespace, 63), "name", text.Cut(subject.Name, 253),
		"user", text.Cut(req.UserInfo.Username, 253), "dryRun", req.DryRun != nil && *req.DryRun)
}

// awaitSync returns false if ctx ends before Store can be relied on.
func (h *Handler) awaitSync(ctx context.Context) bool {
	select {
	case <-h.Synced:
	case <-ctx.Done():
	}
	select {
	case <-h.Synced:
		return true
	default:
		return false
	}
}

// namespace returns the objects to judge a request against, and whether they are up to date.
func (h *Handler) namespace(ctx context.Context, name string) (ns *store.Namespace, isCurrent bool) {
	ns = h.Store.Namespace(name)
	if h.Confirm == nil {
		return ns, true
	}
	confirmed, err := h.Confirm(ctx, ns)
	if err != nil {
		h.Log.Info("Judging a request on watches that are behind", "namespace", text.Cut(name, 63), "reason", err.Error())
		return ns, false
	}
	return confirmed, true
}

func (h *Handler) readChange(req *admissionv1.AdmissionRequest) (change review.Change, err error) {
	read := func(field string, data []byte) (toolhive.Object, error) {
		obj, err := toolhive.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("request.%s: %w", field, err)
		}
		if string(obj.Manifest().Kind) != req.Kind.Kind {
			return nil, fmt.Errorf("request.%s is not of request.kind", field)
		}
		obj.SetNamespace(req.Namespace)
		return obj, nil
	}
	if req.Operation != admissionv1.Delete {
		change.New, err = read("object", req.Object.Raw)
		if err != nil {
			return change, err
		}
	}
	if req.Operation != admissionv1.Create {
		change.Old, err = read("oldObject", req.OldObject.Raw)
		if err != nil {
			return change, err
		}
	}
	if change.New != nil && change.New.Manifest().Kind.ShapesTools() {
		// The annotation counts only when this request sets it: other edits leave it stale.
		now := toolhive.ReadApplied(req.Object.Raw)
		was := toolhive.ReadApplied(req.OldObject.Raw)
		if !bytes.Equal(now, was) {
			change.New.Manifest().Applied = now
			if change.Old != nil {
				change.Old.Manifest().Applied = was
			}
		}
	}
	h.noteWriter(req, &change)
	return change, nil
}
