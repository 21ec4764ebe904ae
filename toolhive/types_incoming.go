package toolhive

import (
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// The types of incoming authentication. Only a standalone configuration can have AuthLocal.
const (
	AuthAnonymous = "anonymous"
	AuthOIDC      = "oidc"
	AuthLocal     = "local"
)

// IncomingAuth is how a vMCP authenticates and authorizes its callers.
// +kubebuilder:pruning:PreserveUnknownFields
type IncomingAuth struct {
	Type           string         `json:"type"`
	OIDCConfigRef  *OIDCConfigRef `json:"oidcConfigRef"`
	AuthzConfig    *AuthzSource   `json:"authzConfig"`
	AuthzConfigRef *NameRef       `json:"authzConfigRef"`
}

// Authorizes reports whether policies are named, wherever they are kept.
func (a *IncomingAuth) Authorizes() bool { return a.AuthzConfig != nil || a.AuthzConfigRef != nil }

// OIDCConfigRef names an MCPOIDCConfig, and adds what is particular to one server.
type OIDCConfigRef struct {
	Name        string   `json:"name"`
	Audience    string   `json:"audience"`
	ResourceURL string   `json:"resourceUrl"`
	Scopes      []string `json:"scopes"`
}

// The types of AuthzSource. The CRD's default is AuthzInConfigMap.
const (
	AuthzInline      = "inline"
	AuthzInConfigMap = "configMap"
)

// DefaultAuthzKey is the key of a ConfigMap that holds the policies, unless another is named.
const DefaultAuthzKey = "authz.json"

// AuthzSource holds Cedar policies, or names the ConfigMap that does.
type AuthzSource struct {
	Type      string       `json:"type"`
	Inline    *InlineAuthz `json:"inline"`
	ConfigMap *KeyRef      `json:"configMap"`
	// Each claim name that is set here replaces the ConfigMap's.
	ClaimNames `json:",inline"`
}

// InlineAuthz is Cedar's policies and entities, as a vMCP writes them.
type InlineAuthz struct {
	Policies                []string `json:"policies"`
	EntitiesJSON            string   `json:"entitiesJson"`
	PrimaryUpstreamProvider string   `json:"primaryUpstreamProvider"`
}

// ClaimNames say how a token's claims put its caller into Cedar's groups.
type ClaimNames struct {
	GroupClaimName  string `json:"groupClaimName"`
	RoleClaimName   string `json:"roleClaimName"`
	GroupEntityType string `json:"groupEntityType"`
}

// ConfigAuth is IncomingAuth as a standalone configuration writes it.
type ConfigAuth struct {
	Type  string  `json:"type"`
	OIDC  *Unread `json:"oidc"`
	Authz Authz   `json:"authz"`
}

// Authz is a standalone configuration's authorizer. Its type is "cedar" or "none".
type Authz struct {
	Type        string `json:"type"`
	InlineAuthz `json:",inline"`
	ClaimNames  `json:",inline"`
}

// MCPAuthzConfig holds policies that servers share.
// +kubebuilder:subresource:status
type MCPAuthzConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   AuthzConfigSpec `json:"spec"`
	Status Unread          `json:"status"`
}

func (c *MCPAuthzConfig) parts() (spec, status any) { return &c.Spec, &c.Status }

// CedarV1 is the only type of MCPAuthzConfig that a vMCP can use.
const CedarV1 = "cedarv1"

// AuthzConfigSpec is the spec of an MCPAuthzConfig.
type AuthzConfigSpec struct {
	Type string `json:"type"`
	// Config has a shape that depends on Type.
	Config JSON `json:"config"`
}

// Cedar reads Config as that of type CedarV1. If a value has the wrong type, it also returns where.
func (s *AuthzConfigSpec) Cedar() (CedarOptions, *Malformed) {
	var options CedarOptions
	if len(s.Config.Raw) == 0 {
		return options, nil
	}
	// ToolHive reads these with encoding/json, which ignores the case of keys.
	err := json.Unmarshal(s.Config.Raw, &options, jsonutil.Lenient, json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))
	if err != nil {
		return options, malformed(SpecPath.Child("config"), s.Config.Raw, err)
	}
	return options, nil
}

// CedarOptions are Cedar's settings as an MCPAuthzConfig has them under config,
// and as a ConfigMap's document has them under cedar.
type CedarOptions struct {
	Policies        []string `json:"policies"`
	EntitiesJSON    string   `json:"entities_json"`
	GroupClaimName  string   `json:"group_claim_name"`
	RoleClaimName   string   `json:"role_claim_name"`
	GroupEntityType string   `json:"group_entity_type"`
}

// MCPOIDCConfig describes an identity provider that servers share.
// +kubebuilder:subresource:status
type MCPOIDCConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   OIDCConfigSpec `json:"spec"`
	Status Unread         `json:"status"`
}

func (c *MCPOIDCConfig) parts() (spec, status any) { return &c.Spec, &c.Status }

// OIDCConfigSpec is the spec of an MCPOIDCConfig.
type OIDCConfigSpec struct {
	Type                     string        `json:"type"`
	Inline                   *OIDCProvider `json:"inline"`
	KubernetesServiceAccount *OIDCProvider `json:"kubernetesServiceAccount"`
}

// OIDCProvider says where tokens come from.
// +kubebuilder:pruning:PreserveUnknownFields
type OIDCProvider struct {
	Issuer            string       `json:"issuer"`
	JWKSURL           string       `json:"jwksUrl"`
	IntrospectionURL  string       `json:"introspectionUrl"`
	InsecureAllowHTTP bool         `json:"insecureAllowHTTP"`
	CABundleRef       *CABundleRef `json:"caBundleRef"`
	// ServiceAccount and Namespace are only under kubernetesServiceAccount.
	ServiceAccount string `json:"serviceAccount"`
	Namespace      string `json:"namespace"`
}
