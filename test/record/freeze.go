package main

import (
	"context"
	_ "embed" // for freeze.yaml
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/lab"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

//go:embed freeze.yaml
var freezeManifests string

// A freeze is the scenario of two vMCPs that share a definition, which only one
// of them can serve. The audit must not let the operator freeze the other.
type freeze struct {
	lab                        *lab.Lab
	sound, drifted, definition *unstructured.Unstructured
}

// runFreeze prints each claim of the scenario as it is confirmed.
func runFreeze(ctx context.Context, l *lab.Lab, o options) error {
	c, stop, err := installScenario(ctx, l, o, freezeManifests)
	if err != nil {
		return err
	}
	defer stop()
	f := freeze{l, c.Find(recording.VirtualMCPServer, "sound"), c.Find(recording.VirtualMCPServer, "drifted"), c.Find(recording.Definition, "shared")}

	for _, step := range []struct {
		claim   string
		confirm func(context.Context) error
	}{
		{"With no vmcp-guard, an edit of the sound vMCP reaches its ConfigMap.", f.editArrives("first_")},
		{"With validationStatus: Invalid on the definition, the operator fails the sound vMCP.", f.invalidFailsTheSoundServer},
		{"An edit of the sound vMCP then does not reach its ConfigMap.", f.editIsHeld("second_")},
		{"The webhook starts, and its audit finds the drifted vMCP broken.", f.auditFindsDrift},
		{"The audit clears Invalid, and gives the definition a ToolsVerified condition.", f.auditClearsInvalid},
		{"The edit that was held reaches the ConfigMap.", f.reaches("second_")},
		{"So does a further edit, and the sound vMCP is not Failed.", f.editArrives("third_")},
	} {
		if err := step.confirm(ctx); err != nil {
			fmt.Printf("FAILED  %s\n        %v\n", step.claim, err)
			return errDisagrees
		}
		fmt.Println("ok     ", step.claim)
	}
	return nil
}

func (f freeze) client() client.Client { return f.lab.Cluster.Client }

// edit renames a tool of the sound vMCP that no step calls.
func (f freeze) edit(ctx context.Context, name string) error {
	patch := fmt.Sprintf(`{"spec":{"config":{"aggregation":{"tools":[{"workload":"files","overrides":{"write":{"name":%q}}}]}}}}`, name)
	return f.client().Patch(ctx, f.sound, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// configHolds waits for the operator, and reports whether the sound vMCP's
// configuration holds text.
func (f freeze) configHolds(ctx context.Context, text string) (bool, error) {
	return f.lab.Settle(ctx, f.sound, func() (bool, error) {
		var configMaps corev1.ConfigMapList
		err := f.client().List(ctx, &configMaps, client.InNamespace(f.sound.GetNamespace()))
		for _, configMap := range configMaps.Items {
			if metav1.IsControlledBy(&configMap, f.sound) && strings.Contains(configMap.Data["config.yaml"], text) {
				return true, err
			}
		}
		return false, err
	})
}

func (f freeze) soundHasFailed() bool { return recording.Text(f.sound, "status", "phase") == "Failed" }

func (f freeze) reaches(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		arrived, err := f.configHolds(ctx, name)
		if err != nil || !arrived {
			return errors.Join(errors.New("the ConfigMap lacks the edit"), err)
		}
		recovered, err := f.lab.Settle(ctx, f.sound, func() (bool, error) { return !f.soundHasFailed(), nil })
		if err != nil || !recovered {
			return errors.Join(errors.New("the sound vMCP is Failed"), err)
		}
		return nil
	}
}

func (f freeze) editArrives(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := f.edit(ctx, name); err != nil {
			return err
		}
		return f.reaches(name)(ctx)
	}
}

func (f freeze) editIsHeld(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := f.edit(ctx, name); err != nil {
			return err
		}
		arrived, err := f.configHolds(ctx, name)
		if arrived {
			return errors.New("the ConfigMap has the edit")
		}
		return err
	}
}

// invalidFailsTheSoundServer writes the status that the audit once did.
func (f freeze) invalidFailsTheSoundServer(ctx context.Context) error {
	status := cluster.Object(recording.Definition, f.definition.GetNamespace(), f.definition.GetName())
	status.Object["status"] = map[string]any{
		"validationStatus": "Invalid",
		"validationErrors": []any{`[step-unresolved] spec.steps[0].tool: step "read" calls "files_read", which "drifted" does not serve.`},
	}
	if err := f.client().Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(status), client.FieldOwner("vmcp-guard")); err != nil {
		return err
	}
	failed, err := f.lab.Settle(ctx, f.sound, func() (bool, error) { return f.soundHasFailed(), nil })
	if err != nil || !failed {
		return errors.Join(errors.New("its phase is not Failed"), err)
	}
	return nil
}

func (f freeze) auditFindsDrift(ctx context.Context) error {
	if err := f.lab.StartWebhook(ctx); err != nil {
		return err
	}
	return cluster.Eventually(ctx, func() error {
		condition, err := guard.ToolsVerified(ctx, f.lab.Cluster, f.drifted)
		if err == nil && condition.Status != metav1.ConditionFalse {
			return fmt.Errorf("ToolsVerified is %s", condition.Status)
		}
		return err
	})
}

func (f freeze) auditClearsInvalid(ctx context.Context) error {
	return cluster.Eventually(ctx, func() error {
		_, err := guard.ToolsVerified(ctx, f.lab.Cluster, f.definition)
		if recording.Text(f.definition, "status", "validationStatus") == "Invalid" {
			return errors.New("the definition is still Invalid")
		}
		return err
	})
}
