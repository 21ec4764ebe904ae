package generate

import (
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// pods varies the pod template and the other fields that shape the Deployment.
func pods(d *draft) {
	d.oddness = 0.55
	d.files()
	d.podTemplate()
}

func (d *draft) podTemplate() {
	container := func(fields string) string { return "{spec: {containers: [{name: vmcp, " + fields + "}]}}" }
	d.spec("podTemplateSpec: %s", d.usually(
		d.pick(
			container("resources: {requests: {cpu: 200m}, limits: {memory: 1Gi}}"),
			container("env: [{name: TZ, value: UTC}]"),
			"{metadata: {labels: {team: ai}, annotations: {owner: ai}}}",
			"{spec: {nodeSelector: {pool: tools}, tolerations: [{key: tools, operator: Exists}]}}",
			"{spec: {containers: [{name: logs, image: 'registry.example.com/logs:1'}]}}",
			"{spec: {volumes: [{name: cache, emptyDir: {}}], containers: [{name: vmcp, volumeMounts: [{name: cache, mountPath: /cache}]}]}}",
		),
		"{}",
		"{spec: {containers: [{name: mcp, resources: {limits: {memory: 1Gi}}}]}}",
		"{spec: {containers: [{resources: {limits: {memory: 1Gi}}}]}}",
		"{spec: {containers: {name: vmcp}}}",
		"{spec: {containers: []}}",
		"{spec: {initContainers: [{name: wait}]}}",
		"{spec: {restartPolicy: Never}}",
		"{spec: {nodeSelector: {gpu: true}}}",
		"{spec: {automountServiceAccountToken: false}}",
		"{containers: [{name: vmcp, image: other}]}",
		"{metadata: {labels: {app: other}}}",
		"{metadata: {labels: {team: 'a b'}}}",
		container("resources: {limits: {memory: lots}}"),
		container("resources: {requests: {memory: 2Gi}}"),
		container("resources: {limits: {cpu: 50m}}"),
		container("env: [{name: PORT, value: 80}]"),
		container("volumeMounts: [{name: cache, mountPath: /cache}]"),
		container("imagePullPolicy: Sometimes"),
	))
	if d.chance(0.2) {
		d.spec("%s", d.usually("serviceType: ClusterIP", "serviceAccount: Own_Account", "replicas: 2", "sessionAffinity: None"))
	}
}

// names varies the names of the vMCP and of its neighbours.
func names(d *draft) {
	d.oddness = 0.7
	d.files()
	long := func(length int) string { return strings.Repeat("v", length) }
	d.server.SetName(d.usually(d.pick("tools", "team-tools"),
		"tools.team", "1tools", long(55+d.rng.IntN(12)), long(55+d.rng.IntN(12)), "files", "g", "server", "proxy"))
	switch d.server.GetName() {
	case "server":
		d.needsFinding = true // Whichever of the two comes first gets the Deployment.
		d.backend(cluster.MCPServer, "server", "", readTool)
	case "proxy":
		d.needsFinding = true
		d.backend(cluster.MCPRemoteProxy, "proxy", "", readTool)
	case "tools":
		d.backend(d.pick(cluster.MCPServer, cluster.MCPRemoteProxy, cluster.MCPServerEntry),
			d.usually("mail", "mail.eu", "1mail", long(44+d.rng.IntN(19))), "", readTool)
	}
}

// references makes one reference, whose target may be missing or unusable.
func references(d *draft) {
	d.oddness = 0.5
	d.files()
	target := func() string { return d.usually("target", "absent") }
	d.pickOne(
		func() { d.spec("groupRef: {name: %s}", d.usually("g", "absent")) },
		func() {
			d.add(recording.Definition, "target", "name: flow, description: d, steps: "+
				d.usually("[{id: s, tool: files_read}]", "[{id: s, tool: files_read, dependsOn: [s]}]", "[{id: s, tool: read}]"))
			d.config("compositeToolRefs: [{name: %s}%s]", target(), d.usually("", "", ", {name: target}"))
		},
		func() {
			d.add("MCPToolConfig", "target", d.usually("toolsFilter: [read]", "toolsOverride: {read: {}}", ""))
			d.config("aggregation: {tools: [{workload: files, toolConfigRef: {name: %s}}]}", target())
		},
		func() {
			d.login(loginIssuer)
			d.spec("incomingAuth: {oidcConfigRef: {name: %s}}", d.usually("login", "absent"))
		},
		func() {
			d.add("MCPAuthzConfig", "target", "type: cedarv1, config: {entities_json: '[]', policies: ['"+permitAll+"']}")
			d.spec("incomingAuth: {authzConfigRef: {name: %s}}", target())
		},
		func() {
			d.add("MCPTelemetryConfig", "target", d.usually("prometheus: {enabled: true}", "",
				"openTelemetry: {enabled: true, endpoint: 'otel.example.com:4318'}",
				"openTelemetry: {enabled: true, tracing: {enabled: true}}",
				"openTelemetry: {enabled: true, endpoint: 'otel.example.com:4318', tracing: {enabled: true}}"))
			d.spec("telemetryConfigRef: {name: %s}", target())
		},
		func() {
			d.add("EmbeddingServer", "target", "")
			d.spec("embeddingServerRef: {name: %s}", target())
		},
		func() {
			d.credentials("target", "headerInjection")
			d.spec("outgoingAuth: {source: inline, default: {type: externalAuthConfigRef, externalAuthConfigRef: {name: %s}}}", target())
		},
		func() {
			d.add("MCPToolConfig", "target", "toolsFilter: [read]")
			d.backend(cluster.MCPServer, "extra", "toolConfigRef: {name: "+target()+"}", readTool, writeTool)
		},
		func() {
			d.credentials("target", "unauthenticated")
			d.backend(cluster.MCPServerEntry, "extra", "externalAuthConfigRef: {name: "+target()+"}", readTool)
		},
	)
}

// ignored writes a setting that ToolHive accepts and then does not apply. No
// run shows that, so each case is labelled.
func ignored(d *draft) {
	d.needsFinding = true
	d.files()
	policies := func(texts ...string) func() {
		return func() { d.spec("incomingAuth: {authzConfig: {type: inline, inline: {policies: %s}}}", toJSON(texts)) }
	}
	d.pickOne(
		policies(permitAll+" "+forbidWrite),
		policies(permitAll, `forbid(principal, action, resource == Tool::"write");`),
		func() { d.config("incomingAuth: {type: anonymous, authz: {type: cedar, policies: [%q]}}", forbidWrite) },
		func() { d.config("outgoingAuth: {source: inline, default: {type: unauthenticated}}") },
		func() { d.config("sessionStorage: {provider: redis, address: 'redis:6379'}") },
		func() { d.config("aggregation: {tools: [{workload: files, filter: []}]}") },
		func() {
			d.login(loginIssuer)
			d.spec("incomingAuth: {type: anonymous}")
		},
		func() {
			d.spec("sessionStorage: {provider: redis, address: 'redis:6379'}")
			d.config("rateLimiting: {tools: [{name: %s, shared: {maxTokens: 1, refillPeriod: 1h}}]}", d.pick("write", "erase"))
		},
	)
}

// sound combines the ordinary choices of several families, as a real vMCP would.
func sound(d *draft) {
	d.oddness = 0
	d.files()
	d.backend(d.pick(cluster.MCPServer, cluster.MCPRemoteProxy), "mail", "", readTool, writeTool)
	for _, feature := range []func(){
		func() { d.login(loginIssuer) },
		d.authorization,
		d.healthChecks,
		d.limits,
		d.podTemplate,
		func() {
			d.composite("timeout: 1m, steps: [{id: a, tool: files_read}, {id: b, tool: mail_read, dependsOn: [a]}]")
		},
		func() { d.config("aggregation: {tools: [{workload: mail, filter: [read]}]}") },
		func() { d.spec("passthroughHeaders: [X-Tenant]") },
	} {
		if d.chance(0.4) {
			feature()
		}
	}
}
