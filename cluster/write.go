package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// FieldManager owns the status fields that we write.
const FieldManager = "vmcp-guard"

// maxNoteBytes is the API server's limit on an Event's note.
const maxNoteBytes = 1024

// ApplyStatus sets our part of an object's status by server-side apply, which
// leaves the fields and conditions of other managers alone.
func ApplyStatus[Status any](ctx context.Context, w *Watcher, obj toolhive.Object, status Status) error {
	resource, served := w.Served(obj.Manifest().Kind)
	if !served {
		return nil
	}
	type metadata struct {
		Name string    `json:"name"`
		UID  types.UID `json:"uid"`
	}
	patch, err := json.Marshal(struct {
		APIVersion string        `json:"apiVersion"`
		Kind       toolhive.Kind `json:"kind"`
		Metadata   metadata      `json:"metadata"`
		Status     Status        `json:"status"`
	}{resource.GroupVersion().String(), obj.Manifest().Kind, metadata{obj.GetName(), obj.GetUID()}, status})
	if err != nil {
		return err
	}
	// Asking for only the metadata back spares us decoding the whole object.
	_, err = w.metadata.Resource(resource).Namespace(obj.GetNamespace()).
		Patch(ctx, obj.GetName(), types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: FieldManager, Force: new(true)}, "status")
	return err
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
