package resolve

import (
	"cmp"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// Inline reports whether the operator writes the group's members, and their
// credentials, into the vMCP's configuration. Otherwise the vMCP discovers them.
func (e *Config) Inline() bool {
	return e.VMCP != nil && e.VMCP.Spec.OutgoingAuth.Source == toolhive.SourceInline
}

// AuthConfig returns the MCPExternalAuthConfig of that name, or nil.
func (e *Config) AuthConfig(name string) *toolhive.MCPExternalAuthConfig {
	config, _ := e.Namespace.Get(toolhive.Ref{Kind: toolhive.KindAuthConfig, Name: name}).(*toolhive.MCPExternalAuthConfig)
	return config
}

// CanUse reports whether a vMCP can use some credentials. If not, only a backend's own proxy can.
func (e *Config) CanUse(credentials *toolhive.MCPExternalAuthConfig) bool {
	switch credentials.Spec.Type {
	case toolhive.OBO:
		return e.Release.Has(release.OnBehalfOf)
	case toolhive.BearerToken, toolhive.EmbeddedAuthServer:
		return e.Release.Has(release.EveryTypeIsSupported)
	default:
		return true
	}
}

// credentialsFor returns the name of the MCPExternalAuthConfig that the vMCP uses
// for a backend, or "". Own is the one that the backend's workload names.
func (e *Config) credentialsFor(b *Backend, own string) string {
	if e.VMCP == nil {
		return own
	}
	auth := &e.VMCP.Spec.OutgoingAuth
	chosen := cmp.Or(own, auth.Default.ConfigName())
	if choice, named := auth.Backends[b.Name]; named {
		chosen = choice.ConfigName()
	}
	discovered := b.Workload != nil && !e.Inline()
	if discovered && (own != "" || chosen == "" || !e.Release.Has(release.DiscoveryKeepsCredentials)) {
		return own
	}
	return chosen
}

// authenticate adds to the endpoint the credentials that the vMCP would use, from stored objects alone.
func (r resolver) authenticate(b *Backend, own string) {
	name := r.credentialsFor(b, own)
	if name == "" {
		return
	}
	config, _ := r.Namespace.Stored(toolhive.Ref{Kind: toolhive.KindAuthConfig, Name: name}).(*toolhive.MCPExternalAuthConfig)
	switch {
	case config == nil:
		b.giveUp("its MCPExternalAuthConfig %s does not exist yet", text.Quote(name))
	case config.Spec.Type == toolhive.HeaderInjection:
		b.Endpoint.Headers = append(b.Endpoint.Headers, headerOf(config.Spec.HeaderInjection))
	case config.Spec.Type != toolhive.Unauthenticated:
		b.giveUp("it needs an end user's token (MCPExternalAuthConfig %s has type %s)", text.Quote(name), text.Quote(config.Spec.Type))
	}
}

func headerOf(h toolhive.SecretHeader) Header {
	return Header{Name: h.HeaderName, Secret: h.ValueSecretRef}
}

// forwardedHeaders returns the headers in the order of setting: a later one replaces an earlier.
func forwardedHeaders(f *toolhive.HeaderForward) []Header {
	var headers []Header
	for _, name := range slices.Sorted(maps.Keys(f.AddPlaintextHeaders)) {
		headers = append(headers, Header{Name: name, Value: f.AddPlaintextHeaders[name]})
	}
	for _, h := range f.AddHeadersFromSecret {
		headers = append(headers, headerOf(h))
	}
	return headers
}
