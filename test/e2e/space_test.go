package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// team is the group that backends and vMCPs belong to unless a test says otherwise.
const team = "team"

// The tools of most backends.
var (
	readTool  = mcpserver.Tool("read", mcpserver.ReadOnly)
	writeTool = mcpserver.Tool("write", mcpserver.Destructive)
)

// A space is one test's namespace.
type space struct {
	t         *testing.T
	cluster   *cluster.Cluster
	namespace string
	// webhook judges the namespace. It is nil if none does.
	webhook *cluster.Webhook
}

// in is the same namespace, for a subtest.
func (s *space) in(t *testing.T) *space { return &space{t, s.cluster, s.namespace, s.webhook} }

var spaces atomic.Int64

// emptySpace is a new namespace of c, judged by the shared webhook if c has it.
func emptySpace(t *testing.T, c *cluster.Cluster) *space {
	t.Helper()
	s := &space{t: t, cluster: c, namespace: fmt.Sprintf("test-%d", spaces.Add(1))}
	if c == shared {
		s.webhook = sharedWebhook
	}
	expect.NoError(t, c.CreateNamespace(t.Context(), s.namespace, registration("shared").NamespaceLabels))
	return s
}

// newSpace is a new namespace of the shared cluster, with the group team. It
// makes the test parallel.
func newSpace(t *testing.T) *space {
	t.Helper()
	t.Parallel()
	return spaceIn(t, shared)
}

func spaceIn(t *testing.T, c *cluster.Cluster) *space {
	t.Helper()
	s := emptySpace(t, c)
	expect.NoError(t, c.CreateGroup(t.Context(), s.namespace, team))
	return s
}

// guard has a webhook of the test's own, with these flags, judge the namespace.
func (s *space) guard(flags ...string) *cluster.Webhook {
	s.t.Helper()
	w := s.startWebhook(cluster.WebhookOptions{Flags: append([]string{noAudit, longDeadline}, flags...)})
	s.routeTo(w, 0)
	return w
}

func (s *space) startWebhook(opts cluster.WebhookOptions) *cluster.Webhook {
	s.t.Helper()
	w, err := s.cluster.StartWebhook(s.t.Context(), opts)
	expect.NoError(s.t, err)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("webhook log:\n%s", w.Logs())
		}
		expect.NoError(s.t, w.Stop())
	})
	return w
}

// routeTo has w judge the namespace. A timeout of 0 is the longest that the API server allows.
func (s *space) routeTo(w *cluster.Webhook, timeoutSeconds int32) {
	s.t.Helper()
	r := registration(s.namespace)
	labelled := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace, Labels: r.NamespaceLabels}}
	expect.NoError(s.t, s.cluster.Client.Update(s.t.Context(), labelled))
	r.Namespace = s.namespace
	r.TimeoutSeconds = cmp.Or(timeoutSeconds, r.TimeoutSeconds)
	expect.NoError(s.t, s.cluster.Register(s.t.Context(), w, r))
	s.webhook = w
}

// backend runs an MCP server with these tools, as a ready MCPServer in team.
func (s *space) backend(name string, tools ...json.RawMessage) *mcpserver.Backend {
	s.t.Helper()
	return s.member(cluster.Backend{Name: name}, s.serve(mcpserver.Options{Tools: tools}))
}

// serve runs an MCP server until the test ends.
func (s *space) serve(opts mcpserver.Options) *mcpserver.Backend {
	return s.watch(mcpserver.Start(opts))
}

// watch fails the test if server's tools are called or a session is left open.
func (s *space) watch(server *mcpserver.Backend) *mcpserver.Backend {
	s.t.Cleanup(func() {
		defer server.Stop()
		server.Resume()
		if calls := server.Calls(); calls > 0 {
			s.t.Errorf("%s got %d tool calls", server.URL, calls)
		}
		s.waitIdle(server)
	})
	return server
}

// waitIdle waits until every session with server has been ended.
func (s *space) waitIdle(server *mcpserver.Backend) {
	s.t.Helper()
	s.eventually(func() error {
		if open := server.OpenSessions(); open > 0 {
			return fmt.Errorf("%s has %d open sessions", server.URL, open)
		}
		return nil
	})
}

