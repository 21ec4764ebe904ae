// The part of invalid-config that reads the sections of spec.config which tune a
// running vMCP. A standalone configuration has them too.

package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

var (
	timeoutsPath        = toolhive.ConfigPath.Child("operational").Child("timeouts")
	failureHandlingPath = toolhive.ConfigPath.Child("operational").Child("failureHandling")
	optimizerPath       = toolhive.ConfigPath.Child("optimizer")
)

// The defaults of ToolHive's. Only the CRD has one for the timeout of a health check.
const (
	defaultTimeout             = 30 * time.Second
	defaultHealthCheckInterval = 30 * time.Second
	defaultHealthCheckTimeout  = 10 * time.Second
)

func (c serverCheck) checkOperations() {
	config := &c.spec.Config
	if timeouts := config.Operational.Timeouts; timeouts != nil {
		c.checkTimeouts(timeouts)
	}
	if handling := config.Operational.FailureHandling; handling != nil {
		c.checkHealthChecks(handling)
		c.checkFailureHandling(handling)
	}
	if config.RateLimiting != nil {
		c.checkRefillPeriods(c.Config.In(toolhive.ConfigPath.Child("rateLimiting")), config.RateLimiting)
	}
	for _, member := range c.Config.Namespace.Members(c.vmcp.Group()) {
		if limits := member.Body().Spec.RateLimiting; limits != nil {
			c.checkRefillPeriods(toolhive.Place{Object: toolhive.RefTo(member), Path: toolhive.SpecPath.Child("rateLimiting")}, limits)
		}
	}
	if config.Optimizer != nil {
		c.checkOptimizer(config.Optimizer)
	}
	c.duration(toolhive.ConfigPath.Child("codeMode").Child("toolCallTimeout"), config.CodeMode.ToolCallTimeout)
	c.checkRedis()
	c.checkAudit()
	c.checkPassthroughHeaders()
	c.checkStaticBackends()
}

func (c serverCheck) checkTimeouts(timeouts *toolhive.Timeouts) {
	if length, ok := c.duration(timeoutsPath.Child("default"), timeouts.Default); ok && length < 0 {
		c.fail(finding.PodExits, timeoutsPath.Child("default"), "the timeout is negative.", "Remove it.")
	}
	for _, workload := range slices.Sorted(maps.Keys(timeouts.PerWorkload)) {
		at := timeoutsPath.Child("perWorkload").Child(workload)
		if length, ok := c.duration(at, timeouts.PerWorkload[workload]); ok && length <= 0 {
			c.fail(finding.PodExits, at, "a workload's timeout must be above zero.", "Remove it.", finding.PossibleFix(finding.Remove(c.Config.In(at)))...)
		}
	}
}

func (c serverCheck) checkHealthChecks(handling *toolhive.FailureHandling) {
	intervalPath := failureHandlingPath.Child("healthCheckInterval")
	timeoutPath := failureHandlingPath.Child("healthCheckTimeout")
	interval, hasInterval := c.duration(intervalPath, handling.HealthCheckInterval)
	timeout, hasTimeout := c.duration(timeoutPath, handling.HealthCheckTimeout)
	if hasInterval != handling.HealthCheckInterval.Written || hasTimeout != handling.HealthCheckTimeout.Written {
		return
	}
	interval = cmp.Or(interval, defaultHealthCheckInterval)
	shorter := finding.Set(c.Config.In(timeoutPath), (interval / 2).String())
	switch {
	case interval < 0:
		c.fail(finding.PodExits, intervalPath, "the interval is negative.", "Remove the sign.")
	case timeout < 0:
		c.fail(finding.PodExits, timeoutPath, "the timeout is negative.", "Remove the sign.")
	case timeout >= interval:
		c.fail(finding.PodExits, timeoutPath, fmt.Sprintf("the timeout of %s must be shorter than healthCheckInterval, which is %s.", timeout, interval),
			"Shorten the timeout, or lengthen the interval.", finding.PossibleFix(shorter)...)
	case !hasTimeout && !c.vmcp.Standalone && defaultHealthCheckTimeout >= interval:
		c.fail(finding.PodExits, intervalPath, fmt.Sprintf("the interval of %s must be longer than healthCheckTimeout, which is %s by default.", interval, defaultHealthCheckTimeout),
			fmt.Sprintf("Add healthCheckTimeout: %s, or lengthen the interval.", interval/2), finding.PossibleFix(shorter)...)
	}
}

