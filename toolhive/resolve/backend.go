package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// The transports that a vMCP speaks to backends.
const (
	StreamableHTTP = "streamable-http"
	SSE            = "sse"
)

// A Backend is one source of tools for one vMCP.
type Backend struct {
	Namespace, Name string
	// Workload is nil for a static backend.
	Workload toolhive.Workload
	// Place is what makes it a backend: its groupRef, or its item in config.backends.
	Place toolhive.Place
	// ToolConfig is what its own proxy applies, or nil.
	ToolConfig *toolhive.MCPToolConfig
	// OverLimit is set if ToolConfig is nil only because it is past MaxToolConfigItems.
	OverLimit bool

	// Loss is set if the vMCP has the backend and yet gets no tools from it.
	Loss *Loss

	// Endpoint comes from stored objects only. It may be dialled unless Waiting is set.
	Endpoint Endpoint
	// HandshakeFirst is set if it is to be listed as by a vMCP that does not try the stateless era.
	HandshakeFirst bool
	// Waiting says why the backend cannot be listed, as a clause.
	Waiting string
	// Unlistable is the first reason that will not go away by itself, or "". Waiting is then set too, perhaps to an earlier reason.
	Unlistable string
	// RollingOut is set if it is waiting only for a rollout to end.
	RollingOut bool
	// Changing is set if a proposed change may alter what Endpoint lists.
	Changing bool
	// Bystander is set if the change under review neither calls nor names the
	// backend. A lister may then answer from a tool list of any age, provided that
	// its revision and epoch still hold. No denial may rest on such an answer.
	Bystander bool
	// BehindDenial is set if a denial would rest on its list. See Endpoint.HandshakeIsShared.
	BehindDenial bool

	declaresTooMuch bool
}

// An Endpoint is where and how a backend is listed.
type Endpoint struct {
	URL, Transport string
	// Stdio is set if one process serves all of its clients, through ToolHive's proxy.
	Stdio bool
	// HandshakeIsShared is set if the proxy passes every client's handshake on to that
	// process. A list is then live for its whole epoch, unless it is BehindDenial.
	HandshakeIsShared bool
	// UserURL is set if a user wrote the URL, rather than the operator.
	UserURL bool
	// ChosenByCaller is set if the person who runs the command line asked for this
	// URL to be dialled. Only such a URL may lead to their own machine.
	ChosenByCaller bool
	Headers        []Header
	// CABundle is a key of a ConfigMap, if its name is set.
	CABundle toolhive.KeyRef
	// Through is the tool config that its live list already reflects, or nil.
	Through *toolhive.MCPToolConfig
	// Revision changes with the backend's spec and tool config. A list from
	// another revision says nothing about this one.
	Revision Revision
	// Epoch changes when the backend may have restarted. A list from another
	// epoch is not live.
	Epoch [3]string
}

// A Revision identifies one version of a backend's spec and tool config. It can be compared with ==.
type Revision struct {
	UID                  string
	Spec, ToolConfigSpec [32]byte
	ToolConfigHash       string
}

// A Header is sent with every request. Its value is in Secret, if that has a name.
type Header struct {
	Name, Value string
	Secret      toolhive.KeyRef
}

// ServesNothing reports whether the vMCP will get no tools from the backend, whatever that declares.
func (b *Backend) ServesNothing() bool {
	return b.Loss != nil || b.ToolConfig.FailsAtProxy()
}

// Starting reports whether the backend cannot be listed yet, and should become listable with nobody's help.
func (b *Backend) Starting() bool {
	if b.Workload == nil || b.Unlistable != "" || b.ServesNothing() {
		return false
	}
	body := b.Workload.Body()
	onItsWay := body.Status.Phase == "" || body.Status.Phase == "Pending" || b.RollingOut
	return onItsWay && !body.ScaledToZero()
}

// Declared returns the catalog in the workload's tool-definitions annotation.
// Without one, the catalog is pending. So it is if the backend ServesNothing.
func (b *Backend) Declared() (catalog.Catalog, error) {
	if b.Workload == nil || b.ServesNothing() {
		return catalog.Catalog{Evidence: catalog.Pending}, nil
	}
	if b.declaresTooMuch {
		return catalog.Catalog{}, catalog.ListError(fmt.Sprintf("takes its group over the limit of %d declared JSON objects", MaxDeclaredObjects))
	}
	return b.Workload.Body().Declared()
}

// wait keeps the first reason for which the backend cannot be listed.
func (b *Backend) wait(format string, args ...any) {
	if b.Waiting == "" {
		b.Waiting = fmt.Sprintf(format, args...)
	}
}

