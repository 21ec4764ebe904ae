// Package cluster reads ToolHive's objects, and the little else that we need,
// from the API server.
package cluster

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// A Reader makes direct requests, with the rights of its configuration.
type Reader struct {
	// MaySeeSecrets reports whether Secrets may be read in a namespace. Nil allows all.
	MaySeeSecrets func(namespace string) bool

	dynamic   dynamic.Interface
	metadata  metadata.Interface
	apiServer apiServerAddresses
}

// NewReader makes no request.
func NewReader(config *rest.Config) (*Reader, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // the API server's own fairness is the better judge
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	r := &Reader{}
	if r.apiServer.url, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, fmt.Errorf("reading the API server's address: %w", err)
	}
	if r.dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	r.metadata, err = metadata.NewForConfigAndClient(config, client)
	return r, err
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

// toJSON writes keys in order, as the API server does, so that equal specs have equal sums.
func toJSON(u *unstructured.Unstructured) ([]byte, error) {
	u.SetManagedFields(nil)
	return json.Marshal(u.Object, json.Deterministic(true), jsonutil.Lenient)
}

func decode(u *unstructured.Unstructured) (toolhive.Object, error) {
	data, err := toJSON(u)
	if err != nil {
		return nil, err
	}
	return toolhive.Decode(data)
}

func decodeCRD(u *unstructured.Unstructured) (crd.CRD, error) {
	data, err := toJSON(u)
	if err != nil {
		return crd.CRD{}, err
	}
	return crd.Decode(data)
}

func (r *Reader) list(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]toolhive.Object, error) {
	list, err := r.dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	objects := make([]toolhive.Object, len(list.Items))
	for i := range list.Items {
		if objects[i], err = decode(&list.Items[i]); err != nil {
			return nil, err
		}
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
		if resource.Kind.ShapesTools() {
			group.Go(func() error {
				if u, err := r.dynamic.Resource(crds).Get(ctx, crdName(resource), metav1.GetOptions{}); err == nil {
					crd, _ := decodeCRD(u)
					loaded.SetFields(resource.Kind, crd.Fields)
				}
				return nil
			})
		}
	}
	return loaded, group.Wait()
}

func (r *Reader) load(ctx context.Context, loaded *store.Store, resource toolhive.Resource, namespace string) error {
	for _, version := range versionsOf(resource) {
		objects, err := r.list(ctx, gvr(resource, version), namespace)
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
