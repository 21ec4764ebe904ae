package toolhive

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// Group is ToolHive's API group.
const Group = "toolhive.stacklok.dev"

// Versions are the API versions that we read, preferred first. They share one schema.
var Versions = []string{"v1beta1", "v1alpha1"}

// The annotations that we read.
const (
	WaiveAnnotation       = "vmcp-guard.dev/waive"
	PinsAnnotation        = "vmcp-guard.dev/pins"
	DeclaredAnnotation    = Group + "/tool-definitions"
	LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// A Kind is a Kubernetes kind that we read.
type Kind string

// ToolHive's kinds, and the two that show a backend's rollout.
const (
	KindVMCP            Kind = "VirtualMCPServer"
	KindDefinition      Kind = "VirtualMCPCompositeToolDefinition"
	KindToolConfig      Kind = "MCPToolConfig"
	KindGroup           Kind = "MCPGroup"
	KindAuthConfig      Kind = "MCPExternalAuthConfig"
	KindMCPServer       Kind = "MCPServer"
	KindRemoteProxy     Kind = "MCPRemoteProxy"
	KindServerEntry     Kind = "MCPServerEntry"
	KindOIDCConfig      Kind = "MCPOIDCConfig"
	KindAuthzConfig     Kind = "MCPAuthzConfig"
	KindTelemetryConfig Kind = "MCPTelemetryConfig"
	KindEmbeddingServer Kind = "EmbeddingServer"
	KindDeployment      Kind = "Deployment"
	KindStatefulSet     Kind = "StatefulSet"
)

// A Resource says where the API serves a kind.
type Resource struct {
	Kind          Kind
	Group, Plural string
	newObject     func() Object
}

// Resources lists every kind that we read.
var Resources = []Resource{
	{KindVMCP, Group, "virtualmcpservers", func() Object { return &VirtualMCPServer{} }},
	{KindDefinition, Group, "virtualmcpcompositetooldefinitions", func() Object { return &VirtualMCPCompositeToolDefinition{} }},
	{KindToolConfig, Group, "mcptoolconfigs", func() Object { return &MCPToolConfig{} }},
	{KindGroup, Group, "mcpgroups", func() Object { return &MCPGroup{} }},
	{KindAuthConfig, Group, "mcpexternalauthconfigs", func() Object { return &MCPExternalAuthConfig{} }},
	{KindMCPServer, Group, "mcpservers", func() Object { return &MCPServer{} }},
	{KindRemoteProxy, Group, "mcpremoteproxies", func() Object { return &MCPRemoteProxy{} }},
	{KindServerEntry, Group, "mcpserverentries", func() Object { return &MCPServerEntry{} }},
	{KindOIDCConfig, Group, "mcpoidcconfigs", func() Object { return &MCPOIDCConfig{} }},
	{KindAuthzConfig, Group, "mcpauthzconfigs", func() Object { return &MCPAuthzConfig{} }},
	{KindTelemetryConfig, Group, "mcptelemetryconfigs", func() Object { return &MCPTelemetryConfig{} }},
	{KindEmbeddingServer, Group, "embeddingservers", func() Object { return &EmbeddingServer{} }},
	{KindDeployment, "apps", "deployments", func() Object { return &Rollout{} }},
	{KindStatefulSet, "apps", "statefulsets", func() Object { return &Rollout{} }},
}

// ResourceOf finds a kind among Resources.
func ResourceOf(group string, kind Kind) (Resource, bool) {
	for _, r := range Resources {
		if r.Group == group && r.Kind == kind {
			return r, true
		}
	}
	return Resource{}, false
}

// IsWorkload reports whether objects of this kind can be members of a group.
func (k Kind) IsWorkload() bool {
	return k == KindMCPServer || k == KindRemoteProxy || k == KindServerEntry
}

// Optional reports whether vmcp-guard goes on without this kind where it may not
// read it. A reference to such an object is then unverified.
func (k Kind) Optional() bool {
	return k == KindOIDCConfig || k == KindAuthzConfig || k == KindTelemetryConfig || k == KindEmbeddingServer
}

// ShapesTools reports whether this kind's own fields configure what a vMCP
// serves, or to whom. Only these kinds are ever denied.
func (k Kind) ShapesTools() bool {
	return k == KindVMCP || k == KindDefinition || k == KindToolConfig || k == KindAuthzConfig
}

// A Ref names an object within its namespace. No reference leaves its namespace.
type Ref struct {
	Kind Kind
	Name string
}

func (r Ref) String() string { return string(r.Kind) + " " + text.Quote(r.Name) }

// An Object is one of the kinds in Resources, as Decode returns it. Once it is
// in a Store it is shared, and must not be modified.
type Object interface {
	metav1.Object
	// Manifest tells what the typed fields cannot.
	Manifest() *Manifest
	parts() (spec, status any)
}

// RefTo returns the reference to obj.
func RefTo(obj Object) Ref { return Ref{obj.Manifest().Kind, obj.GetName()} }

// A Manifest is an object as it was written.
type Manifest struct {
	Kind       Kind
	APIVersion string
	// SpecSum is equal for two objects exactly when their specs are the same JSON.
	SpecSum [32]byte
	// Applied is the spec inside the last-applied annotation, which still has
	// the keys that the API server pruned. Only ReadApplied fills it in.
	Applied []byte
	// Wave is the sync wave in which Argo CD writes the object.
	Wave int
	// Malformed is the first value of the wrong type, if any. The typed spec stops there.
	Malformed *Malformed
	// Unvalidated is for a caller to set if nothing has checked the object against
	// its CRD. The rules then also refuse what the API server would.
	Unvalidated bool

	spec []byte
}

// Spec returns the JSON of the spec, for ToolHive's own kinds. It must not be modified.
func (m *Manifest) Spec() []byte { return m.spec }

// SetSpec sets what Spec returns, and leaves the object's fields as they are.
func (m *Manifest) SetSpec(spec []byte) { m.spec = spec }

type written struct{ manifest Manifest }

// Manifest implements Object.
func (s *written) Manifest() *Manifest { return &s.manifest }

// NameRef refers to another object in the same namespace.
type NameRef struct {
	Name string `json:"name"`
}

// KeyRef refers to one key of a Secret or ConfigMap in the same namespace.
type KeyRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}