func (c serverCheck) checkFailureHandling(handling *toolhive.FailureHandling) {
	c.duration(failureHandlingPath.Child("statusReportingInterval"), handling.StatusReportingInterval)
	if threshold := handling.UnhealthyThreshold; threshold != nil && *threshold < 0 {
		c.fail(finding.PodExits, failureHandlingPath.Child("unhealthyThreshold"), "the threshold is negative.", "Set it to 1 or more.")
	}
	breaker := handling.CircuitBreaker
	if breaker == nil {
		return
	}
	at := failureHandlingPath.Child("circuitBreaker").Child("timeout")
	timeout, ok := c.duration(at, breaker.Timeout)
	const problem = "a circuit breaker's timeout must be at least 1s."
	switch {
	case !ok || timeout >= time.Second:
	case c.vmcp.Manifest().Unvalidated && !c.vmcp.Standalone:
		c.fail(finding.APIRefuses, at, problem, "Lengthen it.")
	case breaker.Enabled && timeout != 0:
		c.fail(finding.PodExits, at, problem, "Lengthen it.")
	}
}

// checkRefillPeriods checks the rate limits of the vMCP, or of a member, whose kind the operator also needs to decode.
func (c serverCheck) checkRefillPeriods(root toolhive.Place, limits *toolhive.RateLimiting) {
	checkBucket := func(at toolhive.Place, bucket *toolhive.Bucket) {
		if bucket == nil {
			return
		}
		at = at.Child("refillPeriod")
		written := bucket.RefillPeriod
		if written.InMapping && !c.vmcp.Standalone {
			c.found.Add(finding.APIRefuses.At(at, "the period is a mapping.", `Write it as a string, such as "1m".`))
			return
		}
		if !written.InMapping && written.Duration.Written && c.vmcp.Standalone {
			c.found.Add(finding.PodExits.At(at, "in a configuration file, the period must be a mapping.", "Write it as {duration: 1m}."))
			return
		}
		period, ok := readDuration(c.Facts, c.found, at, written.Duration, guardsType)
		if ok && period <= 0 && at.Object == c.Config.Root {
			c.fail(finding.PodExits, at.Path, "the period must be above zero.", `Write one such as "1m".`)
		}
	}
	checkBuckets := func(at toolhive.Place, buckets toolhive.Buckets) {
		checkBucket(at.Child("shared"), buckets.Shared)
		checkBucket(at.Child("perUser"), buckets.PerUser)
	}
	checkBuckets(root, limits.Buckets)
	for i, tool := range limits.Tools {
		checkBuckets(root.Child("tools").At(i), tool.Buckets)
	}
}

func (c serverCheck) checkRedis() {
	storage := c.spec.SessionStorage
	section := toolhive.SpecPath
	if c.vmcp.Standalone {
		storage = c.spec.Config.SessionStorage
		section = toolhive.ConfigPath
	}
	if storage == nil || storage.Provider != "redis" {
		return
	}
	if prefix := storage.KeyPrefix; prefix != "" && !strings.HasSuffix(prefix, ":") {
		at := section.Child("sessionStorage").Child("keyPrefix")
		c.fail(finding.PodExits, at, "the prefix of the keys does not end in a colon.", "Write "+text.Quote(prefix+":")+".", finding.CertainFix(finding.Set(c.Config.In(at), prefix+":"))...)
	}
	// An address that starts with a slash is a socket.
	if storage.Address == "" || path.IsAbs(storage.Address) {
		return
	}
	if _, _, err := net.SplitHostPort(storage.Address); err != nil || strings.Contains(storage.Address, "://") {
		c.fail(finding.PodExits, section.Child("sessionStorage").Child("address"), "the address of Redis is not a host and a port.", `Write it as "redis:6379", with no scheme.`)
	}
}

func (c serverCheck) checkOptimizer(optimizer *toolhive.Optimizer) {
	c.duration(optimizerPath.Child("embeddingServiceTimeout"), optimizer.EmbeddingServiceTimeout)
	c.checkDecimal(optimizerPath.Child("hybridSearchSemanticRatio"), optimizer.HybridSearchSemanticRatio, 1)
	c.checkDecimal(optimizerPath.Child("semanticDistanceThreshold"), optimizer.SemanticDistanceThreshold, 2)
	openAI := optimizer.EmbeddingProvider == "openai" && c.Config.Release.Has(release.EmbeddingProviders)
	if openAI && optimizer.EmbeddingModel == "" {
		c.fail(finding.PodExits, optimizerPath.Child("embeddingModel"), "the provider openai needs a model, and none is named.", "Name one.")
	}
	switch {
	case optimizer.EmbeddingService != "" || c.spec.EmbeddingServerRef != nil:
	case !c.vmcp.Standalone:
		c.fail(finding.NotDeployed, optimizerPath, "the optimizer has no embedding service.", "Set spec.embeddingServerRef, or embeddingService here.")
	case openAI:
		c.fail(finding.PodExits, optimizerPath, "the provider openai needs an embedding service, and none is named.", "Set embeddingService.")
	}
}

