// Package cluster reads ToolHive's objects, and the little else that we need,
// from the API server.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Our requests to the API server have two budgets of this size: one for rereads,
// which any tenant can cause, and one for all else. A reread takes ten requests.
const (
	requestsPerSecond = 100
	requestBurst      = 400
)

// A Reader makes direct requests, with the rights of its configuration.
type Reader struct {
	// MaySeeSecrets reports whether Secrets may be read in a namespace. Nil allows all.
	MaySeeSecrets func(namespace string) bool

	clients
	rereading clients
	apiServer apiServerAddresses
}

// clients share one budget of requests.
type clients struct {
	dynamic  dynamic.Interface
	metadata metadata.Interface
	core     coreclient.CoreV1Interface
}

// NewReader makes no request.
func NewReader(config *rest.Config) (*Reader, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	r := &Reader{}
	r.apiServer.url, _, err = rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's address: %w", err)
	}
	r.clients, err = newClients(*config, httpClient)
	if err != nil {
		return nil, err
	}
	r.rereading, err = newClients(*config, httpClient)
	return r, err
}

func newClients(config rest.Config, httpClient *http.Client) (clients, error) {
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestBurst)
	dynamicClient, dynamicErr := dynamic.NewForConfigAndClient(&config, httpClient)
	metadataClient, metadataErr := metadata.NewForConfigAndClient(&config, httpClient)
	coreClient, coreErr := coreclient.NewForConfigAndClient(&config, httpClient)
	return clients{dynamic: dynamicClient, metadata: metadataClient, core: coreClient}, errors.Join(dynamicErr, metadataErr, coreErr)
}

// selectorOf picks, of the built-in kinds, only ToolHive's own objects. The operator
// gives this label to the Deployments of MCPServers, MCPRemoteProxies and vMCPs,
// and the proxy runner gives it to an MCPServer's StatefulSet.
func selectorOf(r toolhive.Resource) selector {
	if r.Group == toolhive.Group {
		return selector{}
	}
	return selector{labels: "toolhive=true"}
}

func gvr(r toolhive.Resource, version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: version, Resource: r.Plural}
}

func crdName(r toolhive.Resource) string { return r.Plural + "." + r.Group }

func versionsOf(r toolhive.Resource) []string {
	if r.Group == toolhive.Group {
		return toolhive.Versions
	}
	return []string{"v1"}
}

// decodeAs hands an object of a dynamic client to a decoder of JSON. It writes
// keys in order, as the API server does, so that equal specs have equal sums.
func decodeAs[T any](obj runtime.Object, decode func([]byte) (T, error)) (none T, _ error) {
	u, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return none, fmt.Errorf("unexpected %T from a dynamic client", obj)
	}
	u.SetManagedFields(nil)
	data, err := json.Marshal(u.Object, json.Deterministic(true), jsonutil.Lenient)
	if err != nil {
		return none, err
	}
	return decode(data)
}

func decode(obj runtime.Object) (toolhive.Object, error) { return decodeAs(obj, toolhive.Decode) }

func (c clients) list(ctx context.Context, r toolhive.Resource, version, namespace string) ([]toolhive.Object, error) {
	var objects []toolhive.Object
	from := sourceOf(c.dynamic.Resource(gvr(r, version)).Namespace(namespace), selectorOf(r))
	_, err := from.each(ctx, func(item runtime.Object) error {
		obj, err := decode(item)
		objects = append(objects, obj)
		return err
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Load reads one namespace, or all of them for "". Kinds that are not installed
// are empty. Without the right to read CRDs or rollouts, it goes on without them.
func (r *Reader) Load(ctx context.Context, namespace string) (*store.Store, error) {
	loaded := &store.Store{}
	group, ctx := errgroup.WithContext(ctx)
	for _, resource := range toolhive.Resources {
		group.Go(func() error { return r.load(ctx, loaded, resource, namespace) })
		if resource.Group == toolhive.Group {
			group.Go(func() error {
				if u, err := r.dynamic.Resource(crds).Get(ctx, crdName(resource), metav1.GetOptions{}); err == nil {
					definition, _ := decodeAs(u, crd.Decode)
					loaded.SetFields(resource.Kind, definition.Fields)
				}
				return nil
			})
		}
	}
	group.Go(func() error {
		loaded.DetectRelease(r.detectRelease(ctx))
		return nil
	})
	return loaded, group.Wait()
}

func (r *Reader) load(ctx context.Context, loaded *store.Store, resource toolhive.Resource, namespace string) error {
	for _, version := range versionsOf(resource) {
		objects, err := r.list(ctx, resource, version, namespace)
		if apierrors.IsForbidden(err) && resource.Kind.Optional() {
			loaded.SetForbidden(resource.Kind, true)
			return nil
		}
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && resource.Group != toolhive.Group {
			continue
		}
		if err != nil {
			return fmt.Errorf("listing %s: %w", resource.Plural, err)
		}
		for _, obj := range objects {
			loaded.Put(obj)
		}
		break
	}
	return nil
}
