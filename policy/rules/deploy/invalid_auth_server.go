// The part of invalid-config that reads spec.authServerConfig.

package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

var (
	defaultScopes = []string{"openid", "profile", "email", "offline_access"}
	// reservedParameters are those of an authorization request that the auth server sets itself.
	reservedParameters = []string{"client_id", "code_challenge", "code_challenge_method", "nonce", "redirect_uri", "response_type", "scope", "state"}
)

const useHTTPS = "Use https, or set authServerConfig.insecureAllowHTTP: true."

func (c serverCheck) checkAuthServer() {
	server := c.spec.AuthServerConfig
	if server == nil {
		return
	}
	c.checkIssuerURL(toolhive.AuthServerPath.Child("issuer"), server.Issuer, finding.NotDeployed)
	c.checkIssuerURL(toolhive.AuthServerPath.Child("authorizationEndpointBaseUrl"), server.AuthorizationEndpointBaseURL, finding.PodExits)
	c.checkTokenLifespans(&server.TokenLifespans)
	c.checkTokenStorage(&server.Storage)
	ttlPath := toolhive.AuthServerPath.Child("cimd").Child("cacheFallbackTtl")
	if ttl, ok := c.duration(ttlPath, server.CIMD.CacheFallbackTTL); ok && ttl == 0 && server.CIMD.Enabled {
		c.fail(finding.PodExits, ttlPath, "the time must be above zero.", "Remove it to get the default.")
	}
	if c.Config.Release.Has(release.ConfidentialClients) {
		c.checkConfidentialClients(server)
	}
	if c.Config.Release.Has(release.TrustedIssuers) {
		c.checkTrustedIssuers(server)
	}

	auth := &c.spec.IncomingAuth
	if auth.Type != toolhive.AuthOIDC || auth.OIDCConfigRef == nil {
		f := finding.NotDeployed.At(c.Config.In(toolhive.IncomingAuthPath.Child("type")), "an auth server needs incomingAuth of type oidc.",
			"Set that, with an oidcConfigRef whose issuer is the auth server's.")
		f.Masks = true
		c.found.Add(f)
		return
	}
	c.checkOwnIssuer(server)
	c.checkAudience(auth.OIDCConfigRef)
	c.checkScopes(toolhive.AuthServerPath.Child("baselineClientScopes"), server.BaselineClientScopes, finding.PodExits)
	for i := range server.UpstreamProviders {
		c.checkUpstream(toolhive.AuthServerPath.Child("upstreamProviders").At(i), &server.UpstreamProviders[i])
	}
	if c.Config.Release.Has(release.DelegateClients) {
		c.checkDelegateClients(server.DelegateClients)
	}
}

