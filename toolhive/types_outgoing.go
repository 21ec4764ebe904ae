package toolhive

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The sources of outgoing authentication. The CRD's default is SourceDiscovered.
const (
	SourceDiscovered = "discovered"
	SourceInline     = "inline"
)

// OutgoingAuth chooses the credentials that a vMCP shows its backends.
type OutgoingAuth struct {
	Source   string                 `json:"source"`
	Default  BackendAuth            `json:"default"`
	Backends map[string]BackendAuth `json:"backends"`
}

// The types of BackendAuth.
const (
	ChoiceDiscovered  = "discovered"
	ChoiceByReference = "externalAuthConfigRef"
)

// BackendAuth is one choice of credentials.
type BackendAuth struct {
	Type                  string  `json:"type"`
	ExternalAuthConfigRef NameRef `json:"externalAuthConfigRef"`
}

// ConfigName returns the MCPExternalAuthConfig that this choice names, or "".
func (a BackendAuth) ConfigName() string {
	if a.Type == ChoiceDiscovered {
		return ""
	}
	return a.ExternalAuthConfigRef.Name
}

// ConfigOutgoingAuth is OutgoingAuth as a standalone configuration writes it.
// +kubebuilder:pruning:PreserveUnknownFields
type ConfigOutgoingAuth struct {
	Source string `json:"source"`
}

// MCPExternalAuthConfig holds credentials for backends.
// +kubebuilder:subresource:status
type MCPExternalAuthConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   AuthConfigSpec `json:"spec"`
	Status Unread         `json:"status"`
}

func (c *MCPExternalAuthConfig) parts() (spec, status any) { return &c.Spec, &c.Status }

// AuthConfigSpec is the spec of an MCPExternalAuthConfig.
// +kubebuilder:pruning:PreserveUnknownFields
type AuthConfigSpec struct {
	Type            string       `json:"type"`
	HeaderInjection SecretHeader `json:"headerInjection"`
}
