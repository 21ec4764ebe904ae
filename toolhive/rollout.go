package toolhive

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Rollout is a Deployment or StatefulSet, cut down to its progress.
type Rollout struct {
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	labels rolloutLabels
	// podTemplateHash is the operator's hash of the podTemplateSpec that it built this from, or "".
	podTemplateHash string

	spec struct {
		Replicas *int32 `json:"replicas"`
		Paused   bool   `json:"paused"`
		Template struct {
			Images   podImages `json:",inline"`
			Metadata struct {
				Annotations struct {
					ConfigChecksum string `json:"toolhive.stacklok.dev/runconfig-checksum"`
				} `json:"annotations"`
			} `json:"metadata"`
		} `json:"template"`
	}
	status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Replicas           int32              `json:"replicas"`
		UpdatedReplicas    int32              `json:"updatedReplicas"`
		ReadyReplicas      int32              `json:"readyReplicas"`
		CurrentRevision    string             `json:"currentRevision"`
		UpdateRevision     string             `json:"updateRevision"`
		Conditions         []rolloutCondition `json:"conditions"`
	}
}

// rolloutLabels are the labels by which ToolHive marks what it runs.
type rolloutLabels struct {
	ToolHive string `json:"toolhive"`
	// App is the owner's kind in lower case, on a Deployment.
	App string `json:"app"`
}

type rolloutCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

func (r *Rollout) parts() (spec, status any) { return &r.spec, &r.status }

// Runs reports whether the rollout holds the pods of the ToolHive object that has its name and that kind.
func (r *Rollout) Runs(kind Kind) bool {
	if r.labels.ToolHive != "true" {
		return false
	}
	if r.manifest.Kind == KindStatefulSet {
		return kind == KindMCPServer
	}
	for _, owner := range []Kind{KindMCPServer, KindRemoteProxy, KindVMCP} {
		if strings.EqualFold(r.labels.App, string(owner)) {
			return kind == owner
		}
	}
	return true
}

// Progress is how far a rollout has come.
type Progress int

// The stages of a rollout.
const (
	// Settled means that only pods of the current template answer. Scaling leaves
	// a rollout settled, and so does one failing pod among several.
	Settled Progress = iota
	// Replacing means that pods of an older template may still answer.
	Replacing
	// Stalled is Replacing that will not end by itself: it is paused, or past its deadline.
	Stalled
	// NoPodReady means that no old pod is left, and no new one is ready.
	NoPodReady
)

// Progress returns the stage that the rollout is in.
func (r *Rollout) Progress() Progress {
	wanted := int32(1)
	if r.spec.Replicas != nil {
		wanted = *r.spec.Replicas
	}
	status := &r.status
	// A StatefulSet adopts its new revision only once every pod is ready, which may be never.
	awaitsRevision := status.CurrentRevision != status.UpdateRevision && status.ReadyReplicas >= wanted
	hasOldPods := status.UpdatedReplicas < status.Replicas
	overdue := slices.Contains(status.Conditions, rolloutCondition{"Progressing", "False"})
	switch {
	case status.ObservedGeneration < r.Generation:
		return Replacing
	case hasOldPods && (overdue || r.spec.Paused):
		return Stalled
	case hasOldPods || awaitsRevision:
		return Replacing
	case wanted > 0 && status.ReadyReplicas == 0:
		return NoPodReady
	default:
		return Settled
	}
}
