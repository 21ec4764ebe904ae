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

// The types of MCPExternalAuthConfig.
const (
	Unauthenticated    = "unauthenticated"
	HeaderInjection    = "headerInjection"
	TokenExchange      = "tokenExchange"
	UpstreamInject     = "upstreamInject"
	AWSSTS             = "awsSts"
	XAA                = "xaa"
	OBO                = "obo"
	BearerToken        = "bearerToken"
	EmbeddedAuthServer = "embeddedAuthServer"
)

// AuthConfigSpec is the spec of an MCPExternalAuthConfig.
// +kubebuilder:pruning:PreserveUnknownFields
type AuthConfigSpec struct {
	Type            string       `json:"type"`
	HeaderInjection SecretHeader `json:"headerInjection"`
	TokenExchange   TokenSource  `json:"tokenExchange"`
	UpstreamInject  TokenSource  `json:"upstreamInject"`
	XAA             TokenSource  `json:"xaa"`
}

// TokenSource holds what we read of the types of credentials that start from a user's token.
// +kubebuilder:pruning:PreserveUnknownFields
type TokenSource struct {
	ClientSecretRef     *KeyRef `json:"clientSecretRef"`
	ProviderName        string  `json:"providerName"`
	SubjectProviderName string  `json:"subjectProviderName"`
}

// NeedsUser reports whether these credentials start from the token of the vMCP's caller.
func (s *AuthConfigSpec) NeedsUser() bool {
	return s.Type == TokenExchange || s.Type == UpstreamInject || s.Type == AWSSTS || s.Type == XAA || s.Type == OBO
}
