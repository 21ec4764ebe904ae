package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// ToolHive's API.
const (
	Group      = "toolhive.stacklok.dev"
	APIVersion = Group + "/v1beta1"
	// ToolDefinitions is the annotation in which a backend declares its tools.
	ToolDefinitions = Group + "/tool-definitions"
)

// The kinds of backend.
const (
	MCPServer      = "MCPServer"
	MCPRemoteProxy = "MCPRemoteProxy"
	MCPServerEntry = "MCPServerEntry"
)

// Object is an empty ToolHive object, to get, patch or delete with Client.
func Object(kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(APIVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// CreateNamespace creates a namespace. labels may be nil.
func (c *Cluster) CreateNamespace(ctx context.Context, name string, labels map[string]string) error {
	return c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

// CreateGroup creates a ready MCPGroup.
func (c *Cluster) CreateGroup(ctx context.Context, namespace, name string) error {
	group := Object("MCPGroup", namespace, name)
	if err := c.create(ctx, group, "{}"); err != nil {
		return err
	}
	return c.patchStatus(ctx, group, status{Phase: "Ready"})
}

// Backend describes a member of a group.
type Backend struct {
	// Kind is MCPServer unless set.
	Kind                   string
	Namespace, Name, Group string
	// URL is where it answers. It must be on loopback.
	URL string
	// Transport is "streamable-http" unless set.
	Transport string
	// Pending leaves the backend not ready.
	Pending bool
	// Declared, if not nil, becomes the ToolDefinitions annotation.
	Declared []json.RawMessage
	// Spec is YAML for more fields of spec, such as "toolConfigRef: {name: a}".
	Spec string
}

// MCPServers returns the MCPServers among the objects that kubectl printed as a JSON list.
// Each must declare its tools.
func (r Result) MCPServers() ([]Backend, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON([]byte(r.Stdout)); err != nil {
		return nil, err
	}
	var servers []Backend
	for _, object := range list.Items {
		if object.GetKind() != MCPServer {
			continue
		}
		b := Backend{Namespace: object.GetNamespace(), Name: object.GetName()}
		b.Transport, _, _ = unstructured.NestedString(object.Object, "spec", "transport")
		if err := json.Unmarshal([]byte(object.GetAnnotations()[ToolDefinitions]), &b.Declared); err != nil {
			return nil, fmt.Errorf("the tools of %s: %w", b.Name, err)
		}
		servers = append(servers, b)
	}
	return servers, nil
}

// CreateBackend creates a backend, and marks it ready unless it is Pending.
func (c *Cluster) CreateBackend(ctx context.Context, b Backend) error {
	object := Object(cmp.Or(b.Kind, MCPServer), b.Namespace, b.Name)
	if b.Declared != nil {
		tools, err := json.Marshal(b.Declared)
		if err != nil {
			return err
		}
		object.SetAnnotations(map[string]string{ToolDefinitions: string(tools)})
	}
	source := fmt.Sprintf("remoteUrl: %q", b.URL)
	if object.GetKind() == MCPServer {
		source = "image: registry.example.com/mcp:1"
	}
	spec := fmt.Sprintf("{groupRef: {name: %q}, transport: %q, %s}", b.Group, cmp.Or(b.Transport, "streamable-http"), source)
	if err := c.create(ctx, object, spec, b.Spec); err != nil {
		return err
	}
	if b.Pending {
		return c.patchStatus(ctx, object, status{Phase: "Pending"})
	}
	return c.markReady(ctx, object, b.URL)
}

// MarkReady writes the status of a stored backend that answers at url.
func (c *Cluster) MarkReady(ctx context.Context, kind, namespace, name, url string) error {
	object := Object(kind, namespace, name)
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	return c.markReady(ctx, object, url)
}

func (c *Cluster) markReady(ctx context.Context, backend *unstructured.Unstructured, url string) error {
	if backend.GetKind() == MCPServerEntry {
		return c.patchStatus(ctx, backend, status{Phase: "Valid"})
	}
	return c.patchStatus(ctx, backend, status{Phase: "Ready", URL: url})
}

// create stores object with the union of the specs, which are YAML.
func (c *Cluster) create(ctx context.Context, object *unstructured.Unstructured, specs ...string) error {
	spec := map[string]any{}
	for _, text := range specs {
		if text == "" {
			continue
		}
		if err := yaml.Unmarshal([]byte(text), &spec); err != nil {
			return fmt.Errorf("spec of %s: %w", object.GetName(), err)
		}
	}
	object.Object["spec"] = spec
	return c.Client.Create(ctx, object)
}

type status struct {
	Phase              string `json:"phase"`
	URL                string `json:"url,omitempty"`
	ObservedGeneration int64  `json:"observedGeneration"`
}

func (c *Cluster) patchStatus(ctx context.Context, object *unstructured.Unstructured, s status) error {
	s.ObservedGeneration = object.GetGeneration()
	patch, err := json.Marshal(map[string]status{"status": s})
	if err != nil {
		return err
	}
	return c.Client.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
