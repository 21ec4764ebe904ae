package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Registration says which requests a webhook gets.
type Registration struct {
	// Name is the configuration's: "vmcp-guard" unless set. Registering a name
	// again replaces its webhook.
	Name string
	// NamespaceLabels limits the webhook to namespaces that carry them all.
	NamespaceLabels map[string]string
	// Namespace, if set, was just given those labels. Register then waits until the API server acts on them too.
	Namespace string
	// TimeoutSeconds is the API server's default, 10, unless set.
	TimeoutSeconds int32
	// DryRunsOnly lets real writes pass unseen, so that what the webhook denies
	// can be stored all the same.
	DryRunsOnly bool
}

// Register sends w every create, update and delete of a ToolHive object, and
// returns once the API server does so. It fails closed, so that a broken
// webhook cannot pass for one that admits.
func (c *Cluster) Register(ctx context.Context, w *Webhook, r Registration) error {
	hook := admissionv1.ValidatingWebhook{
		Name:                    "validate.vmcp-guard.dev",
		ClientConfig:            admissionv1.WebhookClientConfig{URL: &w.URL, CABundle: w.CABundle},
		Rules:                   rules(Group, "v1beta1", "*"),
		NamespaceSelector:       &metav1.LabelSelector{MatchLabels: r.NamespaceLabels},
		FailurePolicy:           new(admissionv1.Fail),
		SideEffects:             new(admissionv1.SideEffectClassNone),
		TimeoutSeconds:          new(cmp.Or(r.TimeoutSeconds, 10)),
		AdmissionReviewVersions: []string{"v1"},
	}
	if r.DryRunsOnly {
		hook.MatchConditions = []admissionv1.MatchCondition{{Name: "dry-run", Expression: "request.dryRun"}}
	}

	// The API server loads a configuration some time after storing it, and
	// loads it whole. So a second hook, whose condition fails on one ConfigMap,
	// shows when the first is in force.
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: cmp.Or(r.Namespace, "default"), Name: "probe", Labels: map[string]string{"probe": rand.Text()},
	}}
	sentinel := hook
	sentinel.Name = "sentinel.vmcp-guard.dev"
	sentinel.Rules = rules("", "v1", "configmaps")
	if r.Namespace == "" {
		sentinel.NamespaceSelector = nil
	}
	sentinel.ObjectSelector = &metav1.LabelSelector{MatchLabels: probe.Labels}
	sentinel.MatchConditions = []admissionv1.MatchCondition{{Name: "fail", Expression: "object.sentinel == 1"}}

	config := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(r.Name, "vmcp-guard")}}
	if _, err := controllerutil.CreateOrUpdate(ctx, c.Client, config, func() error {
		config.Webhooks = []admissionv1.ValidatingWebhook{hook, sentinel}
		return nil
	}); err != nil {
		return err
	}
	return Eventually(ctx, func() error {
		answer := fmt.Sprint(c.Client.Create(ctx, probe.DeepCopy(), client.DryRunAll))
		if !strings.Contains(answer, "sentinel") {
			return fmt.Errorf("%s is not in force: the probe got %s", config.Name, answer)
		}
		return nil
	})
}

func rules(group, version, resource string) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{version}, Resources: []string{resource}},
	}}
}
