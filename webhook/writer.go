package webhook

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// argoCD is the field manager that Argo CD names when it applies an object.
const argoCD = "argocd-controller"

// noteWriter tells a change which tool has sent it. That is the request's own claim, which anyone can make.
func (h *Handler) noteWriter(req *admissionv1.AdmissionRequest, change *review.Change) {
	var options metav1.UpdateOptions
	if json.Unmarshal(req.Options.Raw, &options, jsonutil.Lenient) != nil {
		return
	}
	manager := options.FieldManager
	// When Argo CD replaces an object, it names no manager. The API server then takes the name of its program.
	if manager == "" && strings.HasPrefix(latestManager(req.Object.Raw), "argocd") {
		manager = argoCD
	}
	isGitOps := slices.Contains(h.GitOpsManagers, manager)
	change.GitOpsDryRun = isGitOps && req.DryRun != nil && *req.DryRun
	change.ByArgoCD = isGitOps && manager == argoCD
	change.Ordered = slices.Contains(h.OrderedManagers, manager)
}

// latestManager returns who last changed an object. The API server has recorded the write under review already.
func latestManager(object []byte) string {
	type entry struct {
		Manager string `json:"manager"`
		// Time is in UTC and in one format, so it compares as text.
		Time string `json:"time"`
	}
	var outer struct {
		Metadata struct {
			ManagedFields []entry `json:"managedFields"`
		} `json:"metadata"`
	}
	if json.Unmarshal(object, &outer, jsonutil.Lenient) != nil || len(outer.Metadata.ManagedFields) == 0 {
		return ""
	}
	return slices.MaxFunc(outer.Metadata.ManagedFields, func(a, b entry) int { return strings.Compare(a.Time, b.Time) }).Manager
}
