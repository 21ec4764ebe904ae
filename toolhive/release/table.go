package release

// lastRead is the release whose documents were read for the changes after LastRun.
const lastRead = "v0.69.0"

// This is the one table of what differs between releases. docs/contributing/toolhive.md lists every entry.
var (
	// Naming, visibility and composites.

	// HiddenToolsLeaveTheList means that a hidden tool frees its name for a
	// composite, and that its arguments are not converted to its schema's types.
	HiddenToolsLeaveTheList = since("v0.30.1")
	// CodeMode means that config.codeMode is read.
	CodeMode = since("v0.31.0")
	// ScriptToolNameFailsTheList means that tools/list fails if another tool has
	// the name of codeMode's. Before, that other tool was shadowed.
	ScriptToolNameFailsTheList = since("v0.40.0")
	// DefaultVisibility means that aggregation.defaultToolVisibility is read.
	DefaultVisibility = since("v0.42.1")
	// CompositeAnnotations means that a composite has hints: those that it declares,
	// and those that are derived from its steps.
	CompositeAnnotations = since("v0.42.1")
	// UnrankedNamesAreLost means that, under priority, a name that an unranked backend shares
	// goes to nobody. Before, a ranked backend got it, and unranked ones alone each got a prefix.
	UnrankedNamesAreLost = onlyRead(between("v0.47", lastRead))
	// HiddenStepsAreRead means that a composite sees the hints and the schemas of the hidden tools that it calls.
	HiddenStepsAreRead = perhapsAfter(Newest)
	// SkipRemainingSkips means that skip_remaining skips the later steps, which give only their defaultResults.
	SkipRemainingSkips = between(LastRun, lastRead)
	// InnerStepIsRead means that a loop reads the condition, dependsOn, timeout and onError of its inner step.
	InnerStepIsRead = perhapsAfter(LastRun)

	// Reaching a backend.

	// StatelessEraFirst means that the vMCP tries MCP 2026-07-28 before the handshake. Before, it knew only the handshake.
	StatelessEraFirst = since("v0.41.0")
	// TemplatesAreListed means that the vMCP asks a backend with resources for its resource templates too.
	TemplatesAreListed = since("v0.41.0")
	// ProxyKeepsTheHandshake means that the streamable proxy of a stdio server passes on only the first handshake.
	ProxyKeepsTheHandshake = since("v0.42.0")
	// BackendSurvivesOneList means that a backend which fails to list its resources or prompts keeps its tools.
	BackendSurvivesOneList = perhapsAfter(LastRun)

	// The schemas of backends' tools.

	// InputMustBeObject means that a tool is left out of tools/list if the root of
	// its input schema has a type other than object.
	InputMustBeObject = since("v0.40.0")
	// OutputMayBeAnyType ends the time, from InputMustBeObject on, in which the
	// same held for the output schema.
	OutputMayBeAnyType = since("v0.41.0")
	// WholeSchemaIsServed means that every keyword at the root of an input schema
	// reaches clients, and that a root with no type is no longer taken for an object.
	WholeSchemaIsServed = since("v0.41.0")
	// HeadersAreChecked means that a tool with an invalid x-mcp-header, or a very
	// deep input schema, is discarded.
	HeadersAreChecked = since("v0.41.0")
	// BackendSurvivesOneSchema means that a schema which the vMCP cannot decode
	// no longer fails the listing of its whole backend.
	BackendSurvivesOneSchema = perhapsAfter(LastRun)

	// Authorization.

	// OptimizerRefusesCedar means that the pod exits if it has both.
	OptimizerRefusesCedar = since("v0.30.1")
	// NestedClaims means that Cedar sees objects in a token's claims, and lists within lists.
	NestedClaims = since("v0.34.0")
	// FalseHintsAreUnset means that Cedar does not see a backend's false readOnlyHint or idempotentHint.
	FalseHintsAreUnset = since("v0.40.0")
	// UnsetHintsAreFalse ends that. Cedar now sees those two on every tool that has any annotations.
	UnsetHintsAreFalse = since("v0.41.0")
	// FurtherStatementsAreRefused means that a policy string with two statements is refused.
	// Before, only the first was read.
	FurtherStatementsAreRefused = between(LastRun, lastRead)
	// BackendParents means that Cedar sees a backend's tool in Backend::"<name>".
	BackendParents = onlyRead(between(LastRun, lastRead))
	// ServiceAccountIsEnforced means that the serviceAccount and namespace of an MCPOIDCConfig restrict callers.
	ServiceAccountIsEnforced = between(LastRun, lastRead)

	// Deploying and starting a vMCP.

	// AuthzConfigRef means that incomingAuth.authzConfigRef is read.
	AuthzConfigRef = since("v0.30.1")
	// EmbeddingProviders means that optimizer.embeddingProvider is read.
	EmbeddingProviders = since("v0.32.0")
	// XAANeedsItsProvider means that xaa credentials must name their upstream provider where there are several.
	XAANeedsItsProvider = since("v0.34.0")
	// DelegateClients means that the auth server reads delegateClients.
	DelegateClients = since("v0.43.0")
	// TrustedIssuers means that the auth server reads trustedIssuers.
	TrustedIssuers = since("v0.44.0")
	// ConfidentialClients means that the auth server reads, and checks, its settings for confidential clients.
	ConfidentialClients = since("v0.43.0")
	// OIDCURLsAreChecked means that the operator refuses an MCPOIDCConfig whose issuer or jwksUrl is not https.
	OIDCURLsAreChecked = since("v0.42.1")
	// CredentialHeadersAreRefused means that Authorization or Cookie in passthroughHeaders stops the pod.
	CredentialHeadersAreRefused = since("v0.43.0")
	// TimeoutsApply means that operational.timeouts is read.
	TimeoutsApply = between(LastRun, "v0.47.0")
	// DiscoveryKeepsCredentials means that, under source: discovered, a member of the group with
	// no credentials of its own gets those of outgoingAuth.backends, or else of outgoingAuth.default.
	DiscoveryKeepsCredentials = between("v0.46", lastRead)
	// LoginIsBoundToItsHost means that a browser login fails unless its callback is on the host of the authorize endpoint.
	LoginIsBoundToItsHost = between("v0.50", "v0.52.0")
	// OnBehalfOf means that a vMCP can use credentials of type obo.
	OnBehalfOf = between(LastRun, lastRead)
	// TokenOnlyAuthServer means that an auth server needs no upstream provider if its clients have another grant.
	TokenOnlyAuthServer = between(LastRun, lastRead)
	// NewFields means that the fields which Newest has, and LastRun lacks, are read and checked.
	NewFields = between(LastRun, lastRead)
	// PartialFailureModeIsRead means that failureHandling.partialFailureMode has an effect.
	PartialFailureModeIsRead = perhapsAfter(LastRun)
	// InlineConfigIsSound means that, under source: inline, the operator no longer writes a
	// configuration that vmcp refuses or cannot use: the type "discovered", a CA bundle
	// without its backend's type, a variable that it does not set, or the wrong transport.
	InlineConfigIsSound = perhapsAfter(LastRun)
	// EveryTextIsWritten means that the operator no longer writes YAML which the pod cannot
	// read, for some texts of several lines that start with white space.
	EveryTextIsWritten = perhapsAfter(LastRun)
	// VolumeNamesLoseDots means that an object whose name has a dot gets a volume with a valid name.
	VolumeNamesLoseDots = perhapsAfter(LastRun)
	// EveryTypeIsSupported means that a vMCP can use every type of MCPAuthzConfig and MCPExternalAuthConfig.
	EveryTypeIsSupported = perhapsAfter(Newest)
	// UnmodelledInput means that ToolHive accepts a value that no modelled release has.
	UnmodelledInput = perhapsAfter(Newest)
)
