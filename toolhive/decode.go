package toolhive

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// ErrUnknownKind is Decode's error for an object that is none of Resources.
var ErrUnknownKind = errors.New("not a kind that vmcp-guard reads")

// envelope is what every kind shares.
type envelope struct {
	APIVersion string `json:"apiVersion"`
	Kind       Kind   `json:"kind"`
	Metadata   struct {
		Name              string         `json:"name"`
		Namespace         string         `json:"namespace"`
		UID               types.UID      `json:"uid"`
		ResourceVersion   string         `json:"resourceVersion"`
		Generation        int64          `json:"generation"`
		Labels            jsontext.Value `json:"labels"`
		DeletionTimestamp *metav1.Time   `json:"deletionTimestamp"`
		Annotations       struct {
			Pins            *string `json:"vmcp-guard.dev/pins"`
			Waive           *string `json:"vmcp-guard.dev/waive"`
			Declared        *string `json:"toolhive.stacklok.dev/tool-definitions"`
			PodTemplateHash string  `json:"toolhive.stacklok.io/podtemplatespec-hash"`
			// Wave is not a string in a file whose author left out the quotes.
			Wave jsontext.Value `json:"argocd.argoproj.io/sync-wave"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec   jsontext.Value `json:"spec"`
	Status jsontext.Value `json:"status"`
}

// Decode reads one object from JSON, whether that came from an admission review,
// a watch or a file. Of its metadata it keeps only what the checks need.
//
// A value of the wrong type inside the spec is no error, since the API server
// stores such values in free-form fields: see Manifest.Malformed.
func Decode(data []byte) (Object, error) {
	var e envelope
	if err := json.Unmarshal(data, &e, jsonutil.Lenient); err != nil {
		if bad := malformed(nil, data, err); bad.Path != nil {
			return nil, fmt.Errorf("%s %s", bad.Path, bad.Problem)
		}
		return nil, errors.New("not a JSON object")
	}
	group, _, _ := strings.Cut(e.APIVersion, "/")
	resource, ok := ResourceOf(group, e.Kind)
	if !ok {
		return nil, fmt.Errorf("%s in %s is %w", text.Quote(string(e.Kind)), text.Quote(e.APIVersion), ErrUnknownKind)
	}

	obj := resource.newObject()
	e.fillMetadata(obj)
	*obj.Manifest() = Manifest{Kind: resource.Kind, APIVersion: e.APIVersion, Wave: e.wave()}
	decodeSpec(obj, e.Spec)
	// A status that cannot be read is one that does not say "ready".
	_, status := obj.parts()
	_ = json.Unmarshal(e.Status, status, jsonutil.Lenient)
	return obj, nil
}

// wave is zero unless the annotation holds a number, as it is for Argo CD.
func (e *envelope) wave() int {
	wave, _ := strconv.Atoi(strings.Trim(string(e.Metadata.Annotations.Wave), `"`))
	return wave
}

// WithSpec returns an object with the identity and annotations of obj, another
// spec, and no status.
func WithSpec(obj Object, spec []byte) Object {
	was := obj.Manifest()
	resource, _ := ResourceOf(Group, was.Kind)
	edited := resource.newObject()
	edited.SetName(obj.GetName())
	edited.SetNamespace(obj.GetNamespace())
	edited.SetLabels(obj.GetLabels())
	edited.SetAnnotations(obj.GetAnnotations())
	*edited.Manifest() = Manifest{Kind: was.Kind, APIVersion: was.APIVersion, Applied: was.Applied, Unvalidated: was.Unvalidated}
	decodeSpec(edited, spec)
	return edited
}

func decodeSpec(obj Object, data []byte) {
	manifest := obj.Manifest()
	manifest.SpecSum = sha256.Sum256(data)
	if oversize(data) {
		manifest.Malformed = &Malformed{Path: SpecPath, Oversize: true, Problem: fmt.Sprintf("%d values or %d levels", MaxSpecValues, MaxSpecDepth)}
		return
	}
	if _, isRollout := obj.(*Rollout); !isRollout {
		manifest.SetSpec(data)
	}
	if len(data) == 0 {
		return
	}
	spec, _ := obj.parts()
	manifest.Malformed = DecodeAt(SpecPath, data, spec)
	if v, ok := obj.(*VirtualMCPServer); ok && len(v.Spec.Config.Backends) > MaxStaticBackends {
		v.Spec.Config.Backends = nil
		manifest.Malformed = &Malformed{Path: ConfigPath.Child("backends"), Oversize: true, Problem: fmt.Sprintf("%d static backends", MaxStaticBackends)}
	}
	for _, c := range compositesOf(obj) {
		c.fillOptions()
	}
}

func (e *envelope) fillMetadata(obj Object) {
	meta := e.Metadata
	obj.SetName(meta.Name)
	obj.SetNamespace(meta.Namespace)
	obj.SetUID(meta.UID)
	obj.SetResourceVersion(meta.ResourceVersion)
	obj.SetGeneration(meta.Generation)
	obj.SetDeletionTimestamp(meta.DeletionTimestamp)
	if rollout, ok := obj.(*Rollout); ok {
		_ = json.Unmarshal(meta.Labels, &rollout.labels, jsonutil.Lenient)
		rollout.podTemplateHash = meta.Annotations.PodTemplateHash
	}
	if e.Kind == KindVMCP {
		// Guardrails may read a vMCP's labels. A file may have ones that are not strings.
		var labels map[string]string
		_ = json.Unmarshal(meta.Labels, &labels, jsonutil.Lenient)
		obj.SetLabels(labels)
	}
	annotations := map[string]string{}
	keep := func(name string, value *string) {
		if value != nil {
			annotations[name] = *value
		}
	}
	workload, isWorkload := obj.(Workload)
	switch {
	case !isWorkload:
		keep(WaiveAnnotation, meta.Annotations.Waive)
		keep(PinsAnnotation, meta.Annotations.Pins)
	case meta.Annotations.Declared != nil:
		keep(DeclaredAnnotation, meta.Annotations.Declared)
		workload.Body().declare(*meta.Annotations.Declared)
	}
	obj.SetAnnotations(annotations)
}

// ReadApplied returns the spec inside the last-applied annotation of the object
// in data, or nil.
func ReadApplied(data []byte) []byte {
	var outer struct {
		Metadata struct {
			Annotations struct {
				Applied string `json:"kubectl.kubernetes.io/last-applied-configuration"`
			} `json:"annotations"`
		} `json:"metadata"`
	}
	var applied struct {
		Spec jsontext.Value `json:"spec"`
	}
	if !bytes.Contains(data, []byte(LastAppliedAnnotation)) || json.Unmarshal(data, &outer, jsonutil.Lenient) != nil ||
		json.Unmarshal([]byte(outer.Metadata.Annotations.Applied), &applied, jsonutil.Lenient) != nil ||
		oversize(applied.Spec) {
		return nil
	}
	return applied.Spec
}
