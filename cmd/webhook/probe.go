package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"vmcp-guard.dev/vmcp-guard/webhook"
)

const (
	// probeDefinition has no description, which is wrong whatever else the cluster holds.
	probeDefinition = `{
		"apiVersion": "toolhive.stacklok.dev/v1beta1",
		"kind": "VirtualMCPCompositeToolDefinition",
		"metadata": {"generateName": "vmcp-guard-probe-"},
		"spec": {"name": "probe", "steps": [{"id": "probe", "tool": "probe"}]}
	}`
	probeFinding = "[invalid-config]"
	// reportTime is how long a kubelet may take to report the address of the probe's pod.
	reportTime = 10 * time.Second
)

// probe is `webhook probe`, which `helm test` runs. It proves that the API server
// calls the webhook, by a dry run that only the webhook would object to.
func probe(args []string) error {
	flags := pflag.NewFlagSet("webhook probe", pflag.ExitOnError)
	kubeconfig := flags.String("kubeconfig", "", "the kubeconfig to use outside a cluster")
	namespace := flags.String("namespace", "default", "where to send the dry run")
	expectWarning := flags.Bool("expect-warning", false, "expect a warning, not a denial")
	if err := flags.Parse(args); err != nil {
		return err
	}
	named := &clientcmd.ClientConfigLoadingRules{ExplicitPath: *kubeconfig}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(named, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return err
	}
	log.SetLogger(logr.Discard()) // Or controller-runtime would print a stack to say that it has no logger.
	config.Timeout = time.Minute

	warnings, err := createProbeDefinition(config, *namespace)
	reduced := func() bool { return strings.Contains(fmt.Sprint(warnings, err), webhook.ReducedNote) }
	// Until this very pod's address is reported, the webhook may not trust the API server's.
	for started := time.Now(); reduced() && time.Since(started) < reportTime; {
		time.Sleep(time.Second)
		warnings, err = createProbeDefinition(config, *namespace)
	}
	denied := apierrors.IsForbidden(err) && strings.Contains(err.Error(), probeFinding)
	warned := err == nil && strings.Contains(warnings, probeFinding)
	switch {
	case reduced():
		return errors.New("vmcp-guard checks requests, but users see no details, because the API server calls from an address that may be a pod's. " +
			`Find "Leaving the details out" in the webhook's log, and add the namespace of the pod that has the address to ` +
			"the chart value controlPlaneNamespaces, or else the address to controlPlaneCIDRs")
	case denied && !*expectWarning:
		fmt.Println("vmcp-guard denied a broken definition, as it should:", err)
	case warned && *expectWarning:
		fmt.Print("vmcp-guard warned about a broken definition, as it should: ", warnings)
	case denied:
		return fmt.Errorf("vmcp-guard should only have warned, but denied: %w", err)
	case warned:
		return errors.New("vmcp-guard admitted a broken definition with a warning, and should have denied it")
	case meta.IsNoMatchError(err):
		return fmt.Errorf("install ToolHive's CRDs, then test again: %w", err)
	case err != nil:
		return fmt.Errorf("the dry run got no verdict from vmcp-guard: %w", err)
	default:
		fmt.Print(warnings)
		return fmt.Errorf("a broken definition was admitted with no word from vmcp-guard. Check that its webhook configuration "+
			"exists and covers namespace %s, that the API server can reach it, and that the rule invalid-config is not off", *namespace)
	}
	return nil
}

// createProbeDefinition sends the dry run, in whichever version the cluster serves. It returns the warnings too.
func createProbeDefinition(config *rest.Config, namespace string) (string, error) {
	var warnings strings.Builder
	config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	api, err := client.New(config, client.Options{})
	if err != nil {
		return "", err
	}
	var definition unstructured.Unstructured
	if err := definition.UnmarshalJSON([]byte(probeDefinition)); err != nil {
		return "", err
	}
	mapping, err := api.RESTMapper().RESTMapping(definition.GroupVersionKind().GroupKind())
	if err != nil {
		return "", err
	}
	definition.SetGroupVersionKind(mapping.GroupVersionKind)
	definition.SetNamespace(namespace)
	err = api.Create(context.Background(), &definition, client.DryRunAll)
	return warnings.String(), err
}
