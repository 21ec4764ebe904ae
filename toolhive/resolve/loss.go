package resolve

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Loss is why a vMCP gets no tools from one of its backends.
type Loss struct {
	// Place is the field to change.
	Place toolhive.Place
	// Related are the further objects that take part.
	Related []toolhive.Ref
	// Reason is a clause about the backend, and Remedy a sentence.
	Reason, Remedy string
	// Correction is the value at Place that would end the loss, or "".
	Correction string
}

// LeftOut is a member of the group that is none of the vMCP's backends.
type LeftOut struct {
	Ref toolhive.Ref
	Loss
}

var ownAuthPath = toolhive.SpecPath.Child("externalAuthConfigRef")

// exclusionOf returns why ToolHive leaves a member out of the vMCP, or nil.
func (r resolver) exclusionOf(w toolhive.Workload) *Loss {
	if r.VMCP == nil {
		return nil
	}
	return cmp.Or(r.unusableOwnAuth(w), r.wrongInlineTransport(w), unusableName(w), refusedRemoteURL(w))
}

func (r resolver) unusableOwnAuth(w toolhive.Workload) *Loss {
	own := r.AuthConfig(w.Body().Spec.ExternalAuthConfigRef.Name)
	if own == nil || r.CanUse(own) {
		return nil
	}
	return &Loss{
		Place:   toolhive.Place{Object: toolhive.RefTo(w), Path: ownAuthPath},
		Related: []toolhive.Ref{toolhive.RefTo(own)},
		Reason:  "its own MCPExternalAuthConfig has type " + own.Spec.Type,
		Remedy:  "Give it an MCPExternalAuthConfig that a vMCP can use, such as headerInjection, or take it out of the group.",
	}
}

// wrongInlineTransport is for an MCPServer whose proxyMode, which only stdio uses, differs from its transport.
func (r resolver) wrongInlineTransport(w toolhive.Workload) *Loss {
	spoken := TransportOf(w)
	assumed := cmp.Or(w.Body().Spec.ProxyMode, StreamableHTTP)
	mixedUp := spoken == SSE && assumed == StreamableHTTP || spoken == StreamableHTTP && assumed == SSE
	if !r.Inline() || w.Manifest().Kind != toolhive.KindMCPServer || !mixedUp || r.Release.Has(release.InlineConfigIsSound) {
		return nil
	}
	return &Loss{
		Place:      toolhive.Place{Object: toolhive.RefTo(w), Path: toolhive.SpecPath.Child("proxyMode")},
		Related:    []toolhive.Ref{r.Root},
		Reason:     fmt.Sprintf("it speaks %s, and under outgoingAuth.source: inline the vMCP dials it by its proxyMode, %s", spoken, assumed),
		Remedy:     fmt.Sprintf("Set its proxyMode to %s.", spoken),
		Correction: spoken,
	}
}

// serviceNames holds the format of the name of the Service that the operator gives each kind.
var serviceNames = map[toolhive.Kind]string{
	toolhive.KindVMCP:        "vmcp-%s",
	toolhive.KindMCPServer:   "mcp-%s-proxy",
	toolhive.KindRemoteProxy: "mcp-%s-remote-proxy",
}

// ServiceProblem says, as a clause, why Kubernetes would refuse the Service that the
// operator names after an object. It also returns the longest name that would do.
func ServiceProblem(ref toolhive.Ref) (problem string, longest int) {
	format, hasService := serviceNames[ref.Kind]
	if !hasService {
		return "", 0
	}
	service := fmt.Sprintf(format, ref.Name)
	longest = validation.DNS1035LabelMaxLength - len(service) + len(ref.Name)
	switch {
	case strings.Contains(service, "."):
		return fmt.Sprintf("the name of its Service, %s, may not have a dot", text.Quote(service)), longest
	case len(ref.Name) > longest:
		return fmt.Sprintf("the name of its Service would have %d characters, and the limit is %d", len(service), validation.DNS1035LabelMaxLength), longest
	default:
		return "", longest
	}
}

func unusableName(w toolhive.Workload) *Loss {
	status := &w.Body().Status
	if status.URL != "" {
		return nil
	}
	problem, longest := ServiceProblem(toolhive.RefTo(w))
	// A short name with a dot is no fault in an MCPServer with no image and no status,
	// since files use those to stand for the static backends of a configuration.
	unproven := len(w.GetName()) <= longest && status.Phase == "" && w.Body().Spec.Image == "" && w.Body().Spec.RemoteURL == ""
	if problem == "" || unproven {
		return nil
	}
	return &Loss{
		Place:  toolhive.Place{Object: toolhive.RefTo(w), Path: toolhive.NamePath},
		Reason: problem,
		Remedy: fmt.Sprintf("Give it a name of at most %d characters, with no dot.", longest),
	}
}