// isLoopback reports whether a URL leads to the machine itself.
func isLoopback(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// isSecureURL reports whether a URL has a host, and uses https, or http where that is allowed or stays on the machine.
func isSecureURL(raw string, allowHTTP bool) bool {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && (allowHTTP || isLoopback(u))
}

// acceptsURL is isSecureURL for an address that vmcp dials. A variable in its pod can lift that check.
func (c serverCheck) acceptsURL(raw string, allowHTTP bool) bool {
	return isSecureURL(raw, allowHTTP || c.pod.MaySet("INSECURE_DISABLE_URL_VALIDATION"))
}

func (c serverCheck) checkIssuerURL(at *toolhive.Path, issuer string, o finding.Failure) {
	switch trimmed := strings.TrimRight(issuer, "/"); {
	case issuer == "":
	case !isSecureURL(issuer, c.spec.AuthServerConfig.InsecureAllowHTTP):
		c.fail(o, at, text.Quote(issuer)+" is not an https URL.", useHTTPS)
	case trimmed != issuer:
		f := finding.APIRefuses.At(c.Config.In(at), "the URL may not end in a slash.", "Remove the slash.", finding.CertainFix(finding.Set(c.Config.In(at), trimmed))...)
		f.Masks = true
		c.found.Add(f)
	}
}

// checkOwnIssuer checks that the vMCP accepts the tokens that its auth server issues.
func (c serverCheck) checkOwnIssuer(server *toolhive.AuthServer) {
	config := c.Config.OIDCConfig
	if config == nil {
		return
	}
	accepted := "https://kubernetes.default.svc"
	if provider := cmp.Or(config.Spec.Inline, config.Spec.KubernetesServiceAccount); provider != nil {
		accepted = cmp.Or(provider.Issuer, accepted)
	}
	if accepted != server.Issuer && !unfilled(accepted) {
		c.failWith(config, finding.NotDeployed, toolhive.AuthServerPath.Child("issuer"),
			fmt.Sprintf("the auth server issues tokens as %s, and %s accepts only those of %s.", text.Quote(server.Issuer), toolhive.RefTo(config), text.Quote(accepted)),
			"Give both the same issuer.")
	}
}

// resourceURL returns the one audience for which the auth server issues tokens.
func (c serverCheck) resourceURL() string {
	byDefault := fmt.Sprintf("http://%s.%s.svc.cluster.local:4483", c.vmcp.Name, c.vmcp.Namespace)
	return cmp.Or(c.spec.IncomingAuth.OIDCConfigRef.ResourceURL, byDefault)
}

// mayBeResourceURL reports whether an audience is resourceURL, or could be. A file may not tell its namespace.
func (c serverCheck) mayBeResourceURL(audience string) bool {
	if written := c.spec.IncomingAuth.OIDCConfigRef.ResourceURL; written != "" {
		return audience == written || unfilled(written)
	}
	inSomeNamespace := strings.HasPrefix(audience, "http://"+c.vmcp.Name+".") && strings.HasSuffix(audience, ".svc.cluster.local:4483")
	return audience == c.resourceURL() || unfilled(c.vmcp.Name) || inSomeNamespace && c.vmcp.UID == ""
}

func (c serverCheck) checkAudience(ref *toolhive.OIDCConfigRef) {
	if !c.mayBeResourceURL(ref.Audience) {
		c.fail(finding.NotDeployed, oidcConfigRefPath.Child("audience"),
			fmt.Sprintf("the auth server issues tokens only for the resourceUrl, %s, and the audience is %s.", text.Quote(c.resourceURL()), text.Quote(ref.Audience)),
			"Set both audience and resourceUrl to the vMCP's public URL.")
	}
	isAudience := isSecureURL(c.resourceURL(), true) && !strings.Contains(ref.ResourceURL, "#")
	if ref.ResourceURL != "" && !isAudience {
		c.fail(finding.PodExits, oidcConfigRefPath.Child("resourceUrl"), text.Quote(ref.ResourceURL)+" is not an http or https URL with no fragment.", "Write the vMCP's public URL.")
	}
}

// checkScopes reports those of some scopes that the auth server does not offer.
func (c serverCheck) checkScopes(list *toolhive.Path, scopes []string, o finding.Failure) {
	offered := c.spec.IncomingAuth.OIDCConfigRef.Scopes
	if len(offered) == 0 {
		offered = defaultScopes
	}
	if unfilled(offered...) {
		return
	}
	isOffered := sets.New(offered...)
	for i, scope := range scopes {
		if !isOffered.Has(scope) {
			c.fail(o, list.At(i), fmt.Sprintf("the auth server does not offer the scope %s.", text.Quote(scope)), "Add it to incomingAuth.oidcConfigRef.scopes, or remove it.")
		}
	}
}

func (c serverCheck) checkUpstream(at *toolhive.Path, upstream *toolhive.UpstreamProvider) {
	server := c.spec.AuthServerConfig
	if upstream.Name == "default" && len(server.UpstreamProviders) > 1 {
		c.fail(finding.PodExits, at.Child("name"), `only a sole upstream provider may be named "default".`, "Rename it.")
	}
	client := upstream.OAuth2Config
	section := at.Child("oauth2Config")
	if upstream.Type == "oidc" {
		client = upstream.OIDCConfig
		section = at.Child("oidcConfig")
	}
	if client == nil {
		c.fail(finding.NotDeployed, section, fmt.Sprintf("the upstream provider %s has no %s.", text.Quote(upstream.Name), section.Key), "Add it, or correct the type.")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(client.AdditionalAuthorizationParams)) {
		if slices.Contains(reservedParameters, name) {
			parameter := section.Child("additionalAuthorizationParams").Child(name)
			c.fail(finding.NotDeployed, parameter, "the auth server sets this parameter itself.", "Remove it.", finding.PossibleFix(finding.Remove(c.Config.In(parameter)))...)
		}
	}

	allowHTTP := server.InsecureAllowHTTP || client.InsecureAllowHTTP
	checkEndpoint := func(field, endpoint string) {
		if endpoint != "" && !c.acceptsURL(endpoint, allowHTTP) {
			c.fail(finding.PodExits, section.Child(field), text.Quote(endpoint)+" is not an https URL.", useHTTPS)
		}
	}
	checkEndpoint("authorizationEndpoint", client.AuthorizationEndpoint)
	checkEndpoint("tokenEndpoint", client.TokenEndpoint)
	redirect := cmp.Or(client.RedirectURI, strings.TrimRight(c.resourceURL(), "/")+"/oauth/callback")
	if !isRedirectURI(redirect, allowHTTP) && !unfilled(redirect) {
		c.fail(finding.PodExits, section.Child("redirectUri"), fmt.Sprintf("%s would send users back to %s, which is not an https URL with no fragment.", text.Quote(upstream.Name), text.Quote(redirect)),
			"Write an https URL here, or in incomingAuth.oidcConfigRef.resourceUrl and leave this out.")
	}
	// The default resourceUrl has the namespace in it, which a file may not tell.
	if client.RedirectURI != "" || c.spec.IncomingAuth.OIDCConfigRef.ResourceURL != "" {
		c.checkCallbackHost(section.Child("redirectUri"), upstream.Name, redirect)
	}
}

func isRedirectURI(raw string, allowHTTP bool) bool {
	u, err := url.Parse(raw)
	return err == nil && u.Fragment == "" && isSecureURL(raw, allowHTTP || strings.HasSuffix(u.Hostname(), ".localhost"))
}

func (c serverCheck) checkTokenLifespans(lifespans *toolhive.TokenLifespans) {
	check := func(field string, written toolhive.Duration, least, most time.Duration, bounds string) {
		at := toolhive.AuthServerPath.Child("tokenLifespans").Child(field)
		switch length, parses := written.Value(); {
		case !written.Written || parses && length == 0:
		case !parses || length < least || length > most:
			c.fail(finding.PodExits, at, fmt.Sprintf("%s is not a duration from %s.", text.Quote(written.Text), bounds), "Correct it, or remove it to get the default.")
		}
	}
	check("accessTokenLifespan", lifespans.AccessTokenLifespan, time.Minute, 24*time.Hour, "1m to 24h")
	check("refreshTokenLifespan", lifespans.RefreshTokenLifespan, time.Hour, 720*time.Hour, "1h to 720h")
	check("authCodeLifespan", lifespans.AuthCodeLifespan, 30*time.Second, 10*time.Minute, "30s to 10m")
}

func (c serverCheck) checkTokenStorage(storage *toolhive.TokenStorage) {
	if storage.Type != "redis" {
		return
	}
	at := toolhive.AuthServerPath.Child("storage").Child("redis")
	if storage.Redis == nil {
		c.fail(finding.NotDeployed, at, "the storage has type redis, and no redis section.", "Add it, or use type: memory.")
		return
	}
	if sentinel := storage.Redis.SentinelConfig; sentinel != nil && len(sentinel.SentinelAddrs) == 0 && sentinel.SentinelService == nil {
		c.fail(finding.NotDeployed, at.Child("sentinelConfig"), "no sentinel is named.", "Set sentinelAddrs or sentinelService.")
	}
}

func (c serverCheck) checkConfidentialClients(server *toolhive.AuthServer) {
	if !server.AllowConfidentialClientRegistration && len(server.DelegateClients) == 0 {
		return
	}
	const problem = "clients with a secret may not use plain http."
	switch {
	case server.InsecureAllowHTTP:
		c.fail(finding.NotDeployed, toolhive.AuthServerPath.Child("insecureAllowHTTP"), problem, "Remove it, and use https.")
	case strings.HasPrefix(server.Issuer, "http://") && isSecureURL(server.Issuer, false) && !server.InsecureAllowConfidentialOverLoopbackHTTP:
		c.fail(finding.NotDeployed, toolhive.AuthServerPath.Child("issuer"), problem, "Use https, or set insecureAllowConfidentialOverLoopbackHTTP: true.")
	}
	for i, redirect := range server.ForceConfidentialRedirectURIs {
		if u, err := url.Parse(redirect); err != nil || isLoopback(u) || !isRedirectURI(redirect, false) {
			c.fail(finding.PodExits, toolhive.AuthServerPath.Child("forceConfidentialRedirectUris").At(i), text.Quote(redirect)+" is not a public https URL with no fragment.", "Correct it, or remove it.")
		}
	}
}

func (c serverCheck) checkDelegateClients(clients []toolhive.DelegateClient) {
	for i, client := range clients {
		at := toolhive.AuthServerPath.Child("delegateClients").At(i)
		if !c.found.First("delegate client", client.ClientID) {
			c.fail(finding.NotDeployed, at.Child("clientId"), fmt.Sprintf("an earlier client also has the id %s.", text.Quote(client.ClientID)), "Merge the two.")
		}
		c.checkScopes(at.Child("scopes"), client.Scopes, finding.NotDeployed)
		for j, audience := range client.Audiences {
			if !c.mayBeResourceURL(audience) {
				c.fail(finding.NotDeployed, at.Child("audiences").At(j), fmt.Sprintf("the auth server issues no tokens for %s.", text.Quote(audience)),
					fmt.Sprintf("Name only the resourceUrl, %s.", text.Quote(c.resourceURL())))
			}
		}
	}
}

func (c serverCheck) checkTrustedIssuers(server *toolhive.AuthServer) {
	for i, trusted := range server.TrustedIssuers {
		at := toolhive.AuthServerPath.Child("trustedIssuers").At(i).Child("issuerUrl")
		issuer := text.Quote(trusted.IssuerURL)
		switch {
		case trusted.IssuerURL == server.Issuer:
			c.fail(finding.NotDeployed, at, issuer+" is the auth server itself.", "Remove this entry.")
		case !c.found.First("trusted issuer", trusted.IssuerURL):
			c.fail(finding.NotDeployed, at, issuer+" is listed twice.", "Merge the two entries.")
		case !isSecureURL(trusted.IssuerURL, trusted.InsecureAllowHTTP):
			c.fail(finding.NotDeployed, at, issuer+" is not an https URL.", "Use https, or set insecureAllowHTTP: true in this entry.")
		}
	}
}
