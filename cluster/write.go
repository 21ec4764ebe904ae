package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// FieldManager owns the status fields that we write.
const FieldManager = "vmcp-guard"

// maxNoteBytes is the API server's limit on an Event's note.
const maxNoteBytes = 1024

// Status holds the status fields that we may write. Only a definition has the last two.
type Status struct {
	Conditions       []metav1.Condition `json:"conditions,omitempty"`
	ValidationStatus string             `json:"validationStatus,omitempty"`
	ValidationErrors []string           `json:"validationErrors,omitempty"`
}

// StoredStatus is an object's status as the API server has it, and who wrote it.
type StoredStatus struct {
	Status
	ResourceVersion string
	// OurValidation is set if we are a manager of validationStatus or validationErrors.
	OurValidation bool
	// TheirValidation is set if anyone else has written one of those two.
	TheirValidation bool
}

// ReadStatus asks the API server for an object's status. The Store cannot tell who wrote it.
func (w *Watcher) ReadStatus(ctx context.Context, obj toolhive.Object) (StoredStatus, error) {
	resource, err := w.resourceOf(obj)
	if err != nil {
		return StoredStatus{}, err
	}
	stored, err := w.dynamic.Resource(resource).Namespace(obj.GetNamespace()).Get(ctx, obj.GetName(), metav1.GetOptions{})
	if err != nil {
		return StoredStatus{}, fmt.Errorf("reading the status: %w", err)
	}
	return storedStatusOf(stored)
}

func storedStatusOf(obj *unstructured.Unstructured) (StoredStatus, error) {
	stored := StoredStatus{ResourceVersion: obj.GetResourceVersion()}
	status, _, _ := unstructured.NestedMap(obj.Object, "status")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(status, &stored.Status); err != nil {
		return StoredStatus{}, fmt.Errorf("decoding the status: %w", err)
	}
	ourStatus := false
	for _, entry := range obj.GetManagedFields() {
		var fields struct {
			Status struct {
				ValidationStatus *struct{} `json:"f:validationStatus"`
				ValidationErrors *struct{} `json:"f:validationErrors"`
			} `json:"f:status"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		switch {
		case fields.Status.ValidationStatus == nil && fields.Status.ValidationErrors == nil:
		case entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply:
			stored.OurValidation = true
			ourStatus = fields.Status.ValidationStatus != nil
		default:
			stored.TheirValidation = true
		}
	}
	if stored.ValidationStatus != "" && !ourStatus {
		stored.TheirValidation = true // Nobody is on record as its manager.
	}
	return stored, nil
}

// ApplyStatus makes status the whole of our part of an object's status. It uses
// server-side apply, which leaves the fields and conditions of other managers alone,
// and removes those of ours that status lacks.
// If ifVersion is set and the object has another, it fails with a conflict.
func (w *Watcher) ApplyStatus(ctx context.Context, obj toolhive.Object, status Status, ifVersion string) error {
	resource, err := w.resourceOf(obj)
	if err != nil {
		return err
	}
	type metadata struct {
		Name            string    `json:"name"`
		UID             types.UID `json:"uid"`
		ResourceVersion string    `json:"resourceVersion,omitempty"`
	}
	patch, err := json.Marshal(struct {
		APIVersion string        `json:"apiVersion"`
		Kind       toolhive.Kind `json:"kind"`
		Metadata   metadata      `json:"metadata"`
		Status     Status        `json:"status,omitzero"`
	}{resource.GroupVersion().String(), obj.Manifest().Kind, metadata{obj.GetName(), obj.GetUID(), ifVersion}, status})
	if err != nil {
		return err
	}
	// Asking for only the metadata back spares us decoding the whole object.
	_, err = w.metadata.Resource(resource).Namespace(obj.GetNamespace()).
		Patch(ctx, obj.GetName(), types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: FieldManager, Force: new(true)}, "status")
	if err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	return nil
}

// resourceOf gives a NotFound error if the object's kind is no longer installed.
func (w *Watcher) resourceOf(obj toolhive.Object) (schema.GroupVersionResource, error) {
	resource, served := w.Served(obj.Manifest().Kind)
	if !served {
		return resource, apierrors.NewNotFound(resource.GroupResource(), obj.GetName())
	}
	return resource, nil
}

// Terminating reports whether a namespace is being deleted. It is false if that cannot be read.
func (r *Reader) Terminating(ctx context.Context, namespace string) bool {
	stored, err := r.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, namespace, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && stored.DeletionTimestamp != nil
}

// Emit creates an Event about an object. It does not go through client-go's
// recorder, which folds Events of one reason together and keeps only the first note.
func (r *Reader) Emit(ctx context.Context, obj toolhive.Object, eventType, reason, note string) error {
	if len(note) > maxNoteBytes {
		note = strings.ToValidUTF8(note[:maxNoteBytes-len("…")], "") + "…"
	}
	instance, _ := os.Hostname()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&eventsv1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: eventsv1.SchemeGroupVersion.String(), Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{GenerateName: FieldManager + "-"},
		Regarding: corev1.ObjectReference{
			APIVersion: obj.Manifest().APIVersion, Kind: string(obj.Manifest().Kind),
			Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
		},
		EventTime: metav1.NowMicro(), Type: eventType, Reason: reason, Action: "Audit", Note: note,
		ReportingController: FieldManager, ReportingInstance: FieldManager + "-" + instance,
	})
	if err == nil {
		_, err = r.dynamic.Resource(eventsv1.SchemeGroupVersion.WithResource("events")).Namespace(obj.GetNamespace()).
			Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("creating an Event: %w", err)
	}
	return nil
}
