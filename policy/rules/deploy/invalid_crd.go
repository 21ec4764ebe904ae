// The part of invalid-config that stands in for the API server, for a vMCP that
// has not been checked against its CRD, and for vmcp's own checks of the same
// fields in a standalone configuration.

package deploy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A constraint is what is demanded of the values at a path below spec, where * is any list item or map value.
type constraint struct {
	path     string
	required []string
	oneOf    []string
	// least and most bound a number, where they are not nil.
	least, most *int
}

// sharedConstraints hold for a VirtualMCPServer and for a standalone configuration.
var sharedConstraints = slices.Concat([]constraint{
	{path: "config.operational.failureHandling.partialFailureMode", oneOf: []string{"fail", "best_effort"}},
	{path: "config.backends.*.type", oneOf: []string{"entry", ""}},
	{path: "config.optimizer.embeddingProvider", oneOf: []string{"tei", "openai"}},
	{path: "config.audit.maxDelegationDepth", least: new(1)},
	{path: "config.incomingAuth", required: []string{"type"}},
	{path: "config.incomingAuth.authz", required: []string{"type"}},
	{path: "config.compositeToolRefs.*", required: []string{"name"}},
}, bucketConstraints("config.rateLimiting"), bucketConstraints("config.rateLimiting.tools.*"))

func bucketConstraints(parent string) []constraint {
	var constraints []constraint
	for _, bucket := range []string{parent + ".shared", parent + ".perUser"} {
		constraints = append(constraints,
			constraint{path: bucket, required: []string{"maxTokens", "refillPeriod"}},
			constraint{path: bucket + ".maxTokens", least: new(1)})
	}
	return constraints
}

var crdConstraints = []constraint{
	{path: "incomingAuth", required: []string{"type"}},
	{path: "incomingAuth.type", oneOf: []string{toolhive.AuthAnonymous, toolhive.AuthOIDC}},
	{path: "incomingAuth.oidcConfigRef", required: []string{"name", "audience"}},
	{path: "incomingAuth.authzConfigRef", required: []string{"name"}},
	{path: "incomingAuth.authzConfig.type", oneOf: []string{toolhive.AuthzInline, toolhive.AuthzInConfigMap}},
	{path: "incomingAuth.authzConfig.inline", required: []string{"policies"}},
	{path: "incomingAuth.authzConfig.configMap", required: []string{"name"}},
	{path: "outgoingAuth.source", oneOf: []string{toolhive.SourceDiscovered, toolhive.SourceInline}},
	{path: "outgoingAuth.default", required: []string{"type"}},
	{path: "outgoingAuth.default.type", oneOf: []string{toolhive.ChoiceDiscovered, toolhive.ChoiceByReference}},
	{path: "outgoingAuth.backends.*", required: []string{"type"}},
	{path: "outgoingAuth.backends.*.type", oneOf: []string{toolhive.ChoiceDiscovered, toolhive.ChoiceByReference}},
	{path: "authServerConfig", required: []string{"issuer"}},
	{path: "authServerConfig.storage.type", oneOf: []string{"memory", "redis"}},
	{path: "authServerConfig.upstreamProviders.*", required: []string{"name", "type"}},
	{path: "authServerConfig.upstreamProviders.*.type", oneOf: []string{"oidc", "oauth2"}},
	{path: "authServerConfig.upstreamProviders.*.oidcConfig", required: []string{"issuerUrl", "clientId"}},
	{path: "authServerConfig.upstreamProviders.*.oauth2Config", required: []string{"authorizationEndpoint", "tokenEndpoint"}},
	{path: "telemetryConfigRef", required: []string{"name"}},
	{path: "sessionStorage", required: []string{"provider"}},
	{path: "sessionStorage.provider", oneOf: []string{"memory", "redis"}},
	{path: "sessionStorage.db", least: new(0)},
	{path: "serviceType", oneOf: []string{"ClusterIP", "NodePort", "LoadBalancer"}},
	{path: "sessionAffinity", oneOf: []string{"ClientIP", "None"}},
	{path: "replicas", least: new(0)},
	{path: "config.backends.*", required: []string{"name", "url", "transport"}},
	{path: "config.backends.*.transport", oneOf: []string{"streamable-http", "sse"}},
	{path: "config.codeMode.stepLimit", least: new(1)},
	{path: "config.codeMode.parallelMaxConcurrency", least: new(1)},
	{path: "config.operational.logLevel", oneOf: []string{"debug"}},
	{path: "config.operational.failureHandling.circuitBreaker.failureThreshold", least: new(1)},
	{path: "config.optimizer.maxToolsToReturn", least: new(1), most: new(maxToolsToReturn)},
	{path: "config.rateLimiting.tools.*", required: []string{"name"}},
	{path: "config.sessionStorage", required: []string{"provider"}},
}

