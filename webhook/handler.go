// Package webhook answers admission reviews.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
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
	// Deadline is the longest that an answer takes.
	Deadline time.Duration
	// GitOpsManagers are the field managers whose dry runs try a whole commit.
	GitOpsManagers []string
	// OrderedManagers are those that write a commit in a fixed order, and stop at the first error.
	OrderedManagers []string
	Log             logr.Logger

	gates gates
}

// errBusy is answered as a fault of transport, so that failurePolicy decides.
var errBusy = errors.New("vmcp-guard is starting or overloaded; try again")

func (h *Handler) admit(ctx context.Context, req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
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
	select {
	case <-h.Synced:
	default:
		select {
		case <-h.Synced:
		case <-ctx.Done():
			return nil, errBusy
		}
	}

	subject := toolhive.RefTo(change.Subject())
	if change.Old == nil && subject.Kind.ShapesTools() {
		// A forced replace deletes the object first, so to deny its creation would be to lose it.
		change.Old = h.Store.Predecessor(req.Namespace, subject)
		change.Recreation = change.Old != nil
	}
	findings := h.Engine.Review(logr.NewContext(ctx, h.Log), h.Store.Namespace(req.Namespace), change)
	var denied []policy.ID
	for _, f := range findings {
		metrics.AdmissionFindings.WithLabelValues(string(f.Rule), string(f.Level)).Inc()
		if f.Level == policy.Deny && !slices.Contains(denied, f.Rule) {
			denied = append(denied, f.Rule)
		}
	}
	if len(denied) > 0 {
		h.Log.Info("Denied", "kind", subject.Kind, "namespace", text.Cut(req.Namespace, 63), "name", text.Cut(subject.Name, 253),
			"user", text.Cut(req.UserInfo.Username, 253), "dryRun", req.DryRun != nil && *req.DryRun, "rules", denied)
	}
	return respond(subject, findings), nil
}

func (h *Handler) readChange(req *admissionv1.AdmissionRequest) (change engine.Change, err error) {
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
		if change.New, err = read("object", req.Object.Raw); err != nil {
			return change, err
		}
	}
	if req.Operation != admissionv1.Create {
		if change.Old, err = read("oldObject", req.OldObject.Raw); err != nil {
			return change, err
		}
	}
	if change.New != nil && change.New.Manifest().Kind.ShapesTools() {
		// The annotation counts only when this request sets it: other edits leave it stale.
		if now, was := toolhive.ReadApplied(req.Object.Raw), toolhive.ReadApplied(req.OldObject.Raw); !bytes.Equal(now, was) {
			if change.New.Manifest().Applied = now; change.Old != nil {
				change.Old.Manifest().Applied = was
			}
		}
	}
	var options metav1.UpdateOptions
	if json.Unmarshal(req.Options.Raw, &options, jsonutil.Lenient) == nil {
		change.GitOpsDryRun = req.DryRun != nil && *req.DryRun && slices.Contains(h.GitOpsManagers, options.FieldManager)
		change.Ordered = slices.Contains(h.OrderedManagers, options.FieldManager)
	}
	return change, nil
}