// checkDecimal checks a number that ToolHive keeps in a string.
func (c serverCheck) checkDecimal(at *toolhive.Path, written toolhive.Scalar, most float64) {
	number, err := strconv.ParseFloat(written.Text, 64)
	switch {
	case written.Text == "":
	case err != nil || number < 0 || number > most:
		c.fail(finding.PodExits, at, fmt.Sprintf("%s is not a number from 0 to %g.", text.Quote(written.Text), most), "Correct it, or remove it to get the default.")
	case written.Unquoted && !c.vmcp.Standalone:
		c.fail(finding.APIRefuses, at, "this number must be a string.", fmt.Sprintf("Write %s, in quotes.", text.Quote(written.Text)),
			finding.CertainFix(finding.Set(c.Config.In(at), written.Text))...)
	}
}

var auditEventTypes = strings.Fields(`
	mcp_tool_call mcp_tools_list mcp_initialize mcp_resource_read mcp_resources_list mcp_prompt_get mcp_prompts_list
	mcp_notification mcp_ping mcp_logging mcp_completion mcp_roots_list_changed mcp_request http_request
	vmcp_workflow_started vmcp_workflow_completed vmcp_workflow_failed vmcp_workflow_timed_out
	vmcp_workflow_step_started vmcp_workflow_step_completed vmcp_workflow_step_failed vmcp_workflow_step_skipped`)

// checkAudit checks the audit's settings, as vmcp does even where it is not enabled.
func (c serverCheck) checkAudit() {
	audit := &c.spec.Config.Audit
	root := toolhive.ConfigPath.Child("audit")
	for i, eventType := range audit.EventTypes {
		c.failUnlessOneOf(finding.PodExits, root.Child("eventTypes").At(i), eventType, auditEventTypes...)
	}
	for i, eventType := range audit.ExcludeEventTypes {
		c.failUnlessOneOf(finding.PodExits, root.Child("excludeEventTypes").At(i), eventType, auditEventTypes...)
	}
	if audit.MaxDataSize < 0 {
		c.fail(finding.PodExits, root.Child("maxDataSize"), "the size is negative.", "Remove it to get the default.")
	}
}

// transportHeaders describe a connection or a route, so no vMCP passes them on.
var transportHeaders = strings.Fields(`
	Connection Content-Length Forwarded Host Http2-Settings Keep-Alive Proxy-Authenticate Proxy-Authorization Proxy-Connection
	Te Trailer Transfer-Encoding Upgrade X-Forwarded-For X-Forwarded-Host X-Forwarded-Proto X-Real-Ip`)

const maxHeaderName = 256

func (c serverCheck) checkPassthroughHeaders() {
	names, list := c.vmcp.PassthroughHeaders()
	for i, name := range names {
		canonical := http.CanonicalHeaderKey(name)
		isCredential := canonical == "Authorization" || canonical == "Cookie"
		switch {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > maxHeaderName:
			c.fail(finding.PodExits, list.At(i), text.Quote(name)+" is not the name of a header.", "Write each name by itself, with no spaces or colon.")
		case isCredential && c.Config.Release.Has(release.CredentialHeadersAreRefused):
			c.fail(finding.PodExits, list.At(i), text.Quote(name)+" may not be passed through.", "Remove it, and give the backend credentials through an MCPExternalAuthConfig.")
		case slices.Contains(transportHeaders, canonical):
			c.fail(finding.PodExits, list.At(i), text.Quote(name)+" may not be passed through.", "Remove it.")
		}
	}
}

func (c serverCheck) checkStaticBackends() {
	if c.Config.Inline() {
		return // The operator overwrites them.
	}
	for i, backend := range c.spec.Config.Backends {
		if backend.CABundlePath == "" {
			continue
		}
		item := toolhive.ConfigPath.Child("backends").At(i)
		if backend.Type != "entry" {
			c.fail(finding.PodExits, item.Child("type"), text.Quote(backend.Name)+" has a caBundlePath, which only a backend of type entry may have.",
				"Add type: entry.", finding.CertainFix(finding.Set(c.Config.In(item.Child("type")), "entry"))...)
		}
		if !path.IsAbs(backend.CABundlePath) || strings.Contains(backend.CABundlePath, "..") {
			c.fail(finding.PodExits, item.Child("caBundlePath"), text.Quote(backend.CABundlePath)+` must be an absolute path with no "..".`, "Write it in full.")
		}
	}
}

// checkSessions reports replicas that share no sessions, where nothing sends a client back to the one that has its own.
func (c serverCheck) checkSessions() {
	storage := c.spec.SessionStorage
	if c.spec.Replicas == nil || *c.spec.Replicas < 2 || c.spec.SessionAffinity != "None" || storage != nil && storage.Provider == "redis" {
		return
	}
	c.found.Add(finding.Finding{
		Place: c.Config.In(toolhive.SpecPath.Child("sessionAffinity")), Key: "sessions", Advisory: true,
		Message: fmt.Sprintf("each of the %d replicas keeps its sessions to itself, and a client's requests go to any of them. Clients would lose their sessions.", *c.spec.Replicas),
		Remedy:  "Set spec.sessionStorage to a Redis, or run one replica.",
	})
}
