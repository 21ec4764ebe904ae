package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"vmcp-guard.dev/vmcp-guard/cli/tunnel"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A Cluster is the user's cluster.
type Cluster struct {
	*cluster.Reader
	config *rest.Config
	// Tunnel reaches its Services from outside.
	Tunnel *tunnel.Dialer
	// Namespace is that of -n, or else of the context.
	Namespace string
	timeout   time.Duration
	// stores holds what has been read, by namespace, or under "" for all.
	stores map[string]*store.Store
}

// Connect prepares to read the cluster that a kubeconfig names. The timeout is that of each read.
func Connect(client clientcmd.ClientConfig, version string, timeout time.Duration) (*Cluster, error) {
	config, err := client.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or give a PATH to work on files alone")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "vmcp-guard/" + version
	c := &Cluster{config: config, timeout: timeout, stores: map[string]*store.Store{}}
	c.Namespace, _, err = client.Namespace()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	c.Reader, err = cluster.NewReader(config)
	if err != nil {
		return nil, err
	}
	c.Tunnel, err = tunnel.New(config)
	return c, err
}

// store reads a namespace once, so that both sides of a diff see the same cluster.
func (c *Cluster) store(ctx context.Context, namespace string) (*store.Store, error) {
	if c.stores[namespace] == nil {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		objects, err := c.Load(ctx, namespace)
		if err != nil {
			return nil, fmt.Errorf("reading the cluster: %w", err)
		}
		c.stores[namespace] = objects
	}
	return c.stores[namespace], nil
}

// CRD returns the JSON of a kind's CRD, or nil if it is absent or the user may not read it.
func (c *Cluster) CRD(ctx context.Context, kind toolhive.Kind) []byte {
	resource, _ := toolhive.ResourceOf(toolhive.Group, kind)
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	object, err := client.Resource(definitions).Get(ctx, resource.Plural+"."+resource.Group, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	data, _ := object.MarshalJSON() // It was decoded from JSON.
	return data
}

// noConfigMaps is the reader of ConfigMaps when there is no cluster.
type noConfigMaps struct{}

func (noConfigMaps) ConfigMapValue(context.Context, string, toolhive.KeyRef, time.Time) (string, error) {
	return "", errors.New("is not among the files (one from a configMapGenerator keeps its name only with disableNameSuffixHash)")
}

// ConfigMaps returns the reader of the policies that the files lack. C may be nil.
func (c *Cluster) ConfigMaps() engine.ConfigMapReader {
	if c == nil {
		return noConfigMaps{}
	}
	return cluster.NewConfigMaps(c.Reader, c.timeout)
}
