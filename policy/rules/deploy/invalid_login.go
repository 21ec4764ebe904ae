// The part of invalid-config that follows a user's login through the auth server's upstream providers.

package deploy

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

var upstreamFilterPath = toolhive.SpecPath.Child("authServerUpstreamFilter")

// checkCallbackHost checks that a browser comes back to the host that gave it the cookie of its login.
// It only warns, since ToolHive deploys such a vMCP.
func (c serverCheck) checkCallbackHost(at *toolhive.Path, provider, callback string) {
	server := c.spec.AuthServerConfig
	authorize := cmp.Or(server.AuthorizationEndpointBaseURL, server.Issuer)
	start, end := hostOf(authorize), hostOf(callback)
	if start == "" || end == "" || start == end || unfilled(authorize, callback) || !c.Config.Release.Has(release.LoginIsBoundToItsHost) {
		return
	}
	c.found.Add(finding.Finding{
		Place: c.Config.In(at), Key: finding.Key("callback", provider), Advisory: true,
		Message: fmt.Sprintf("a login starts at %s, and %s sends the browser back to %s. The login would fail, since its cookie stays with the first host.",
			text.Quote(start), text.Quote(provider), text.Quote(end)),
		Remedy: fmt.Sprintf("Give the provider a redirectUri on %s, or change authorizationEndpointBaseUrl.", text.Quote(start)),
	})
}

// hostOf returns the host of a URL as cookies compare it, or "".
func hostOf(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

func (c serverCheck) checkUpstreamFilter() {
	filter := c.spec.AuthServerUpstreamFilter
	if filter == nil || !c.Config.Release.Has(release.NewFields) {
		return
	}
	if c.spec.AuthServerConfig == nil {
		c.fail(finding.NotDeployed, upstreamFilterPath, "upstream providers are chosen, and the vMCP has no authServerConfig.", "Add that, or remove this.")
		return
	}
	for i, rule := range filter.Rules {
		c.checkChosenUpstreams(upstreamFilterPath.Child("rules").At(i).Child("upstreamProviders"), rule.UpstreamProviders)
	}
	c.checkChosenUpstreams(upstreamFilterPath.Child("defaultUpstreams"), filter.DefaultUpstreams)
}

// checkChosenUpstreams checks that each name is that of an upstream provider other than the first.
func (c serverCheck) checkChosenUpstreams(list *toolhive.Path, chosen []string) {
	providers := c.spec.AuthServerConfig.UpstreamNames()
	if len(providers) == 0 || unfilled(providers...) {
		return
	}
	optional := sets.New(providers[1:]...)
	for i, name := range chosen {
		switch at := list.At(i); {
		case name == providers[0]:
			c.fail(finding.NotDeployed, at, text.Quote(name)+" is the first upstream provider, which every user passes, so a filter may not name it.", "Remove it.")
		case !optional.Has(name) && !unfilled(name):
			near := c.found.Suggest(name, slices.Values(providers[1:]))
			c.fail(finding.NotDeployed, at, text.Quote(name)+" is none of the auth server's upstreamProviders.", near.Or("Name one of them."), near.AsValue(c.Config.In(at))...)
		}
	}
}
