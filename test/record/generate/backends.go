package generate

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// backends varies a second backend's kind, transport, own credentials and own
// tool config, under either source of outgoing auth.
func backends(d *draft) {
	d.oddness = 0.3
	d.files()
	kind := d.pick(cluster.MCPServer, cluster.MCPServer, cluster.MCPRemoteProxy, cluster.MCPServerEntry)
	fields := []string{d.pick("transport: streamable-http", "transport: sse")}
	if kind == cluster.MCPServer {
		fields[0] = d.pick(fields[0], fields[0], "", "proxyMode: sse", "transport: sse, proxyMode: sse", "transport: streamable-http, proxyMode: sse")
	}
	if d.odd() {
		fields = append(fields, "externalAuthConfigRef: "+d.credentials("own", d.pick(credentialTypes...)))
	}
	if kind != cluster.MCPServerEntry && d.chance(0.3) {
		d.add("MCPToolConfig", "own", d.usually(
			d.pick("toolsFilter: [read]", "toolsOverride: {write: {name: save}}"),
			"toolsOverride: {write: {annotations: {readOnlyHint: false}}}", "toolsOverride: {write: {}}", "toolsFilter: [erase]",
		))
		fields = append(fields, "toolConfigRef: {name: own}")
	}
	if kind != cluster.MCPServer && d.odd() {
		fields = append(fields, "remoteUrl: "+d.pick("'http://extra.tools.svc.cluster.local/mcp'", "'http://localhost:9000/mcp'", "'http://extra.example.com:9000/'"))
	}
	extra := d.backend(kind, "extra", join(fields), readTool, writeTool)
	if d.chance(0.1) {
		d.unusual = true
		annotate(extra, recording.NoToolsCapability, "true")
	}
	if d.odd() {
		d.spec("outgoingAuth: {source: inline}")
	}
	if d.chance(0.3) {
		d.config("compositeTools: [{name: flow, description: d, steps: [{id: s, tool: extra_read}]}]")
	}
}

var credentialTypes = []string{"unauthenticated", "headerInjection", "bearerToken", "tokenExchange", "upstreamInject", "embeddedAuthServer"}

// credentials adds an MCPExternalAuthConfig of a type, and returns a reference to it.
func (d *draft) credentials(name, credentialType string) string {
	var fields string
	switch credentialType {
	case "headerInjection":
		fields = "{headerName: X-Key, valueSecretRef: " + d.secret(name) + "}"
	case "bearerToken":
		fields = "{tokenSecretRef: " + d.secret(name) + "}"
	case "tokenExchange":
		fields = "{tokenUrl: 'https://login.example.com/token', audience: backend, clientId: c, clientSecretRef: " + d.secret(name) + "}"
	case "upstreamInject":
		fields = "{providerName: corp}"
	case "embeddedAuthServer":
		fields = "{issuer: 'https://mcp.example.com', upstreamProviders: [" + d.oauth2Upstream("corp") + "]}"
	}
	if fields != "" {
		fields = credentialType + ": " + fields
	}
	d.add("MCPExternalAuthConfig", name, join([]string{"type: " + credentialType, fields}))
	return fmt.Sprintf("{name: %s}", name)
}