// member stores b as the object in front of server.
func (s *space) member(b cluster.Backend, server *mcpserver.Backend) *mcpserver.Backend {
	s.t.Helper()
	b.URL, b.Transport = cmp.Or(b.URL, server.URL), cmp.Or(b.Transport, server.Transport)
	s.store(b)
	return server
}

func (s *space) store(b cluster.Backend) {
	s.t.Helper()
	b.Namespace, b.Group = s.namespace, cmp.Or(b.Group, team)
	expect.NoError(s.t, s.cluster.CreateBackend(s.t.Context(), b))
}

func (s *space) kubectl(stdin string, args ...string) cluster.Result {
	return s.cluster.Kubectl(s.t.Context(), stdin, append([]string{"--namespace", s.namespace}, args...)...)
}

// do runs kubectl to set a test up, whatever the warnings, and returns its output.
func (s *space) do(stdin string, args ...string) string {
	s.t.Helper()
	got := s.kubectl(stdin, args...)
	expect.NoError(s.t, got.Err)
	return got.Stdout
}

// given applies manifests to set a test up, whatever the warnings.
func (s *space) given(manifests ...manifest) {
	s.t.Helper()
	for _, m := range manifests {
		s.waitForWatches()
		s.do(m.text(s.t), "apply", "--filename", "-")
	}
}

// try expects a verdict on a server-side dry run of kubectl apply.
func (s *space) try(m manifest, want verdict, flags ...string) {
	s.t.Helper()
	s.dryRun(want, m.text(s.t), applyArgs(flags)...)
}

// apply expects a verdict on kubectl apply.
func (s *space) apply(m manifest, want verdict, flags ...string) {
	s.t.Helper()
	s.expect(want, m.text(s.t), applyArgs(flags)...)
}

// run expects a verdict on another kubectl command that writes.
func (s *space) run(want verdict, args ...string) {
	s.t.Helper()
	s.expect(want, "", args...)
}

func applyArgs(flags []string) []string {
	return append([]string{"apply", "--filename", "-"}, flags...)
}

// dryRun expects a verdict on a server-side dry run of a kubectl command.
func (s *space) dryRun(want verdict, stdin string, args ...string) {
	s.t.Helper()
	s.expect(want, stdin, append(args, "--dry-run=server")...)
}

// expect lets the webhook see the test's setup, runs kubectl once, and checks the verdict.
func (s *space) expect(want verdict, stdin string, args ...string) {
	s.t.Helper()
	s.waitForWatches()
	s.expectAtOnce(want, stdin, args...)
}

// expectAtOnce is expect for a test of what happens while the watches are behind.
func (s *space) expectAtOnce(want verdict, stdin string, args ...string) {
	s.t.Helper()
	got := s.kubectl(stdin, args...)
	expect.NoError(s.t, want.check(got))
	s.t.Logf("kubectl %s:\n%s%s", args[0], got.Stderr, got.Stdout)
}

// waitForWatches waits until the webhook has seen all that the test has written.
func (s *space) waitForWatches() {
	s.t.Helper()
	if s.webhook != nil {
		expect.NoError(s.t, s.cluster.WaitForWatches(s.t.Context(), s.webhook.MetricsURL))
	}
}

// waitForMetrics waits until the webhook's metrics show that something has happened.
func (s *space) waitForMetrics(what string, happened func(cluster.Metrics) bool) {
	s.t.Helper()
	s.eventually(func() error {
		metrics, err := cluster.Scrape(s.t.Context(), s.webhook.MetricsURL)
		if err == nil && !happened(metrics) {
			return fmt.Errorf("the metrics do not show that %s", what)
		}
		return err
	})
}

// eventually is for what takes its own time, such as the audit. It is never for a verdict at admission.
func (s *space) eventually(check func() error) {
	s.t.Helper()
	// Not the test's context, which has ended by the time cleanups run.
	expect.NoError(s.t, cluster.Eventually(context.Background(), check))
}
