package policy_test

import (
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// invalidPlaces returns the places at which invalid-config denies a vMCP that the caller has marked.
func invalidPlaces(t *testing.T, spec string, mark func(*toolhive.VirtualMCPServer)) string {
	w, change := fixture.Scenario("spec: {" + spec + "}").Stage(t)
	v, _ := change.New.(*toolhive.VirtualMCPServer)
	mark(v)
	var places []string
	for _, f := range w.Report(v).Findings {
		if f.Rule == policy.InvalidConfig && f.Level == policy.Deny {
			places = append(places, strings.TrimPrefix(f.Place.Path.String(), "spec."))
		}
	}
	return strings.Join(places, " ")
}

func TestWhatTheAPIServerRefusesIsDeniedOnlyWhereItHasNotLooked(t *testing.T) {
	const redis = "sessionStorage: {provider: redis, address: 'r:6379'}, "
	const bucket = "{maxTokens: 1, refillPeriod: 1m}"
	for spec, want := range map[string]string{
		"incomingAuth: null":                                     "incomingAuth",
		"incomingAuth: {}":                                       "incomingAuth.type",
		"incomingAuth: {type: none}":                             "incomingAuth.type",
		"incomingAuth: {type: oidc}":                             "incomingAuth.oidcConfigRef",
		"incomingAuth: {type: oidc, oidcConfigRef: {name: idp}}": "incomingAuth.oidcConfigRef.audience",
		"incomingAuth: {type: anonymous, authzConfig: {inline: {policies: ['permit(principal, action, resource);']}}}": "incomingAuth.authzConfig.type",
		"outgoingAuth: {source: static}":          "outgoingAuth.source",
		"outgoingAuth: {backends: {files: {}}}":   "outgoingAuth.backends.files.type",
		"replicas: -1":                            "replicas",
		"serviceType: Headless":                   "serviceType",
		"sessionStorage: {provider: redis}":       "sessionStorage.address",
		"config: {operational: {logLevel: info}}": "config.operational.logLevel",
		"config: {operational: {failureHandling: {partialFailureMode: bestEffort}}}":  "config.operational.failureHandling.partialFailureMode",
		"config: {operational: {failureHandling: {circuitBreaker: {timeout: 10ms}}}}": "config.operational.failureHandling.circuitBreaker.timeout",
		"config: {codeMode: {toolCallTimeout: -5s}}":                                  "config.codeMode.toolCallTimeout",
		"config: {backends: [{name: a, url: a.example.com, transport: sse}]}":         "config.backends[0].url",
		"config: {backends: [{name: a, url: 'https://a.example.com'}]}":               "config.backends[0].transport",
		"config: {optimizer: {embeddingService: 'http://tei', maxToolsToReturn: 51}}": "config.optimizer.maxToolsToReturn",
		"config: {rateLimiting: {shared: " + bucket + "}}":                            "config.rateLimiting",
		redis + "config: {rateLimiting: {perUser: " + bucket + "}}":                   "config.rateLimiting.perUser",
		redis + "config: {rateLimiting: {shared: {maxTokens: 0, refillPeriod: 1m}}}":  "config.rateLimiting.shared.maxTokens",
		redis + "replicas: 0, config: {rateLimiting: {shared: " + bucket + "}}":       "",
	} {
		if got := invalidPlaces(t, spec, func(v *toolhive.VirtualMCPServer) { v.Manifest().Unvalidated = true }); got != want {
			t.Errorf("%s: denied at %q, want %q", spec, got, want)
		}
		if got := invalidPlaces(t, spec, func(*toolhive.VirtualMCPServer) {}); got != "" {
			t.Errorf("%s: denied at %q, though its CRD has accepted it", spec, got)
		}
	}
}

func TestAStandaloneConfigurationHasOnlyVMCPsOwnRules(t *testing.T) {
	for config, want := range map[string]string{
		"optimizer: {hybridSearchSemanticRatio: 0.5}":                                                                                "",
		"operational: {failureHandling: {healthCheckInterval: 5s}}":                                                                  "",
		"operational: {failureHandling: {healthCheckTimeout: 0}}":                                                                    "",
		"incomingAuth: {type: local}, outgoingAuth: {source: inline}":                                                                "",
		"operational: {failureHandling: {healthCheckTimeout: 30}}":                                                                   "config.operational.failureHandling.healthCheckTimeout",
		"incomingAuth: {type: oidc, oidc: {issuer: 'https://idp'}}":                                                                  "config.incomingAuth.oidc.audience",
		"incomingAuth: {type: local, authz: {type: cedar}}":                                                                          "config.incomingAuth.authz.policies",
		"outgoingAuth: {source: inline, default: {type: bearerToken}}":                                                               "config.outgoingAuth.default.type",
		"sessionStorage: {provider: redis, address: 'r:6379'}, rateLimiting: {shared: {maxTokens: 1, refillPeriod: 1m}}":             "config.rateLimiting.shared.refillPeriod",
		"sessionStorage: {provider: redis, address: 'r:6379'}, rateLimiting: {shared: {maxTokens: 1, refillPeriod: {duration: 1m}}}": "",
		"rateLimiting: {shared: {maxTokens: 1, refillPeriod: {duration: 1m}}}":                                                       "config.rateLimiting",
	} {
		got := invalidPlaces(t, "config: {"+config+"}", func(v *toolhive.VirtualMCPServer) {
			v.Name = "any.name"
			v.Standalone = true
		})
		if got != want {
			t.Errorf("%s: denied at %q, want %q", config, got, want)
		}
	}
}
