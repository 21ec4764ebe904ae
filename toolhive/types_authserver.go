package toolhive

// AuthServer is the OAuth server that a vMCP can run for its callers.
// +kubebuilder:pruning:PreserveUnknownFields
type AuthServer struct {
	Issuer                       string             `json:"issuer"`
	AuthorizationEndpointBaseURL string             `json:"authorizationEndpointBaseUrl"`
	InsecureAllowHTTP            bool               `json:"insecureAllowHTTP"`
	PrimaryUpstreamProvider      string             `json:"primaryUpstreamProvider"`
	UpstreamProviders            []UpstreamProvider `json:"upstreamProviders"`
	BaselineClientScopes         []string           `json:"baselineClientScopes"`
	TokenLifespans               TokenLifespans     `json:"tokenLifespans"`
	CIMD                         ClientMetadata     `json:"cimd"`
	Storage                      TokenStorage       `json:"storage"`

	AllowConfidentialClientRegistration       bool             `json:"allowConfidentialClientRegistration"`
	InsecureAllowConfidentialOverLoopbackHTTP bool             `json:"insecureAllowConfidentialOverLoopbackHTTP"`
	ForceConfidentialRedirectURIs             []string         `json:"forceConfidentialRedirectUris"`
	DelegateClients                           []DelegateClient `json:"delegateClients"`
	TrustedIssuers                            []TrustedIssuer  `json:"trustedIssuers"`
}

// UpstreamNames returns the names of the upstream providers, in order.
func (a *AuthServer) UpstreamNames() []string {
	names := make([]string, len(a.UpstreamProviders))
	for i, upstream := range a.UpstreamProviders {
		names[i] = upstream.Name
	}
	return names
}

// UpstreamProvider is an identity provider to which an AuthServer sends its users.
type UpstreamProvider struct {
	Name         string          `json:"name"`
	Type         string          `json:"type"`
	OIDCConfig   *UpstreamClient `json:"oidcConfig"`
	OAuth2Config *UpstreamClient `json:"oauth2Config"`
}

// UpstreamClient is how an AuthServer talks to an upstream provider of either type.
// +kubebuilder:pruning:PreserveUnknownFields
type UpstreamClient struct {
	AuthorizationEndpoint         string            `json:"authorizationEndpoint"`
	TokenEndpoint                 string            `json:"tokenEndpoint"`
	RedirectURI                   string            `json:"redirectUri"`
	InsecureAllowHTTP             bool              `json:"insecureAllowHTTP"`
	AdditionalAuthorizationParams map[string]string `json:"additionalAuthorizationParams"`
}

// UpstreamFilter chooses, by a user's groups, the upstream providers that follow the first.
// +kubebuilder:pruning:PreserveUnknownFields
type UpstreamFilter struct {
	Rules            []UpstreamRule `json:"rules"`
	DefaultUpstreams []string       `json:"defaultUpstreams"`
}

// UpstreamRule names the upstream providers for some groups.
// +kubebuilder:pruning:PreserveUnknownFields
type UpstreamRule struct {
	UpstreamProviders []string `json:"upstreamProviders"`
}

// TokenLifespans say how long an AuthServer's tokens last.
type TokenLifespans struct {
	AccessTokenLifespan  Duration `json:"accessTokenLifespan"`
	RefreshTokenLifespan Duration `json:"refreshTokenLifespan"`
	AuthCodeLifespan     Duration `json:"authCodeLifespan"`
}

// ClientMetadata lets clients identify themselves by a URL.
// +kubebuilder:pruning:PreserveUnknownFields
type ClientMetadata struct {
	Enabled          bool     `json:"enabled"`
	CacheFallbackTTL Duration `json:"cacheFallbackTtl"`
}

// TokenStorage says where an AuthServer keeps its tokens.
type TokenStorage struct {
	Type  string      `json:"type"`
	Redis *TokenRedis `json:"redis"`
}

// TokenRedis is the Redis of a TokenStorage.
// +kubebuilder:pruning:PreserveUnknownFields
type TokenRedis struct {
	SentinelConfig *Sentinel `json:"sentinelConfig"`
}

// Sentinel says where the sentinels of a Redis are.
// +kubebuilder:pruning:PreserveUnknownFields
type Sentinel struct {
	SentinelAddrs   []string `json:"sentinelAddrs"`
	SentinelService *Unread  `json:"sentinelService"`
}

// DelegateClient is a client that may exchange a user's token for one of its own.
// +kubebuilder:pruning:PreserveUnknownFields
type DelegateClient struct {
	ClientID  string   `json:"clientId"`
	Scopes    []string `json:"scopes"`
	Audiences []string `json:"audiences"`
}

// TrustedIssuer is another server whose tokens an AuthServer exchanges.
// +kubebuilder:pruning:PreserveUnknownFields
type TrustedIssuer struct {
	IssuerURL         string `json:"issuerUrl"`
	InsecureAllowHTTP bool   `json:"insecureAllowHTTP"`
}