const maxToolsToReturn = 50

var standaloneConstraints = []constraint{
	{path: "config.incomingAuth.type", oneOf: []string{toolhive.AuthAnonymous, toolhive.AuthOIDC, toolhive.AuthLocal}},
	{path: "config.incomingAuth.authz.type", oneOf: []string{"cedar", "none"}},
	{path: "config.outgoingAuth", required: []string{"source"}},
	{path: "config.outgoingAuth.source", oneOf: []string{toolhive.SourceDiscovered, toolhive.SourceInline}},
	{path: "config.outgoingAuth.default", required: []string{"type"}},
	{path: "config.outgoingAuth.default.type", oneOf: standaloneCredentials},
	{path: "config.outgoingAuth.backends.*", required: []string{"type"}},
	{path: "config.outgoingAuth.backends.*.type", oneOf: standaloneCredentials},
	{path: "config.optimizer.maxToolsToReturn", least: new(0), most: new(maxToolsToReturn)},
}

var standaloneCredentials = []string{"unauthenticated", "header_injection", "token_exchange", "upstream_inject", "aws_sts", "obo", "xaa"}

func (c serverCheck) checkConstraints(o finding.Failure, constraints []constraint) {
	spec := c.Specs.Of(c.Config.Root)
	for _, demand := range constraints {
		for _, v := range matching(spec, strings.Split(demand.path, ".")) {
			c.checkConstraint(o, demand, v)
		}
	}
}

// matching returns the values that a path of a constraint leads to from v.
func matching(v *tree.Value, path []string) []*tree.Value {
	switch {
	case v == nil || v.Kind == jsontext.KindNull:
		return nil
	case len(path) == 0:
		return []*tree.Value{v}
	case path[0] != "*":
		return matching(v.Member(path[0]), path[1:])
	}
	var found []*tree.Value
	for i := range v.Children {
		found = append(found, matching(&v.Children[i], path[1:])...)
	}
	return found
}

// isBlank reports whether a value is absent, null, an empty string or an empty list.
func isBlank(v *tree.Value) bool {
	return v == nil || v.Kind == jsontext.KindNull || !v.IsObject() && v.Text == "" && len(v.Children) == 0
}

func (c serverCheck) checkConstraint(o finding.Failure, demand constraint, v *tree.Value) {
	for _, field := range demand.required {
		if isBlank(v.Member(field)) {
			c.require(o, v.Place.Path.Child(field), "Add it.")
		}
	}
	// The vmcp command takes an empty word for none.
	if demand.oneOf != nil && (v.Text != "" || !c.vmcp.Standalone) {
		c.failUnlessOneOf(o, v.Place.Path, v.Text, demand.oneOf...)
	}
	switch number, err := strconv.Atoi(v.Text); {
	case err != nil:
	case demand.least != nil && number < *demand.least:
		c.fail(o, v.Place.Path, fmt.Sprintf("%d is under the minimum of %d.", number, *demand.least), "Raise it.")
	case demand.most != nil && number > *demand.most:
		c.fail(o, v.Place.Path, fmt.Sprintf("%d is over the maximum of %d.", number, *demand.most), "Lower it.")
	}
}

