package toolhive

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// PodTemplatePath leads to a vMCP's patch of its pod.
var PodTemplatePath = SpecPath.Child("podTemplateSpec")

// MaxPodTemplateValues bounds the pod templates that are read, since a merge takes quadratic time.
const MaxPodTemplateValues = 5000

// operatorsPod has those parts of the operator's pod that a patch can conflict with.
const operatorsPod = `{"spec": {
	"volumes": [{"name": "vmcp-config", "configMap": {"name": "config"}}],
	"containers": [{
		"name": "vmcp", "image": "vmcp",
		"ports": [{"name": "http", "containerPort": 4483}],
		"livenessProbe": {"httpGet": {"path": "/health", "port": "http"}},
		"readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}},
		"resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "500m", "memory": "512Mi"}}
	}]
}}`

// hugeExponent matches the quantities that would take minutes to parse or compare.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}|\d{40}`)

// podOptions decode as the operator does, but for errors that tell their place.
var podOptions = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, q *resource.Quantity) error {
		if hugeExponent.Match(data) {
			return resource.ErrNumeric
		}
		return q.UnmarshalJSON(data)
	})),
)

// A Pod is a vMCP's podTemplateSpec, and what the operator makes of it.
type Pod struct {
	// Patch is the template as it was written.
	Patch corev1.PodTemplateSpec
	// Merged is the operator's pod with the patch applied. It is nil if there is
	// no patch, or if one of the next three fields says why.
	Merged *corev1.PodTemplateSpec
	// Malformed is the first value of the wrong type.
	Malformed *Malformed
	// MergeError is why the patch cannot be applied.
	MergeError error
	// Oversize is set for a template past MaxPodTemplateValues.
	Oversize bool
	// UnknownKey leads to the first key that no pod has, or is nil.
	UnknownKey *Path
}

var unpatchedPod = &Pod{}

// Pod reads the vMCP's podTemplateSpec. The result must not be modified.
func (v *VirtualMCPServer) Pod() *Pod {
	patch := v.Spec.PodTemplateSpec.Raw
	if len(patch) == 0 {
		return unpatchedPod
	}
	pod := &Pod{Oversize: CountValues(patch) > MaxPodTemplateValues}
	if pod.Oversize {
		return pod
	}
	if err := json.Unmarshal(patch, &pod.Patch, podOptions); err != nil {
		pod.Malformed = malformed(PodTemplatePath, patch, err)
		return pod
	}
	err := json.Unmarshal(patch, &corev1.PodTemplateSpec{}, podOptions, json.RejectUnknownMembers(true))
	if unknown, ok := errors.AsType[*json.SemanticError](err); ok {
		pod.UnknownKey, _ = locate(PodTemplatePath, patch, unknown.JSONPointer)
	}
	pod.Merged, pod.MergeError = mergePod(patch)
	return pod
}

func mergePod(patch []byte) (merged *corev1.PodTemplateSpec, err error) {
	// The merge panics on some patches, such as a list with null in it.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	data, err := strategicpatch.StrategicMergePatch([]byte(operatorsPod), patch, corev1.PodTemplateSpec{})
	if err != nil {
		return nil, err
	}
	var template corev1.PodTemplateSpec
	if err := json.Unmarshal(data, &template, podOptions); err != nil {
		return nil, err
	}
	return &template, nil
}

// MaySet reports whether the patch may give the vmcp command an environment variable whose name has a prefix.
func (p *Pod) MaySet(prefix string) bool {
	for _, container := range p.Patch.Spec.Containers {
		if container.Name != VMCPContainer {
			continue
		}
		named := slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool { return strings.HasPrefix(env.Name, prefix) })
		if named || len(container.EnvFrom) > 0 {
			return true
		}
	}
	return p.Oversize
}
