package recording

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// ToolHive's kinds, beside the backends that package cluster names.
const (
	VirtualMCPServer = "VirtualMCPServer"
	Definition       = "VirtualMCPCompositeToolDefinition"
)

// Annotations that say how the stand-in for a backend behaves.
const (
	// RequireHeader is "Name: value". A request without that header gets 401.
	RequireHeader = "record.vmcp-guard.dev/require-header"
	// NoToolsCapability is "true" for a backend that does not announce tools.
	NoToolsCapability = "record.vmcp-guard.dev/no-tools-capability"
)

// Annotations that say how a vMCP is used.
const (
	// CallerClaims is a JSON array with the token claims of each caller.
	CallerClaims = "record.vmcp-guard.dev/claims"
	// CallArguments is a JSON object to send to composites, in place of made-up arguments.
	CallArguments = "record.vmcp-guard.dev/arguments"
)

// Server returns the case's VirtualMCPServer.
func (c *Case) Server() *unstructured.Unstructured {
	return c.Objects[slices.IndexFunc(c.Objects, isServer)]
}

func isServer(object *unstructured.Unstructured) bool { return object.GetKind() == VirtualMCPServer }

// IsBackend reports whether object is of a kind that a group can hold.
func IsBackend(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{cluster.MCPServer, cluster.MCPRemoteProxy, cluster.MCPServerEntry}, object.GetKind())
}

// Members returns the backends in the vMCP's group.
func (c *Case) Members() []*unstructured.Unstructured {
	group := Text(c.Server(), "spec", "groupRef", "name")
	return slices.DeleteFunc(slices.Clone(c.Objects), func(object *unstructured.Unstructured) bool {
		return !IsBackend(object) || Text(object, "spec", "groupRef", "name") != group
	})
}

// Find returns the case's object of a kind and name, or nil.
func (c *Case) Find(kind, name string) *unstructured.Unstructured {
	for _, object := range c.Objects {
		if object.GetKind() == kind && object.GetName() == name {
			return object
		}
	}
	return nil
}

// A Composite is a composite tool as its author wrote it.
type Composite struct{ Name, Description string }

// Composites returns the vMCP's composites, inline and referenced.
func (c *Case) Composites() []Composite {
	composites := Field[[]Composite](c.Server(), "spec", "config", "compositeTools")
	for _, ref := range Field[[]struct{ Name string }](c.Server(), "spec", "config", "compositeToolRefs") {
		if definition := c.Find(Definition, ref.Name); definition != nil {
			composites = append(composites, Field[Composite](definition, "spec"))
		}
	}
	return composites
}

// In returns a copy of the case with every object in namespace.
func (c *Case) In(namespace string) *Case {
	moved := *c
	moved.Objects = nil
	for _, object := range c.Objects {
		object = object.DeepCopy()
		object.SetNamespace(namespace)
		moved.Objects = append(moved.Objects, object)
	}
	return &moved
}

// DeclaredTools returns the tools in a backend's annotation, or nil if it has no list.
func DeclaredTools(backend *unstructured.Unstructured) []json.RawMessage {
	var tools []json.RawMessage
	if json.Unmarshal([]byte(backend.GetAnnotations()[cluster.ToolDefinitions]), &tools) != nil {
		return nil
	}
	return tools
}

// Field decodes one field of an object. Cases may be malformed on purpose, so
// a field that is absent or does not fit T gives the zero value.
func Field[T any](object *unstructured.Unstructured, path ...string) T {
	var value, zero T
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	text, err := json.Marshal(field)
	if err != nil || json.Unmarshal(text, &value) != nil {
		return zero
	}
	return value
}

// Text is Field for a string.
func Text(object *unstructured.Unstructured, path ...string) string {
	return Field[string](object, path...)
}

// Has reports whether an object has a field.
func Has(object *unstructured.Unstructured, path ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return found
}