func (c serverCheck) require(o finding.Failure, at *toolhive.Path, remedy string) {
	f := o.At(c.Config.In(at), at.Key+" is required.", remedy)
	f.Masks = true
	c.found.Add(f)
}

// checkSchema reports what the API server would refuse.
func (c serverCheck) checkSchema() {
	if ref := c.spec.EmbeddingServerRef; ref != nil && ref.Name == "" {
		c.require(finding.NotDeployed, toolhive.SpecPath.Child("embeddingServerRef").Child("name"), "Name an EmbeddingServer.")
	}
	if !c.vmcp.Manifest().Unvalidated {
		return
	}
	if isBlank(c.Specs.At(c.Config.In(toolhive.IncomingAuthPath))) {
		c.require(finding.APIRefuses, toolhive.IncomingAuthPath, "Add it with type: oidc, or with type: anonymous to let anyone call.")
	}
	c.checkConstraints(finding.APIRefuses, slices.Concat(crdConstraints, sharedConstraints))
	c.checkAuthSchema()
	c.checkWayToLogIn()
	c.checkStorageSchema()
	if optimizer := c.spec.Config.Optimizer; optimizer != nil {
		openAI := optimizer.EmbeddingProvider == "openai"
		if openAI && c.spec.EmbeddingServerRef != nil {
			c.fail(finding.APIRefuses, optimizerPath.Child("embeddingProvider"), "an EmbeddingServer is not of the provider openai.", "Remove this, or embeddingServerRef.")
		}
		if !openAI && optimizer.EmbeddingHeaders != nil {
			c.fail(finding.APIRefuses, optimizerPath.Child("embeddingHeaders"), "only the provider openai takes headers.", "Remove them.")
		}
	}
	for i, backend := range c.spec.Config.Backends {
		if backend.URL != "" && !strings.HasPrefix(backend.URL, "http://") && !strings.HasPrefix(backend.URL, "https://") {
			c.fail(finding.APIRefuses, toolhive.ConfigPath.Child("backends").At(i).Child("url"), fmt.Sprintf("the URL of %s has no scheme.", text.Quote(backend.Name)), "Start it with https:// or http://.")
		}
	}
}

func (c serverCheck) checkAuthSchema() {
	auth := &c.spec.IncomingAuth
	if auth.Type == toolhive.AuthOIDC && auth.OIDCConfigRef == nil {
		c.require(finding.APIRefuses, oidcConfigRefPath, "Name an MCPOIDCConfig and an audience.")
	}
	source := auth.AuthzConfig
	if source == nil {
		return
	}
	if auth.AuthzConfigRef != nil {
		c.fail(finding.APIRefuses, toolhive.AuthzConfigRefPath, "a vMCP may not have both authzConfig and authzConfigRef.", "Remove one of the two.")
	}
	at := toolhive.IncomingAuthPath.Child("authzConfig")
	inline := source.Type == toolhive.AuthzInline
	if (source.Inline != nil) != inline || (source.ConfigMap != nil) == inline {
		c.fail(finding.APIRefuses, at.Child("type"), "the type, which is configMap by default, must name the one section that is set.",
			"Write type: inline with inline, or type: configMap with configMap.")
	}
}

// checkWayToLogIn checks that an auth server has an upstream provider, unless it can do without.
func (c serverCheck) checkWayToLogIn() {
	if server := c.spec.AuthServerConfig; server == nil || len(server.UpstreamProviders) > 0 {
		return
	}
	written := c.Specs.At(c.Config.In(toolhive.AuthServerPath))
	hasOtherGrant := !isBlank(written.Member("delegateClients")) || !isBlank(written.Member("inboundGrants")) ||
		len(matching(written, strings.Split("trustedIssuers.*.jwtBearerGrant", "."))) > 0
	if !hasOtherGrant || !c.Config.Release.Has(release.TokenOnlyAuthServer) {
		c.require(finding.APIRefuses, toolhive.AuthServerPath.Child("upstreamProviders"), "Add it.")
	}
}