// refusedRemoteURL is for an entry or a remote proxy that points into the cluster, a private network or the pod itself.
func refusedRemoteURL(w toolhive.Workload) *Loss {
	body := w.Body()
	accepted := body.Status.Phase == "Valid" || body.Status.Phase == "Ready"
	if w.Manifest().Kind == toolhive.KindMCPServer || accepted {
		return nil
	}
	remote, err := url.Parse(body.Spec.RemoteURL)
	if err != nil {
		return nil
	}
	host := strings.ToLower(remote.Hostname())
	address, _ := netip.ParseAddr(host)
	loss := &Loss{
		Place:  toolhive.Place{Object: toolhive.RefTo(w), Path: toolhive.SpecPath.Child("remoteUrl")},
		Reason: fmt.Sprintf("the operator refuses a remoteUrl whose host is %s", text.Quote(host)),
		Remedy: "Use a public address.",
	}
	switch {
	// A file with a loopback address is most likely there to be dialled by the command line.
	case host == "localhost", address.IsLoopback() && body.Status.Phase == "Failed":
		return loss
	case !body.Spec.AllowPrivateEndpoint && (address.IsPrivate() || strings.HasSuffix(host, ".cluster.local")):
		loss.Remedy = "Use a public address, or set allowPrivateEndpoint: true if your ToolHive has that field."
		return loss
	default:
		return nil
	}
}

// refusalOf returns why a backend cannot accept the credentials that the vMCP has for it, or nil.
func (r resolver) refusalOf(b *Backend, own string) *Loss {
	if r.VMCP == nil || r.VMCP.Standalone {
		return nil
	}
	spec := &r.VMCP.Spec
	name := r.credentialsFor(b, own)
	if name == "" {
		return r.missingToken(b)
	}
	config := r.AuthConfig(name)
	if config != nil && config.Spec.Type == toolhive.Unauthenticated {
		return r.missingToken(b)
	}
	if config == nil {
		return nil
	}
	loss := &Loss{Related: []toolhive.Ref{b.Place.Object, toolhive.RefTo(config)}}
	credentials := fmt.Sprintf("its credentials, %s of type %s,", toolhive.RefTo(config), config.Spec.Type)
	switch {
	case config.Spec.Type == toolhive.UpstreamInject && spec.AuthServerConfig == nil:
		loss.Place = r.In(toolhive.AuthServerPath)
		loss.Reason = credentials + " need an auth server, and the vMCP has none"
		loss.Remedy = "Add authServerConfig, or give the backend credentials of type headerInjection."
	case config.Spec.Type == toolhive.UpstreamInject && !slices.Contains(spec.AuthServerConfig.UpstreamNames(), config.Spec.UpstreamInject.ProviderName):
		loss.Place = r.In(toolhive.AuthServerPath.Child("upstreamProviders"))
		loss.Reason = fmt.Sprintf("%s need the upstream provider %s, and the vMCP has none of that name", credentials, text.Quote(config.Spec.UpstreamInject.ProviderName))
		loss.Remedy = "Add that provider, or correct the name."
	case config.Spec.NeedsUser() && spec.IncomingAuth.Type == toolhive.AuthAnonymous:
		loss.Place = r.In(toolhive.IncomingAuthPath.Child("type"))
		loss.Reason = credentials + " need the caller's token, and the vMCP's callers are anonymous"
		loss.Remedy = "Set incomingAuth.type to oidc, or give the backend credentials of type headerInjection."
	case r.Inline() && r.AmbiguousProvider(config):
		loss.Place = r.In(toolhive.AuthServerPath.Child("upstreamProviders"))
		loss.Reason = credentials + " do not say which of the upstream providers to use"
		loss.Remedy = "Set xaa.subjectProviderName in them."
	default:
		return nil
	}
	return loss
}

// missingToken is for a backend that checks tokens, where the vMCP has no credentials for it.
func (r resolver) missingToken(b *Backend) *Loss {
	if b.Workload == nil || b.Workload.Body().Spec.OIDCConfigRef.Name == "" {
		return nil
	}
	isAuthorization := func(header string) bool { return strings.EqualFold(header, "Authorization") }
	headers, _ := r.VMCP.PassthroughHeaders()
	if slices.ContainsFunc(headers, isAuthorization) {
		return nil
	}
	return &Loss{
		Place:   toolhive.Place{Object: b.Place.Object, Path: toolhive.SpecPath.Child("oidcConfigRef")},
		Related: []toolhive.Ref{r.Root},
		Reason:  "it demands a token, and the vMCP has no credentials for it",
		Remedy:  "Give it an externalAuthConfigRef, or remove its oidcConfigRef.",
	}
}

// AmbiguousProvider reports whether ToolHive refuses credentials for not naming one of several upstream providers.
func (e *Config) AmbiguousProvider(config *toolhive.MCPExternalAuthConfig) bool {
	server := e.VMCP.Spec.AuthServerConfig
	return config.Spec.Type == toolhive.XAA && config.Spec.XAA.SubjectProviderName == "" &&
		server != nil && len(server.UpstreamProviders) > 1 && e.Release.Has(release.XAANeedsItsProvider)
}
