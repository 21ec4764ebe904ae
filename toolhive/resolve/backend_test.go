package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// backendOf stores the documents, proposes a vMCP, and returns its only backend.
func backendOf(t *testing.T, server string, stored ...string) resolve.Backend {
	t.Helper()
	w := fixture.New(t)
	for _, doc := range stored {
		w.Put(doc)
	}
	v, _ := w.Decode(server).(*toolhive.VirtualMCPServer)
	backends := resolve.VMCP(w.View().With(v), v).Backends
	if len(backends) != 1 {
		t.Fatalf("%d backends", len(backends))
	}
	return backends[0]
}

func TestAddressAndTransport(t *testing.T) {
	const ready = `status: {phase: Ready, url: "http://operator"}`
	for workload, want := range map[string]string{
		"kind: MCPServer\n" + ready: "http://operator streamable-http false ",
		"kind: MCPServer\nspec: {transport: stdio, proxyMode: sse}\n" + ready:                    "http://operator sse false ",
		"kind: MCPServer\nspec: {transport: streamable-http, proxyMode: sse}\n" + ready:          "http://operator streamable-http false ",
		"kind: MCPRemoteProxy\nspec: {remoteUrl: 'http://user', transport: sse}\n" + ready:       "http://operator sse false ",
		"kind: MCPServerEntry\nspec: {remoteUrl: 'http://user'}\nstatus: {phase: Valid}":         "http://user streamable-http true ",
		"kind: MCPServer\nstatus: {phase: Failed, url: 'http://operator'}":                       `http://operator streamable-http false it is not ready (phase "Failed")`,
		"kind: MCPServer\nstatus: {phase: Ready}":                                                " streamable-http false it has no address yet",
		"kind: MCPServer\nspec: {toolConfigRef: {name: gone}}\nstatus: {phase: Ready, url: 'x'}": `x streamable-http false its MCPToolConfig "gone" does not exist`,
	} {
		b := backendOf(t, "spec: {}", workload)
		if got := fmt.Sprintf("%s %s %v %s", b.Endpoint.URL, b.Endpoint.Transport, b.Endpoint.UserURL, b.Waiting); got != want {
			t.Errorf("%s\n got %s\nwant %s", workload, got, want)
		}
	}
}

func secretsOf(b resolve.Backend) string {
	var names []string
	for _, header := range b.Endpoint.Headers {
		names = append(names, header.Secret.Name)
	}
	return strings.Join(names, " ")
}

func TestCredentialsFollowTheRuntimesPrecedence(t *testing.T) {
	var configs []string
	for _, name := range []string{"own", "named", "default"} {
		configs = append(configs, fmt.Sprintf("{kind: MCPExternalAuthConfig, metadata: {name: %s}, spec: {type: headerInjection, headerInjection: {headerName: X, valueSecretRef: {name: %[1]s}}}}", name))
	}
	const (
		own      = "externalAuthConfigRef: {name: own}"
		named    = "backends: {tools: {type: externalAuthConfigRef, externalAuthConfigRef: {name: named}}}, "
		fallback = "default: {type: externalAuthConfigRef, externalAuthConfigRef: {name: default}}"
	)
	for _, c := range []struct{ workload, outgoing, want string }{
		{own, named + fallback, "own"},
		{"", named + fallback, ""},
		{"", fallback, ""},
		{own, "source: inline, " + named + fallback, "named"},
		{own, "source: inline, " + fallback, "own"},
		{"", "source: inline, " + fallback, "default"},
	} {
		b := backendOf(t, "spec: {outgoingAuth: {"+c.outgoing+"}}", append(configs, "{kind: MCPServer, spec: {"+c.workload+"}}")...)
		if got := secretsOf(b); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}

	// The vMCP's watcher leaves a static backend alone, so that keeps its credentials.
	static := "spec: {outgoingAuth: {" + named + fallback + "}, config: {backends: [{name: tools, url: 'http://static'}]}}"
	if got := secretsOf(backendOf(t, static, append(configs, static)...)); got != "named" {
		t.Errorf("a static backend gets %q", got)
	}
}

func TestOnlyStoredURLsAreDialled(t *testing.T) {
	static := func(url string) string { return "spec: {config: {backends: [{name: web, url: '" + url + "'}]}}" }
	if b := backendOf(t, static("http://forged"), static("http://stored")); b.Waiting == "" || b.Endpoint.URL != "" {
		t.Errorf("a proposed static backend has %+v", b.Endpoint)
	}
	if b := backendOf(t, static("http://stored"), static("http://stored")); b.Waiting != "" {
		t.Errorf("a stored static backend waits: %s", b.Waiting)
	}

	entry := func(url string) string {
		return "{kind: MCPServerEntry, status: {phase: Valid}, spec: {remoteUrl: '" + url + "', headerForward: {addHeadersFromSecret: [{valueSecretRef: {name: '" + url + "'}}]}}}"
	}
	w := fixture.New(t)
	v, _ := w.Put("spec: {}").(*toolhive.VirtualMCPServer)
	if b := resolve.VMCP(w.View().With(w.Decode(entry("http://forged"))), v).Backends[0]; b.Waiting == "" || b.Endpoint.URL != "" {
		t.Errorf("a proposed entry has %+v", b.Endpoint)
	}
	w.Put(entry("http://stored"))
	b := resolve.VMCP(w.View().With(w.Decode(entry("http://forged"))), v).Backends[0]
	if b.Endpoint.URL != "http://stored" || b.Endpoint.Headers[0].Secret.Name != "http://stored" || !b.Changing {
		t.Errorf("a proposed change to an entry has %+v", b.Endpoint)
	}
}

func TestNoReferenceLeavesItsNamespace(t *testing.T) {
	w := fixture.New(t)
	for _, doc := range []string{"kind: MCPServer", "kind: MCPToolConfig", "kind: VirtualMCPCompositeToolDefinition"} {
		obj := w.Decode(doc)
		obj.SetNamespace("other")
		w.Store.Put(obj)
	}
	v, _ := w.Decode("spec: {config: {compositeToolRefs: [{name: tools}], aggregation: {tools: [{workload: tools, toolConfigRef: {name: tools}}]}}}").(*toolhive.VirtualMCPServer)
	if config := resolve.VMCP(w.View(), v); len(config.Backends) > 0 || len(config.Missing) != 2 {
		t.Errorf("got backends %v and missing %v", config.Backends, config.Missing)
	}
}
