package generate

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

const (
	loginIssuer = "'https://login.example.com'"
	permitAll   = "permit(principal, action, resource);"
	forbidWrite = `forbid(principal, action == Action::"call_tool", resource == Tool::"files_write");`
)

// incomingAuth varies who may call: the identity provider and the Cedar policies.
func incomingAuth(d *draft) {
	d.files()
	if d.chance(0.6) {
		d.login(d.usually(loginIssuer, "'http://login.example.com'", "login.example.com", "''", "'https://login.example.com/realms/a'"))
		if d.odd() {
			d.spec("incomingAuth: {type: anonymous}")
		}
	}
	if d.chance(0.7) {
		d.authorization()
	}
}

// login requires a token of issuer.
func (d *draft) login(issuer string) {
	d.add("MCPOIDCConfig", "login", "type: inline, inline: "+mapping(
		"issuer: "+issuer,
		d.maybe(0.5, "clientId: c"),
		d.maybe(0.2, d.usually("", "insecureAllowHTTP: true", "jwksUrl: 'http://login.example.com/keys'", "jwksUrl: keys")),
	))
	d.spec("incomingAuth: {type: oidc, oidcConfigRef: {name: login, audience: 'https://mcp.example.com'}}")
}

func (d *draft) authorization() {
	policies := toJSON([]string{permitAll, d.usually(forbidWrite,
		"forbid(principal, action, resource", "", "// only a comment", permitAll+" "+forbidWrite,
		`forbid(principal, action, resource == Tool::"write");`,
		"forbid(principal, action, resource) unless { resource.readOnlyHint };",
		"forbid(principal, action, resource) when { resource has destructiveHint && resource.destructiveHint };",
	)})
	entities := d.usually("[]", "{}", "not json", `[{"uid":"x"}]`)
	cedar := fmt.Sprintf(`{"policies": %s, "entities_json": %q}`, policies, entities)
	switch d.pick("inline", "inline", "configMap", "reference") {
	case "inline":
		d.spec("incomingAuth: {authzConfig: {type: inline, inline: %s}}", mapping(
			"policies: "+policies, fmt.Sprintf("entitiesJson: %q", entities), d.maybe(0.3, d.usually("", "primaryUpstreamProvider: corp"))))
	case "configMap":
		file := d.usually(`{"version": "1.0", "type": "cedarv1", "cedar": `+cedar+"}", cedar, "", `{"version": "1.0", "type": "cedarv1", "cedar": {"policies": []}}`)
		d.addCore("ConfigMap", "policies", fmt.Sprintf("data: {%s: %q}", d.usually("authz.json", "policies.json"), file))
		d.spec("incomingAuth: {authzConfig: {type: configMap, configMap: {name: policies}}}")
	case "reference":
		d.add("MCPAuthzConfig", "policies", d.usually("type: cedarv1, config: "+cedar,
			"type: cedar, config: "+cedar, "type: cedarv1, config: {policies: []}",
			"type: httpv1, config: {http: {url: 'https://pdp.example.com'}, claim_mapping: standard}"))
		d.spec("incomingAuth: {authzConfigRef: {name: policies}}")
	}
}

// outgoingAuth varies where a backend's credentials are named, and their type.
// The backend demands its header only where vmcp could send one without a user.
func outgoingAuth(d *draft) {
	d.files()
	credentialType := d.usually("headerInjection", credentialTypes...)
	if credentialType == "tokenExchange" && d.chance(0.6) {
		d.login(loginIssuer)
	}
	ref := d.credentials("key", credentialType)
	source := d.pick("discovered", "inline")
	place := map[string]string{"discovered": "own", "inline": "backends"}[source]
	auth := d.usually("{type: externalAuthConfigRef, externalAuthConfigRef: "+ref+"}",
		"{type: discovered}", "{type: externalAuthConfigRef}", "{type: discovered, externalAuthConfigRef: "+ref+"}")
	d.spec("outgoingAuth: {source: %s}", source)

	var fields string
	switch d.usually(place, "own", "backends", "default", "misspelt", "forward") {
	case "own":
		fields = "externalAuthConfigRef: " + ref
	case "backends":
		d.spec("outgoingAuth: {backends: {locked: %s}}", auth)
	case "default":
		d.spec("outgoingAuth: {default: %s}", auth)
	case "misspelt":
		d.spec("outgoingAuth: {backends: {lokced: %s}}", auth)
	case "forward":
		fields = "headerForward: {addPlaintextHeaders: {X-Key: sesame}}"
	}
	locked := d.backend(cluster.MCPServerEntry, "locked", fields, readTool)
	if credentialType == "headerInjection" {
		annotate(locked, recording.RequireHeader, "X-Key: sesame")
	}
}

// authServer varies the vMCP's own authorization server, and what must agree with it.
func authServer(d *draft) {
	d.oddness = 0.12
	d.files()
	issuer := d.usually("'https://mcp.example.com'", "'http://mcp.example.com'", "'http://localhost:9000'", "'https://mcp.example.com/auth'")
	d.login(d.usually(issuer, loginIssuer))
	if d.odd() {
		d.spec("incomingAuth: {type: anonymous, oidcConfigRef: null}")
	}
	d.spec("incomingAuth: {%s}", d.usually("oidcConfigRef: {name: login, audience: 'https://mcp.example.com', resourceUrl: 'https://mcp.example.com'}",
		"oidcConfigRef: {name: login, audience: vmcp}", "oidcConfigRef: {name: login, audience: vmcp, resourceUrl: 'https://mcp.example.com'}"))
	upstreams := []string{d.oauth2Upstream("corp")}
	if d.chance(0.3) {
		upstreams = append(upstreams, d.oauth2Upstream(d.usually("partner", "default")))
	}
	d.spec("authServerConfig: %s", mapping(
		"issuer: "+issuer,
		"upstreamProviders: "+list(upstreams...),
		d.usually("", "insecureAllowHTTP: true", "primaryUpstreamProvider: other", "primaryUpstreamProvider: corp",
			"baselineClientScopes: [admin]", "baselineClientScopes: [openid]", "authorizationEndpointBaseUrl: 'http://login.example.com'",
			"storage: {type: redis}", "cimd: {enabled: true, cacheFallbackTtl: 0s}"),
		d.maybe(0.3, "tokenLifespans: {accessTokenLifespan: "+d.usually("1h", "0s", "1ms", "9999999h")+"}"),
	))
	if d.chance(0.3) {
		d.spec("incomingAuth: {authzConfig: {type: inline, inline: {policies: [%q]}}}", permitAll)
	}
	if d.chance(0.3) {
		d.add("MCPExternalAuthConfig", "user", "type: upstreamInject, upstreamInject: {providerName: "+d.usually("corp", "other")+"}")
		d.spec("outgoingAuth: {source: inline, default: {type: externalAuthConfigRef, externalAuthConfigRef: {name: user}}}")
	}
}

// oauth2Upstream is a provider that vmcp need not reach in order to start.
func (d *draft) oauth2Upstream(name string) string {
	return mapping("name: "+name, "type: oauth2", "oauth2Config: "+mapping(
		"clientId: c, authorizationEndpoint: 'https://login.example.com/authorize', userInfo: {endpointUrl: 'https://login.example.com/me'}",
		"tokenEndpoint: "+d.usually("'https://login.example.com/token'", "'http://login.example.com/token'"),
		d.usually("", "redirectUri: callback", "redirectUri: 'http://mcp.example.com/oauth/callback'",
			"additionalAuthorizationParams: {state: x}", "additionalAuthorizationParams: {prompt: consent}"),
	))
}
