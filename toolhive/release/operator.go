package release

// This is what differs between releases in deploying and starting a vMCP.
var (
	// AuthzConfigRef means that incomingAuth.authzConfigRef is read.
	AuthzConfigRef = Behaviour{"v0.30.1"}
	// EmbeddingProviders means that optimizer.embeddingProvider is read.
	EmbeddingProviders = Behaviour{"v0.32.0"}
	// XAANeedsItsProvider means that xaa credentials must name their upstream provider where there are several.
	XAANeedsItsProvider = Behaviour{"v0.34.0"}
	// DelegateClients means that the auth server reads delegateClients.
	DelegateClients = Behaviour{"v0.43.0"}
	// TrustedIssuers means that the auth server reads trustedIssuers.
	TrustedIssuers = Behaviour{"v0.44.0"}
	// ConfidentialClients means that the auth server reads, and checks, its settings for confidential clients.
	ConfidentialClients = Behaviour{"v0.43.0"}
	// OIDCURLsAreChecked means that the operator refuses an MCPOIDCConfig whose issuer or jwksUrl is not https.
	OIDCURLsAreChecked = Behaviour{"v0.42.1"}
	// CredentialHeadersAreRefused means that Authorization or Cookie in passthroughHeaders stops the pod.
	CredentialHeadersAreRefused = Behaviour{"v0.43.0"}

	// DiscoveryDropsCredentials is that, under source: discovered, members of the
	// group lose the credentials of outgoingAuth.backends and outgoingAuth.default.
	DiscoveryDropsCredentials = Defect{Newest}
	// InlineConfigIsFaulty is that, under source: inline, the operator writes a configuration
	// that vmcp refuses or cannot use: the type "discovered", a CA bundle without
	// its backend's type, a variable that it does not set, or the wrong transport.
	InlineConfigIsFaulty = Defect{Newest}
	// VolumeNamesKeepDots is that the operator names a volume after an object whose name has a dot.
	VolumeNamesKeepDots = Defect{Newest}
	// SomeSettingsAreNeverRead is that vmcp accepts timeouts, partialFailureMode and
	// most fields of a loop's inner step, and does nothing with them.
	SomeSettingsAreNeverRead = Defect{Newest}
	// SomeTypesAreUnsupported is that a vMCP cannot use every type of MCPAuthzConfig and MCPExternalAuthConfig.
	SomeTypesAreUnsupported = Defect{Newest}
)
