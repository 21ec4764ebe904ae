package generate

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// duration returns one that fits the pattern in the CRDs, which does not make it usable.
func (d *draft) duration() string {
	return d.usually(d.pick("30s", "2m", "1m30s", "1.5h"), "0s", "0ms", "9999999h", "2562047h")
}

// uncheckedDuration is for a field that has no pattern in its CRD.
func (d *draft) uncheckedDuration() string {
	return d.usually(d.pick("30s", "1m0s", "1h"), "'30'", "1d", "''", "-5s", "0s", "'0'", "'1 m'", "9999999h")
}

// durations puts a duration in one of the places that take one.
func durations(d *draft) {
	d.oddness = 0.6
	d.files()
	step := "id: s, tool: files_read"
	place := d.pick("default", "workload", "composite", "step", "retry", "loop", "loop", "backend")
	// ToolHive decodes the durations in these places, and then never uses them.
	d.unusual = place == "default" || place == "workload" || place == "loop"
	switch place {
	case "default":
		d.config("operational: {timeouts: {default: %s}}", d.duration())
	case "workload":
		d.config("operational: {timeouts: {perWorkload: {files: %s}}}", d.duration())
	case "composite":
		d.composite("timeout: " + d.duration() + ", steps: " + list(mapping(step)))
	case "step":
		d.composite("steps: " + list(mapping(step, "timeout: "+d.duration())))
	case "retry":
		d.composite("steps: " + list(mapping(step, "onError: {action: retry, retryCount: 1, retryDelay: "+d.duration()+"}")))
	case "loop":
		duration := d.usually(d.uncheckedDuration(), "30", "true")
		inner := mapping(step, d.pick("timeout: "+duration, "onError: {action: retry, retryCount: 1, retryDelay: "+duration+"}"))
		d.composite("steps: [{id: each, type: forEach, collection: '[1]', step: " + inner + "}]")
	case "backend":
		d.backend(cluster.MCPServer, "limited", "sessionStorage: {provider: redis, address: 'redis:6379'}, "+
			"rateLimiting: {shared: {maxTokens: 100, refillPeriod: "+d.uncheckedDuration()+"}}", readTool)
	}
}

// composite adds the composite "flow", inline or as a definition.
func (d *draft) composite(fields string) {
	fields = "name: flow, description: d, " + fields
	if d.chance(0.5) {
		d.config("compositeTools: [{%s}]", fields)
		return
	}
	d.add(recording.Definition, "flow", fields)
	d.config("compositeToolRefs: [{name: flow}]")
}

// health varies the health checks and the circuit breaker.
func health(d *draft) {
	d.files()
	d.healthChecks()
}

func (d *draft) healthChecks() {
	d.config("operational: {failureHandling: %s}", mapping(
		d.maybe(0.7, "healthCheckInterval: "+d.usually(d.pick("30s", "1m"), "10s", "5s", "11s", "0s", "10000ms")),
		d.maybe(0.5, "healthCheckTimeout: "+d.usually(d.pick("4s", "10s"), "0s", "30s", "2m")),
		d.maybe(0.4, "unhealthyThreshold: "+d.usually("3", "0", "-1", "1")),
		d.maybe(0.3, "statusReportingInterval: "+d.usually("1m", "0s")),
		d.maybe(0.3, d.usually("", "partialFailureMode: best_effort")),
		d.maybe(0.4, "circuitBreaker: "+d.usually("{enabled: true, failureThreshold: 3, timeout: 30s}",
			"{enabled: true}", "{enabled: true, timeout: 1s}", "{failureThreshold: 1}")),
	))
}

// rateLimits varies the buckets, and the Redis that holds them.
func rateLimits(d *draft) {
	d.oddness = 0.2
	d.files()
	d.limits()
}

func (d *draft) limits() {
	bucket := func() string { return "{maxTokens: 100, refillPeriod: " + d.uncheckedDuration() + "}" }
	d.spec("sessionStorage: %s", mapping("provider: redis",
		"address: "+d.usually("'redis:6379'", "redis", "'redis://redis:6379'"),
		d.maybe(0.3, "keyPrefix: "+d.usually("'team:'", "team"))))
	switch d.pick("shared", "tool", "tool", "user") {
	case "shared":
		d.config("rateLimiting: {shared: %s}", bucket())
	case "tool":
		d.config("rateLimiting: {tools: [{name: %s, shared: %s}]}", d.usually("files_write", "write", "files.write", "erase"), bucket())
	case "user":
		if d.find("MCPOIDCConfig", "login") == nil {
			d.login(loginIssuer)
		}
		d.config("rateLimiting: {perUser: %s}", bucket())
	}
}

// optimizer varies the optimizer and its embedding service.
func optimizer(d *draft) {
	d.oddness = 0.2
	d.files()
	service := d.usually("embeddingService: 'http://embeddings.example.com'", "", "embeddingService: ''")
	if d.chance(0.3) {
		d.add("EmbeddingServer", "embeddings", "")
		d.spec("embeddingServerRef: {name: embeddings}")
		service = d.usually("", service)
	}
	d.config("optimizer: %s", mapping(
		service,
		d.maybe(0.4, "hybridSearchSemanticRatio: "+d.usually("'0.5'", "'1.5'", "'1'", "'0'", "'.7'")),
		d.maybe(0.4, "semanticDistanceThreshold: "+d.usually("'1.0'", "'2'", "'2.1'", "'0'")),
		d.maybe(0.3, "maxToolsToReturn: 10"),
		d.maybe(0.3, "embeddingServiceTimeout: "+d.duration()),
		d.usually("", "embeddingProvider: openai", "embeddingProvider: openai, embeddingModel: small", "embeddingModel: small"),
	))
	if d.odd() {
		d.pickOne(
			func() { d.spec("incomingAuth: {authzConfig: {type: inline, inline: {policies: [%q]}}}", permitAll) },
			func() { d.config("codeMode: {enabled: true}") },
		)
	}
}

// releases uses a setting whose effect differs between releases of ToolHive.
func releases(d *draft) {
	d.unusual = true
	d.files()
	d.backend(cluster.MCPServerEntry, "mail", "", readTool, fmt.Sprintf("{name: %s, inputSchema: {type: object}}", d.pick("send", "execute_tool_script")))
	d.pickOne(
		func() {
			d.config("aggregation: {defaultToolVisibility: deny, tools: [{workload: files, filter: [read]}%s]}",
				d.pick("", ", {workload: mail}", ", {workload: mail, excludeAll: true}"))
		},
		func() {
			d.composite("annotations: " + d.hints() + ", steps: [{id: s, tool: " + d.pick("files_read", "files_write") + "}]")
		},
		func() {
			d.config("codeMode: {enabled: %s}", d.pick("true", "true", "false"))
			d.config("aggregation: {%s}", d.pick("", "conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [files, mail]}"))
		},
		func() {
			headers := d.pick("[X-Tenant]", "[Authorization]", "[cookie]", "[Host]", "[X-Forwarded-For]", "['a b']", "['']")
			d.spec(d.pick("passthroughHeaders: %s", "config: {passthroughHeaders: %s}"), headers)
		},
		func() {
			d.config("aggregation: {conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [%s]}}", d.pick("files", "mail", "other"))
		},
	)
}
