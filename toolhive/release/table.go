package release

// A Behaviour is something that ToolHive does from some release on.
type Behaviour struct{ since string }

// Since returns the first release that behaves so.
func (b Behaviour) Since() string { return b.since }

// A Defect is something that ToolHive does by accident, and so may stop doing.
type Defect struct{ lastSeen string }

// LastSeen returns the newest release that is known to have the defect.
func (d Defect) LastSeen() string { return d.lastSeen }

// This is the one table of what differs between releases. docs/releases.md lists every entry.
var (
	// Naming, visibility and composites.

	// HiddenToolsLeaveTheList means that a hidden tool frees its name for a
	// composite, and that its arguments are not converted to its schema's types.
	HiddenToolsLeaveTheList = Behaviour{"v0.30.1"}
	// CodeMode means that config.codeMode is read.
	CodeMode = Behaviour{"v0.31.0"}
	// ScriptToolNameFailsTheList means that tools/list fails if another tool has
	// the name of codeMode's. Before, that other tool was shadowed.
	ScriptToolNameFailsTheList = Behaviour{"v0.40.0"}
	// DefaultVisibility means that aggregation.defaultToolVisibility is read.
	DefaultVisibility = Behaviour{"v0.42.1"}
	// CompositeAnnotations means that a composite has hints: those that it declares,
	// and those that are derived from its steps.
	CompositeAnnotations = Behaviour{"v0.42.1"}
	// UnrankedToolsLoseToRanked is that, under priority, a name goes to a ranked
	// backend over an unranked one, and unranked ones alone each get a prefix. Some
	// later release gives such a name to nobody.
	UnrankedToolsLoseToRanked = Defect{Newest}
	// HiddenStepsDeclareNothing is that a hidden tool's hints are not read for a composite that calls it.
	HiddenStepsDeclareNothing = Defect{"v0.65.0"}
	// HiddenStepsGetNoConversion is that strings stay strings in the arguments of a hidden tool.
	HiddenStepsGetNoConversion = Defect{"v0.65.0"}

	// Reaching a backend.

	// StatelessEraFirst means that the vMCP tries MCP 2026-07-28 before the handshake. Before, it knew only the handshake.
	StatelessEraFirst = Behaviour{"v0.41.0"}
	// TemplatesAreListed means that the vMCP asks a backend with resources for its resource templates too.
	TemplatesAreListed = Behaviour{"v0.41.0"}
	// ProxyKeepsTheHandshake means that the streamable proxy of a stdio server passes on only the first handshake.
	ProxyKeepsTheHandshake = Behaviour{"v0.42.0"}
	// OneListLosesTheBackend is that a backend which fails to list its resources or prompts loses its tools too.
	OneListLosesTheBackend = Defect{"v0.44.0"}

	// The schemas of backends' tools.

	// InputMustBeObject means that a tool is left out of tools/list if the root of
	// its input schema has a type other than object.
	InputMustBeObject = Behaviour{"v0.40.0"}
	// OutputMayBeAnyType ends the time, from InputMustBeObject on, in which the
	// same held for the output schema.
	OutputMayBeAnyType = Behaviour{"v0.41.0"}
	// WholeSchemaIsServed means that every keyword at the root of an input schema
	// reaches clients, and that a root with no type is no longer taken for an object.
	WholeSchemaIsServed = Behaviour{"v0.41.0"}
	// HeadersAreChecked means that a tool with an invalid x-mcp-header, or a very
	// deep input schema, is discarded.
	HeadersAreChecked = Behaviour{"v0.41.0"}
	// OneSchemaLosesTheBackend is that one schema which the vMCP cannot decode
	// fails the listing of its whole backend.
	OneSchemaLosesTheBackend = Defect{Newest}

	// Authorization.

	// OptimizerRefusesCedar means that the pod exits if it has both.
	OptimizerRefusesCedar = Behaviour{"v0.30.1"}
	// NestedClaims means that Cedar sees objects in a token's claims, and lists within lists.
	NestedClaims = Behaviour{"v0.34.0"}
	// FalseHintsAreUnset means that Cedar does not see a backend's false readOnlyHint or idempotentHint.
	FalseHintsAreUnset = Behaviour{"v0.40.0"}
	// UnsetHintsAreFalse ends that. Cedar now sees those two on every tool that has any annotations.
	UnsetHintsAreFalse = Behaviour{"v0.41.0"}
	// SkipRemainingSkips means that skip_remaining keeps the later steps from running.
	SkipRemainingSkips = Behaviour{"v0.69.1"}
	// ServiceAccountIsEnforced means that only the ServiceAccount which an MCPOIDCConfig names can log in.
	ServiceAccountIsEnforced = Behaviour{"v0.69.1"}
	// FurtherStatementsAreDropped is that only the first statement of a policy string is read.
	FurtherStatementsAreDropped = Defect{Newest}

	// Deploying and starting a vMCP.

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
	// SomeTextsBreakTheConfig is that the operator writes YAML which the pod cannot read, for some
	// texts of several lines that start with white space.
	SomeTextsBreakTheConfig = Defect{Newest}
	// VolumeNamesKeepDots is that the operator names a volume after an object whose name has a dot.
	VolumeNamesKeepDots = Defect{Newest}
	// SomeSettingsAreNeverRead is that vmcp accepts timeouts, partialFailureMode and
	// most fields of a loop's inner step, and does nothing with them.
	SomeSettingsAreNeverRead = Defect{Newest}
	// SomeTypesAreUnsupported is that a vMCP cannot use every type of MCPAuthzConfig and MCPExternalAuthConfig.
	SomeTypesAreUnsupported = Defect{Newest}
)
