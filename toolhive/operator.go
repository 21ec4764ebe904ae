// What ToolHive says of a vMCP, in its status and through its Deployment.

package toolhive

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Seen reports whether ToolHive has read the vMCP's current spec.
func (v *VirtualMCPServer) Seen() bool {
	return v.Status.ObservedGeneration > 0 && v.Status.ObservedGeneration >= v.Generation
}

// Serving reports whether ToolHive says that some pod of the vMCP answers, on whichever spec.
func (v *VirtualMCPServer) Serving() bool {
	return v.Status.Phase == "Ready" || v.Status.Phase == "Degraded"
}

// Refusal returns the condition with which the operator refuses to deploy the spec, or nil.
// The phase does not show every refusal, and the pod of an earlier spec keeps overwriting it.
func (v *VirtualMCPServer) Refusal() *metav1.Condition {
	for i := range v.Status.Conditions {
		c := &v.Status.Conditions[i]
		// Up to v0.44 the operator's conditions name no generation.
		current := c.ObservedGeneration == 0 || c.ObservedGeneration >= v.Generation
		if c.Status == metav1.ConditionFalse && current && v.gates(c.Type) {
			return c
		}
	}
	return nil
}

// gates reports whether the operator deploys nothing while a condition is false.
// It leaves some conditions behind when the field that they are about is removed.
func (v *VirtualMCPServer) gates(conditionType string) bool {
	switch conditionType {
	case "PodTemplateSpecValid":
		return len(v.Spec.PodTemplateSpec.Raw) > 0
	case "OIDCConfigRefValidated":
		return v.Spec.IncomingAuth.OIDCConfigRef != nil
	case "EmbeddingServerReady":
		return v.Spec.EmbeddingServerRef != nil
	case "Valid", "AuthConfigured":
		return true
	default:
		return strings.HasSuffix(conditionType, "Validated")
	}
}

// HasPodTemplateOf reports whether a Deployment was built from the vMCP's current podTemplateSpec, going by
// the hash that the operator notes on it up to v0.44. It is true of one that does not say how it was built.
func (r *Rollout) HasPodTemplateOf(v *VirtualMCPServer) bool {
	var template any
	if r.spec.Template.Metadata.Annotations.ConfigChecksum == "" || json.Unmarshal(v.Spec.PodTemplateSpec.Raw, &template) != nil || template == nil {
		return true
	}
	// The operator hashes the JSON as encoding/json writes it.
	canonical, _ := json.Marshal(template) // It has just been decoded.
	sum := sha256.Sum256(canonical)
	return r.podTemplateHash == hex.EncodeToString(sum[:])
}
