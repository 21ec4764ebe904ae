package main

import (
	"context"
	_ "embed" // for failures.yaml
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/lab"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

//go:embed failures.yaml
var failureManifests string

// failureEdits are made once the operator has had its say on the vMCP of that name.
var failureEdits = map[string]string{
	"misspelt-later":   `{"spec": {"podTemplateSpec": {"spec": {"containers": [{"name": "vmcp", "resources": {"limits": {"memroy": "1Gi"}}}]}}}}`,
	"provider-removed": `{"spec": {"incomingAuth": {"type": "anonymous", "oidcConfigRef": null}}}`,
}

// failureTime is longer than the audit gives ToolHive to deploy a spec.
const failureTime = 150 * time.Second

// runFailures has the operator fail vMCPs in several ways, and prints what the audit then says of each.
func runFailures(ctx context.Context, l *lab.Lab, o options) error {
	c, stop, err := installScenario(ctx, l, o, failureManifests)
	if err != nil {
		return err
	}
	defer stop()
	for name, edit := range failureEdits {
		server := c.Find(recording.VirtualMCPServer, name)
		if _, err := l.Settle(ctx, server, func() (bool, error) { return recording.Has(server, "status", "observedGeneration"), nil }); err != nil {
			return err
		}
		if err := l.Cluster.Client.Patch(ctx, server, client.RawPatch(types.MergePatchType, []byte(edit))); err != nil {
			return err
		}
	}
	if err := l.StartWebhook(ctx); err != nil {
		return err
	}
	select {
	case <-time.After(failureTime):
	case <-ctx.Done():
		return ctx.Err()
	}
	var disagreement error
	for _, object := range c.Objects {
		if object.GetKind() == recording.VirtualMCPServer && !conditionAgrees(ctx, l, object) {
			disagreement = errDisagrees
		}
	}
	return disagreement
}

// conditionAgrees prints a vMCP's condition, and reports whether it is the one that its annotation calls for.
func conditionAgrees(ctx context.Context, l *lab.Lab, server *unstructured.Unstructured) bool {
	fmt.Println(server.GetName())
	condition, err := guard.ToolsVerified(ctx, l.Cluster, server)
	if err != nil {
		printLine("error", err)
		return false
	}
	printLine("toolhive", "phase "+recording.Text(server, "status", "phase"))
	printLine("webhook", fmt.Sprintf("%s %s %q", condition.Status, condition.Reason, condition.Message))
	want := server.GetAnnotations()["record.vmcp-guard.dev/reason"]
	if condition.Reason == want || want == "sound" && condition.Status == metav1.ConditionTrue {
		return true
	}
	printLine("FAILED", "want "+want)
	return false
}