func (c serverCheck) checkStorageSchema() {
	tls := toolhive.ConfigPath.Child("sessionStorage").Child("tls")
	if !isBlank(c.Specs.At(c.Config.In(tls))) && c.Config.Release.Has(release.NewFields) {
		c.fail(finding.APIRefuses, tls, "the operator sets this itself.", "Write it as spec.sessionStorage.tls.")
	}
	storage := c.spec.SessionStorage
	hasRedis := storage != nil && storage.Provider == "redis"
	if hasRedis && storage.Address == "" {
		c.require(finding.APIRefuses, toolhive.SpecPath.Child("sessionStorage").Child("address"), "Add the host and port of Redis.")
	}
	limits := c.spec.Config.RateLimiting
	if limits == nil {
		return
	}
	at := toolhive.ConfigPath.Child("rateLimiting")
	if !hasRedis && (storage == nil || !unfilled(storage.Provider)) {
		c.fail(finding.APIRefuses, at, "rate limits need Redis.", "Set spec.sessionStorage, with provider: redis.")
	}
	checkBuckets := func(at *toolhive.Path, buckets toolhive.Buckets, mayBeEmpty bool) {
		if buckets == (toolhive.Buckets{}) && !mayBeEmpty {
			c.fail(finding.APIRefuses, at, "no limit is set.", "Add shared or perUser.")
		}
		if buckets.PerUser != nil && c.spec.IncomingAuth.Type == toolhive.AuthAnonymous {
			c.fail(finding.APIRefuses, at.Child("perUser"), "a limit for each user needs incomingAuth of type oidc.", "Set that, or use shared.")
		}
	}
	checkBuckets(at, limits.Buckets, len(limits.Tools) > 0)
	for i, tool := range limits.Tools {
		checkBuckets(at.Child("tools").At(i), tool.Buckets, false)
		if !c.found.First("rate limit", tool.Name) {
			c.fail(finding.APIRefuses, at.Child("tools").At(i).Child("name"), text.Quote(tool.Name)+" has a limit already.", "Merge the two.")
		}
	}
}

// checkStandalone reports what the vmcp command refuses in the fields that the operator would fill in.
func (c serverCheck) checkStandalone() {
	config := &c.spec.Config
	c.checkConstraints(finding.PodExits, slices.Concat(standaloneConstraints, sharedConstraints))
	auth := toolhive.ConfigPath.Child("incomingAuth")
	if config.IncomingAuth.Type == toolhive.AuthOIDC {
		if config.IncomingAuth.OIDC == nil {
			c.require(finding.PodExits, auth.Child("oidc"), "Add it, with an issuer and an audience.")
		}
		c.checkConstraints(finding.PodExits, []constraint{{path: "config.incomingAuth.oidc", required: []string{"issuer", "audience"}}})
	}
	if storage := config.SessionStorage; config.RateLimiting != nil && (storage == nil || storage.Provider != "redis" && !unfilled(storage.Provider)) {
		c.fail(finding.PodExits, toolhive.ConfigPath.Child("rateLimiting"), "rate limits need Redis.", "Set sessionStorage, with provider: redis.")
	}
	if c.vmcp.Manifest().Unvalidated {
		c.checkStandaloneSections()
	}
}

// checkStandaloneSections only warns, since a file that lacks some may be a fragment of a configuration.
func (c serverCheck) checkStandaloneSections() {
	var missing []string
	for _, path := range []string{"name", "groupRef", "incomingAuth", "outgoingAuth", "aggregation.conflictResolution", "aggregation.conflictResolutionConfig"} {
		if len(matching(c.Specs.Of(c.Config.Root), strings.Split("config."+path, "."))) == 0 {
			missing = append(missing, path)
		}
	}
	if len(missing) > 0 {
		c.found.Add(finding.Finding{
			Place: c.Config.In(toolhive.ConfigPath), Key: "sections", Advisory: true,
			Message: fmt.Sprintf("the file lacks %s. The vmcp command has no default for %s, and would not start on this file alone.", strings.Join(missing, ", "), text.Agree(len(missing), "it", "them")),
			Remedy:  "Add " + text.Agree(len(missing), "it.", "them."),
		})
	}
}
