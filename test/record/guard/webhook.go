package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// Admit asks the registered webhook about creating server, in a dry run.
func Admit(ctx context.Context, c *cluster.Cluster, server *unstructured.Unstructured) *Verdict {
	verdict := &Verdict{Source: SourceWebhook}
	warnings, err := c.DryRunCreate(ctx, server.DeepCopy())
	if _, denial, denied := strings.Cut(fmt.Sprint(err), " denied the request: "); denied {
		verdict.add("deny", denial)
	}
	for _, warning := range warnings {
		verdict.add("warn", warning)
	}
	return verdict
}

func (v *Verdict) add(level, message string) {
	for _, rule := range cluster.Rules(message) {
		unverified := slices.Contains([]string{"unverified", "annotation-unverifiable"}, rule)
		v.Findings = append(v.Findings, Finding{Rule: rule, Level: level, Message: message, Unverified: unverified})
	}
}

// ToolsVerified reads object again, and returns the audit's condition for its
// current generation. It fails if there is none yet.
func ToolsVerified(ctx context.Context, c *cluster.Cluster, object *unstructured.Unstructured) (*metav1.Condition, error) {
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return nil, err
	}
	conditions := recording.Field[[]metav1.Condition](object, "status", "conditions")
	condition := meta.FindStatusCondition(conditions, "ToolsVerified")
	if condition == nil || condition.ObservedGeneration != object.GetGeneration() {
		return nil, fmt.Errorf("%s has not been audited", object.GetName())
	}
	return condition, nil
}
