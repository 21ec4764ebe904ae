// The part of invalid-config that reads spec.incomingAuth and spec.outgoingAuth,
// and the objects that they refer to.

package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

var oidcConfigRefPath = toolhive.IncomingAuthPath.Child("oidcConfigRef")

func (c serverCheck) checkIncomingAuth() {
	if config := c.Config.OIDCConfig; config != nil && config.Spec.Inline != nil {
		c.checkCABundle(config, oidcConfigRefPath, config.Spec.Inline.CABundleRef)
		if c.checkOIDCURLs(config) && c.spec.IncomingAuth.Type == toolhive.AuthOIDC {
			c.checkOIDCProvider(config)
		}
	}
	if config := c.Config.AuthzConfig; config != nil && c.Config.Release.Has(release.AuthzConfigRef) {
		c.checkAuthzConfig(config)
	}
	c.checkPrimaryUpstream()
}

// checkOIDCURLs reports whether the operator accepts the URLs of an identity provider. It makes no exception for localhost.
func (c serverCheck) checkOIDCURLs(config *toolhive.MCPOIDCConfig) bool {
	if !c.Config.Release.Has(release.OIDCURLsAreChecked) {
		return true
	}
	provider := config.Spec.Inline
	for _, address := range []string{provider.Issuer, provider.JWKSURL} {
		plainHTTP := strings.HasPrefix(strings.ToLower(address), "http:")
		if address == "" || isSecureURL(withoutVariables(address), true) && (!plainHTTP || provider.InsecureAllowHTTP) {
			continue
		}
		c.failWith(config, finding.NotDeployed, oidcConfigRefPath, fmt.Sprintf("%s has the address %s, which is not an https URL.", toolhive.RefTo(config), text.Quote(address)), allowHTTPProvider)
		return false
	}
	return true
}

const allowHTTPProvider = "Use https, or set insecureAllowHTTP: true in it for an http URL."

func (c serverCheck) checkOIDCProvider(config *toolhive.MCPOIDCConfig) {
	provider := config.Spec.Inline
	ref := toolhive.RefTo(config)
	if provider.Issuer == "" {
		c.failWith(config, finding.PodExits, oidcConfigRefPath, ref.String()+" has no issuer.", "Set its inline.issuer.")
		return
	}
	// An auth server has the keys itself, and an opaque token needs none.
	needsKeys := c.spec.AuthServerConfig == nil && provider.IntrospectionURL == ""
	source := cmp.Or(provider.JWKSURL, provider.Issuer)
	if !needsKeys || c.acceptsURL(withoutVariables(source), provider.InsecureAllowHTTP) {
		return
	}
	c.found.Add(finding.Finding{
		Place: c.Config.In(oidcConfigRefPath), Key: finding.Key("keys", source), Related: []toolhive.Ref{ref}, Widespread: true,
		Message: fmt.Sprintf("%s has its keys at %s, which is not an https URL. The vMCP would refuse every caller.", ref, text.Quote(source)),
		Remedy:  allowHTTPProvider,
	})
}

func (c serverCheck) checkAuthzConfig(config *toolhive.MCPAuthzConfig) {
	ref := toolhive.RefTo(config)
	if config.Spec.Type != toolhive.CedarV1 {
		problem := fmt.Sprintf("%s has type %s, and a vMCP can use only %s.", ref, text.Quote(config.Spec.Type), toolhive.CedarV1)
		c.failBefore(release.EveryTypeIsSupported, finding.NotDeployed.At(c.Config.In(toolhive.AuthzConfigRefPath), problem, "Refer to one of that type."), ref)
	}
}

// checkPrimaryUpstream checks the name of the provider whose claims the policies read.
func (c serverCheck) checkPrimaryUpstream() {
	auth := &c.spec.IncomingAuth
	server := c.spec.AuthServerConfig
	var name string
	var at *toolhive.Path
	switch {
	case auth.AuthzConfig == nil && (auth.AuthzConfigRef == nil || !c.Config.Release.Has(release.AuthzConfigRef)):
	case server != nil && server.PrimaryUpstreamProvider != "":
		name = server.PrimaryUpstreamProvider
		at = toolhive.AuthServerPath
	case auth.AuthzConfig != nil && auth.AuthzConfig.Inline != nil:
		name = auth.AuthzConfig.Inline.PrimaryUpstreamProvider
		at = toolhive.IncomingAuthPath.Child("authzConfig").Child("inline")
	}
	at = at.Child("primaryUpstreamProvider")
	switch {
	case name == "":
	case server == nil:
		c.fail(finding.NotDeployed, at, "an upstream provider is named, and the vMCP has no authServerConfig.", "Remove it.", finding.PossibleFix(finding.Remove(c.Config.In(at)))...)
	case c.lacksUpstream(name):
		near := c.found.Suggest(name, slices.Values(server.UpstreamNames()))
		c.fail(finding.NotDeployed, at, text.Quote(name)+" is none of the auth server's upstreamProviders.", near.Or("Name one of them."), near.AsValue(c.Config.In(at))...)
	}
}

// lacksUpstream reports whether the auth server surely has no upstream provider of that name.
func (c serverCheck) lacksUpstream(name string) bool {
	names := c.spec.AuthServerConfig.UpstreamNames()
	return !slices.Contains(names, name) && !unfilled(names...) && !unfilled(name)
}

func (c serverCheck) checkOutgoingAuth() {
	for at, choice := range c.spec.OutgoingAuth.Choices {
		c.checkChoice(at, choice)
	}
	for _, member := range c.Config.Namespace.Members(c.vmcp.Group()) {
		c.checkEntryCABundle(member)
		if _, chosen := c.spec.OutgoingAuth.Backends[member.GetName()]; c.Config.Inline() && !chosen {
			c.checkInlineOwnAuth(member)
		}
	}
}

