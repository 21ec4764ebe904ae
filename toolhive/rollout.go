package toolhive

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// A Rollout is a Deployment or StatefulSet, cut down to its progress.
type Rollout struct {
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	spec struct {
		Replicas *int32    `json:"replicas"`
		Template podImages `json:"template"`
	}
	status struct {
		ObservedGeneration int64  `json:"observedGeneration"`
		Replicas           int32  `json:"replicas"`
		UpdatedReplicas    int32  `json:"updatedReplicas"`
		ReadyReplicas      int32  `json:"readyReplicas"`
		CurrentRevision    string `json:"currentRevision"`
		UpdateRevision     string `json:"updateRevision"`
	}
}

func (r *Rollout) parts() (spec, status any) { return &r.spec, &r.status }

// Settled reports whether pods of the current template, and no others, are
// answering. One failing pod among several leaves a workload settled.
func (r *Rollout) Settled() bool {
	s, wanted := r.status, int32(1)
	if r.spec.Replicas != nil {
		wanted = *r.spec.Replicas
	}
	return s.ObservedGeneration >= r.Generation && s.UpdatedReplicas >= max(s.Replicas, wanted) &&
		s.ReadyReplicas >= min(wanted, 1) && s.CurrentRevision == s.UpdateRevision
}
