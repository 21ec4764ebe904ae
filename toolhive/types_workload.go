package toolhive

import (
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// A Workload is an MCPServer, an MCPRemoteProxy or an MCPServerEntry.
type Workload interface {
	Object
	Body() *WorkloadBody
}

// MCPServer is a server that ToolHive runs.
// +kubebuilder:subresource:status
type MCPServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	WorkloadBody      `json:",inline"`
}

// MCPRemoteProxy is a proxy that ToolHive runs in front of a remote server.
// +kubebuilder:subresource:status
type MCPRemoteProxy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	WorkloadBody      `json:",inline"`
}

// MCPServerEntry is a remote server that a vMCP dials itself.
// +kubebuilder:subresource:status
type MCPServerEntry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	WorkloadBody      `json:",inline"`
}

// WorkloadBody holds the fields of all three kinds of workload.
type WorkloadBody struct {
	written `json:"-"`

	Spec   WorkloadSpec   `json:"spec"`
	Status WorkloadStatus `json:"status"`

	declared func() (catalog.Catalog, error) `json:"-"`
}

// Body implements Workload.
func (w *WorkloadBody) Body() *WorkloadBody { return w }

func (w *WorkloadBody) parts() (spec, status any) { return &w.Spec, &w.Status }

// ScaledToZero reports whether the spec asks for no pods. It reads the spec anew on each call.
func (w *WorkloadBody) ScaledToZero() bool {
	counts := struct {
		Proxies int `json:"replicas"`
		Servers int `json:"backendReplicas"`
	}{Proxies: 1, Servers: 1}
	err := json.Unmarshal(w.Manifest().Spec(), &counts, jsonutil.Lenient)
	return err == nil && (counts.Proxies == 0 || counts.Servers == 0)
}

// Declared returns the catalog in the workload's tool-definitions annotation.
// Without one, the catalog is pending.
func (w *WorkloadBody) Declared() (catalog.Catalog, error) {
	if w.declared == nil {
		return catalog.Catalog{Evidence: catalog.Pending}, nil
	}
	return w.declared()
}

func (w *WorkloadBody) declare(annotation string) {
	w.declared = sync.OnceValues(func() (catalog.Catalog, error) {
		return catalog.Parse(catalog.Declared, []byte(annotation))
	})
}

// WorkloadSpec is the spec of a workload.
// +kubebuilder:pruning:PreserveUnknownFields
type WorkloadSpec struct {
	GroupRef              GroupRef      `json:"groupRef"`
	Image                 string        `json:"image"`
	Args                  []string      `json:"args"`
	Env                   []EnvVar      `json:"env"`
	RemoteURL             string        `json:"remoteUrl"`
	Transport             string        `json:"transport"`
	ProxyMode             string        `json:"proxyMode"`
	ToolConfigRef         NameRef       `json:"toolConfigRef"`
	ExternalAuthConfigRef NameRef       `json:"externalAuthConfigRef"`
	OIDCConfigRef         OIDCConfigRef `json:"oidcConfigRef"`
	RateLimiting          *RateLimiting `json:"rateLimiting"`
	AllowPrivateEndpoint  bool          `json:"allowPrivateEndpoint"`
	HeaderForward         HeaderForward `json:"headerForward"`
	CABundleRef           CABundleRef   `json:"caBundleRef"`
}

// EnvVar is one of a server's environment variables.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// WorkloadStatus is the status of a workload.
// +kubebuilder:pruning:PreserveUnknownFields
type WorkloadStatus struct {
	Phase              string `json:"phase"`
	Message            string `json:"message"`
	URL                string `json:"url"`
	ToolConfigHash     string `json:"toolConfigHash"`
	ObservedGeneration int64  `json:"observedGeneration"`
}

// HeaderForward adds headers to every request to a remote server.
type HeaderForward struct {
	AddPlaintextHeaders  map[string]string `json:"addPlaintextHeaders"`
	AddHeadersFromSecret []SecretHeader    `json:"addHeadersFromSecret"`
}

// SecretHeader is a header whose value is in a Secret.
type SecretHeader struct {
	HeaderName     string `json:"headerName"`
	ValueSecretRef KeyRef `json:"valueSecretRef"`
}

// CABundleRef names the authorities that a remote server's certificate may come from.
type CABundleRef struct {
	ConfigMapRef KeyRef `json:"configMapRef"`
}

// GroupRef names a group. Old manifests write it as a string.
type GroupRef struct {
	Name     string `json:"name"`
	AsString bool   `json:"-"`
}

// UnmarshalJSONFrom reads either form.
func (g *GroupRef) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	g.AsString = dec.PeekKind() == '"'
	if g.AsString {
		return json.UnmarshalDecode(dec, &g.Name)
	}
	var ref NameRef
	err := json.UnmarshalDecode(dec, &ref)
	g.Name = ref.Name
	return err
}

// MCPGroup is what vMCPs and workloads refer to. Only its existence matters.
// +kubebuilder:subresource:status
type MCPGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   Unread `json:"spec"`
	Status Unread `json:"status"`
}

func (g *MCPGroup) parts() (spec, status any) { return &g.Spec, &g.Status }
