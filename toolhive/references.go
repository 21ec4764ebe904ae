package toolhive

import (
	"maps"
	"slices"
)

// Group returns the name of the vMCP's group, from wherever the manifest has it.
func (v *VirtualMCPServer) Group() string {
	if v.Spec.GroupRef.Name == "" && !v.Standalone {
		return v.Spec.Config.GroupRef
	}
	return v.Spec.GroupRef.Name
}

// IsAnonymous reports whether the vMCP takes everyone for one caller, who needs no token.
func (v *VirtualMCPServer) IsAnonymous() bool {
	if v.Standalone {
		return v.Spec.Config.IncomingAuth.Type == AuthAnonymous
	}
	return v.Spec.IncomingAuth.Type == AuthAnonymous
}

// PassthroughHeaders returns the names of the callers' headers that go on to the backends, and where they are listed.
func (v *VirtualMCPServer) PassthroughHeaders() ([]string, *Path) {
	if len(v.Spec.PassthroughHeaders) > 0 {
		return v.Spec.PassthroughHeaders, SpecPath.Child("passthroughHeaders")
	}
	return v.Spec.Config.PassthroughHeaders, ConfigPath.Child("passthroughHeaders")
}

// A Reference is a field that names another object.
type Reference struct {
	Ref Ref
	// Path leads to the name.
	Path *Path
}

// Paths of a vMCP's settings for authentication.
var (
	IncomingAuthPath = SpecPath.Child("incomingAuth")
	OutgoingAuthPath = SpecPath.Child("outgoingAuth")
	AuthServerPath   = SpecPath.Child("authServerConfig")
)

// SettingReferences returns the objects that the vMCP names for authentication,
// authorization, telemetry and embeddings. The operator needs each one to exist.
func (v *VirtualMCPServer) SettingReferences() []Reference {
	var references []Reference
	add := func(kind Kind, name string, field *Path) {
		if name != "" {
			references = append(references, Reference{Ref{kind, name}, field.Child("name")})
		}
	}
	spec := &v.Spec
	if ref := spec.IncomingAuth.OIDCConfigRef; ref != nil {
		add(KindOIDCConfig, ref.Name, IncomingAuthPath.Child("oidcConfigRef"))
	}
	if ref := spec.IncomingAuth.AuthzConfigRef; ref != nil {
		add(KindAuthzConfig, ref.Name, IncomingAuthPath.Child("authzConfigRef"))
	}
	if ref := spec.TelemetryConfigRef; ref != nil {
		add(KindTelemetryConfig, ref.Name, SpecPath.Child("telemetryConfigRef"))
	}
	if ref := spec.EmbeddingServerRef; ref != nil {
		add(KindEmbeddingServer, ref.Name, SpecPath.Child("embeddingServerRef"))
	}
	for path, choice := range spec.OutgoingAuth.Choices {
		add(KindAuthConfig, choice.ConfigName(), path.Child("externalAuthConfigRef"))
	}
	return references
}

// Choices yields the default, if there is one, and then each backend's choice in order of name.
func (o *OutgoingAuth) Choices(yield func(*Path, BackendAuth) bool) {
	if o.Default != (BackendAuth{}) && !yield(OutgoingAuthPath.Child("default"), o.Default) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(o.Backends)) {
		if !yield(OutgoingAuthPath.Child("backends").Child(name), o.Backends[name]) {
			return
		}
	}
}

// Refers reports whether the vMCP's own fields name an object.
func (v *VirtualMCPServer) Refers(ref Ref) bool {
	switch ref.Kind {
	case KindGroup:
		return v.Group() == ref.Name
	case KindDefinition:
		return slices.Contains(v.Spec.Config.CompositeToolRefs, NameRef{ref.Name})
	case KindToolConfig:
		return slices.ContainsFunc(v.Spec.Config.Aggregation.Tools, func(t WorkloadTools) bool {
			return t.ToolConfigRef != nil && t.ToolConfigRef.Name == ref.Name
		})
	case KindAuthConfig, KindOIDCConfig, KindAuthzConfig, KindTelemetryConfig, KindEmbeddingServer:
		return slices.ContainsFunc(v.SettingReferences(), func(r Reference) bool { return r.Ref == ref })
	default:
		return false
	}
}
