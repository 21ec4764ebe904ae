package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"vmcp-guard.dev/vmcp-guard/cli/tunnel"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A kube is the user's cluster.
type kube struct {
	*cluster.Reader
	config *rest.Config
	tunnel *tunnel.Dialer
	// namespace is that of -n, or else of the context.
	namespace string
	timeout   time.Duration
	// stores holds what has been read, by namespace, or under "" for all.
	stores map[string]*store.Store
}

func (in *input) clientConfig() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = in.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: in.context}
	overrides.Context.Namespace = in.namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func (in *input) connect() (*kube, error) {
	client := in.clientConfig()
	config, err := client.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or give a PATH to work on files alone")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "vmcp-guard/" + in.version
	k := &kube{config: config, timeout: in.timeout, stores: map[string]*store.Store{}}
	k.namespace, _, err = client.Namespace()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	k.Reader, err = cluster.NewReader(config)
	if err != nil {
		return nil, err
	}
	k.tunnel, err = tunnel.New(config)
	return k, err
}

// store reads a namespace once, so that both sides of a diff see the same cluster.
func (k *kube) store(ctx context.Context, namespace string) (*store.Store, error) {
	if k.stores[namespace] == nil {
		ctx, cancel := context.WithTimeout(ctx, k.timeout)
		defer cancel()
		objects, err := k.Load(ctx, namespace)
		if err != nil {
			return nil, fmt.Errorf("reading the cluster: %w", err)
		}
		k.stores[namespace] = objects
	}
	return k.stores[namespace], nil
}

func (in *input) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := in.clientConfig().RawConfig() // With no kubeconfig, there is nothing to offer.
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (in *input) completeNamespaces(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	config, err := in.clientConfig().ClientConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	config.Timeout = 3 * time.Second
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list, err := client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// crd returns the JSON of a kind's CRD, or nil if it is absent or the user may not read it.
func (k *kube) crd(ctx context.Context, kind toolhive.Kind) []byte {
	resource, _ := toolhive.ResourceOf(toolhive.Group, kind)
	client, err := dynamic.NewForConfig(k.config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, k.timeout)
	defer cancel()
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	object, err := client.Resource(definitions).Get(ctx, resource.Plural+"."+resource.Group, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	data, _ := object.MarshalJSON() // It was decoded from JSON.
	return data
}