func (c serverCheck) checkChoice(at *toolhive.Path, choice toolhive.BackendAuth) {
	place := c.Config.In(at)
	if choice.Type == toolhive.ChoiceDiscovered && c.Config.Inline() {
		c.failBefore(release.InlineConfigIsSound, finding.PodExits.At(place.Child("type"), "the type discovered does not work under source: inline.",
			"Remove this entry, or name an MCPExternalAuthConfig.", finding.PossibleFix(finding.Remove(place))...))
	}
	if choice.Type == toolhive.ChoiceByReference && choice.ConfigName() == "" {
		c.fail(finding.NotDeployed, at.Child("externalAuthConfigRef"), "the type is externalAuthConfigRef, and no MCPExternalAuthConfig is named.",
			"Add externalAuthConfigRef: {name: NAME}.")
	}
	config := c.Config.AuthConfig(choice.ConfigName())
	if config == nil {
		return
	}
	ref := toolhive.RefTo(config)
	name := at.Child("externalAuthConfigRef").Child("name")
	if !c.Config.CanUse(config) {
		c.failWith(config, finding.NotDeployed, name, fmt.Sprintf("%s has type %s, which a vMCP cannot use.", ref, config.Spec.Type),
			"Use one of another type. To send a fixed token, use headerInjection with the header Authorization.")
	}
	if c.Config.AmbiguousProvider(config) && !c.Config.Inline() {
		c.failWith(config, finding.PodExits, name, ref.String()+" does not say which of the auth server's upstream providers to use.", "Set its xaa.subjectProviderName.")
	}
	if problem := c.upstreamProblem(config); problem != "" {
		c.failWith(config, finding.NotDeployed, name, fmt.Sprintf("%s %s.", ref, problem), addUpstream)
	}
}

const addUpstream = "Add that provider to authServerConfig.upstreamProviders, or use other credentials."

// upstreamProblem says why credentials of type upstreamInject cannot work in this vMCP, or returns "".
func (c serverCheck) upstreamProblem(config *toolhive.MCPExternalAuthConfig) string {
	provider := config.Spec.UpstreamInject.ProviderName
	if config.Spec.Type != toolhive.UpstreamInject || c.spec.AuthServerConfig != nil && !c.lacksUpstream(provider) {
		return ""
	}
	return fmt.Sprintf("sends the token of the upstream provider %s, which the vMCP does not have", text.Quote(provider))
}

// checkInlineOwnAuth checks a member's own credentials, which the operator copies into the vMCP's configuration.
func (c serverCheck) checkInlineOwnAuth(member toolhive.Workload) {
	own := c.Config.AuthConfig(member.Body().Spec.ExternalAuthConfigRef.Name)
	if own == nil {
		return
	}
	source := c.Config.In(toolhive.OutgoingAuthPath.Child("source"))
	related := []toolhive.Ref{toolhive.RefTo(member), toolhive.RefTo(own)}
	subject := fmt.Sprintf("%s has its own credentials, %s,", related[0], related[1])
	if problem := c.upstreamProblem(own); problem != "" {
		f := finding.NotDeployed.At(source, fmt.Sprintf("%s which %s.", subject, problem), addUpstream)
		f.Related = related
		c.found.Add(f)
	}

	var variable string
	switch {
	case own.Spec.Type == toolhive.HeaderInjection:
		variable = "TOOLHIVE_HEADER_INJECTION_VALUE_"
	case own.Spec.Type == toolhive.TokenExchange && own.Spec.TokenExchange.ClientSecretRef != nil:
		variable = "TOOLHIVE_TOKEN_EXCHANGE_CLIENT_SECRET_"
	}
	// The operator gives the pod the Secret of any credentials that the vMCP itself names.
	if variable == "" || c.vmcp.Refers(related[1]) || c.pod.MaySet(variable) {
		return
	}
	choice := toolhive.BackendAuth{Type: toolhive.ChoiceByReference, ExternalAuthConfigRef: toolhive.NameRef{Name: own.Name}}
	entry := c.Config.In(toolhive.OutgoingAuthPath.Child("backends").Child(member.GetName()))
	f := finding.PodExits.At(source, subject+" and under inline the operator does not give the pod their Secret.",
		fmt.Sprintf("Name them under outgoingAuth.backends too, for %s.", text.Quote(member.GetName())), finding.CertainFix(finding.Set(entry, choice))...)
	c.failBefore(release.InlineConfigIsSound, f, related...)
}

func (c serverCheck) checkEntryCABundle(member toolhive.Workload) {
	ref := toolhive.RefTo(member)
	if ref.Kind != toolhive.KindServerEntry || member.Body().Spec.CABundleRef.ConfigMapRef.Name == "" {
		return
	}
	switch {
	case strings.Contains(ref.Name, "."):
		f := finding.NotDeployed.At(c.Config.In(toolhive.SpecPath.Child("groupRef")),
			ref.String()+" has a caBundleRef, and the volume that is named after the entry may not have a dot.", "Rename the entry.")
		c.failBefore(release.VolumeNamesLoseDots, f, ref)
	case c.Config.Inline() && c.Backend(ref.Name) != nil && member.Body().Status.Phase != "Failed":
		f := finding.PodExits.At(c.Config.In(toolhive.OutgoingAuthPath.Child("source")),
			ref.String()+" has a caBundleRef, which does not work under inline.", "Use source: discovered, or take the entry out of the group.")
		c.failBefore(release.InlineConfigIsSound, f, ref)
	}
}