// giveUp is wait for a reason that does not end by itself.
func (b *Backend) giveUp(format string, args ...any) {
	b.Unlistable = cmp.Or(b.Unlistable, fmt.Sprintf(format, args...))
	b.wait(format, args...)
}

func (b *Backend) waitForRollout(reason string) {
	if b.Waiting == "" {
		b.Waiting = reason
		b.RollingOut = true
	}
}

var groupRefPath = toolhive.SpecPath.Child("groupRef")

func sameServer(a, b *toolhive.WorkloadSpec) bool {
	return a.Image == b.Image && a.RemoteURL == b.RemoteURL && slices.Equal(a.Args, b.Args) && slices.Equal(a.Env, b.Env)
}

// locate fills in the endpoint from the workload as it is stored.
func (r resolver) locate(b *Backend, stored toolhive.Workload) {
	body := stored.Body()
	b.Endpoint = Endpoint{
		URL:       body.Status.URL,
		Transport: TransportOf(stored),
		Revision:  Revision{UID: string(stored.GetUID()), Spec: stored.Manifest().SpecSum, ToolConfigHash: body.Status.ToolConfigHash},
		Epoch:     [3]string{stored.GetResourceVersion()},
	}
	isEntry := stored.Manifest().Kind == toolhive.KindServerEntry
	readyPhase := "Ready"
	if isEntry {
		readyPhase = "Valid"
		b.Endpoint.URL = body.Spec.RemoteURL
		b.Endpoint.UserURL = true
		b.Endpoint.Headers = forwardedHeaders(&body.Spec.HeaderForward)
		b.Endpoint.CABundle = body.Spec.CABundleRef.ConfigMapRef
		b.Endpoint.CABundle.Key = cmp.Or(b.Endpoint.CABundle.Key, "ca.crt")
	}

	switch {
	case body.Status.Phase == "":
		b.wait("it is not ready yet")
	case body.Status.Phase == "Failed" && body.Status.Message != "":
		b.wait("it has failed, and its status says %q", text.Cut(body.Status.Message, 300))
	case body.Status.Phase != readyPhase:
		b.wait("it is not ready (phase %s)", text.Quote(body.Status.Phase))
	case b.Endpoint.URL == "":
		b.wait("it has no address yet")
	}
	r.checkToolConfig(b, body)
	if !isEntry {
		r.checkRollouts(b, stored)
	}
	if speaksStdio(stored) {
		r.noteSharedProcess(&b.Endpoint)
	}
	r.authenticate(b, body.Spec.ExternalAuthConfigRef.Name)
}

func (r resolver) noteSharedProcess(e *Endpoint) {
	// The proxy is of the operator's release, even if the vMCP has an image of its own.
	proxy := cmp.Or(r.Namespace.Releases.Given, r.Namespace.Releases.Detected, r.Release.Release).Read(release.Newer)
	e.Stdio = true
	e.HandshakeIsShared = e.Transport == SSE || !proxy.Has(release.ProxyKeepsTheHandshake)
	if hasRollout := e.Epoch[1] != "" || e.Epoch[2] != ""; e.HandshakeIsShared && hasRollout {
		e.Epoch[0] = "" // Its rollouts tell when its pods change, and its own status changes more often.
	}
}

func speaksStdio(w toolhive.Workload) bool {
	transport := w.Body().Spec.Transport
	return w.Manifest().Kind == toolhive.KindMCPServer && (transport == "" || transport == "stdio")
}

// TransportOf returns the transport that a workload speaks to a vMCP.
func TransportOf(w toolhive.Workload) string {
	spec := &w.Body().Spec
	if speaksStdio(w) {
		return cmp.Or(spec.ProxyMode, StreamableHTTP)
	}
	return cmp.Or(spec.Transport, StreamableHTTP)
}

func (r resolver) addStatic(static *toolhive.StaticBackend, place toolhive.Place) {
	b := Backend{Namespace: r.Namespace.Name, Name: static.Name, Place: place, HandshakeFirst: !r.Release.Has(release.StatelessEraFirst)}
	stored, _ := r.Namespace.Stored(r.Root).(*toolhive.VirtualMCPServer)
	if stored != nil && slices.ContainsFunc(stored.Spec.Config.Backends, func(s toolhive.StaticBackend) bool { return s.URL == static.URL }) {
		b.Endpoint = Endpoint{URL: static.URL, Transport: cmp.Or(static.Transport, StreamableHTTP), UserURL: true}
	} else {
		b.giveUp("its URL is dialled only once it is stored")
	}
	if static.CABundlePath != "" {
		b.giveUp("its caBundlePath is a file that only the vMCP can read")
	}
	b.Loss = r.refusalOf(&b, "")
	r.authenticate(&b, "")
	r.Backends = append(r.Backends, b)
}
