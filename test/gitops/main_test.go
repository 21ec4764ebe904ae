// Package gitops_test runs Flux's apply engine and health evaluator, Helm, kubectl and
// Argo CD's Lua interpreter against a real API server, which calls the real webhook by
// the chart's rules. The tests stand in for ToolHive's operator. Those named TestReal
// run Argo CD and Flux's controllers, for `make test-gitops`.
package gitops_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const (
	kindVMCP       = "VirtualMCPServer"
	kindDefinition = "VirtualMCPCompositeToolDefinition"
	kindToolConfig = "MCPToolConfig"
)

var (
	shared *cluster.Cluster
	// One replica runs the audit, and the other answers reviews.
	auditor, reviewer *cluster.Webhook
)

func TestMain(m *testing.M) {
	if err := withCluster(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withCluster(m *testing.M) (err error) {
	ctx := context.Background()
	shared, err = cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.Stop()) }()
	// A backend's new tools change no object, so only the audit's timer finds them.
	auditor, err = shared.StartWebhook(ctx, cluster.WebhookOptions{Flags: []string{"--audit-interval=1s", "--max-age=1s"}})
	if err != nil {
		return err
	}
	// The long deadline keeps a busy machine from turning a denial into a warning.
	reviewer, err = shared.StartWebhook(ctx, cluster.WebhookOptions{Flags: []string{"--audit-interval=0", "--deadline=" + deadline}})
	if err != nil {
		return err
	}
	if err := registerByChart(ctx, reviewer); err != nil {
		return err
	}
	m.Run()
	return nil
}

const deadline = "20s"

// registerByChart stores the chart's webhook configuration, pointed at w, and
// returns once the API server uses it.
func registerByChart(ctx context.Context, w *cluster.Webhook) error {
	chart := filepath.Join(cluster.Root(), "charts", "vmcp-guard")
	manifest, err := shared.Helm(ctx, "", "template", chart, "--show-only=templates/webhook.yaml", "--set=deadline="+deadline)
	if err != nil {
		return err
	}
	var config admissionv1.ValidatingWebhookConfiguration
	if err := yaml.UnmarshalStrict([]byte(manifest), &config); err != nil {
		return err
	}
	for i := range config.Webhooks {
		config.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{URL: &w.URL, CABundle: w.CABundle}
	}
	if err := shared.Client.Create(ctx, &config); err != nil {
		return err
	}
	return cluster.Eventually(ctx, func() error {
		shared.Apply(ctx, "default", commit(1, "files_read"), "--dry-run=server")
		_, err := w.Counter(ctx, "vmcp_guard_admissions_total") // It exists once a review has come.
		return err
	})
}

// waitForWatches waits until the replica that answers reviews has seen every write so far.
func waitForWatches(t *testing.T) {
	t.Helper()
	expect.NoError(t, shared.WaitForWatches(t.Context(), reviewer.MetricsURL))
}

var (
	readTool   = mcpserver.Tool("read", mcpserver.ReadOnly)
	searchTool = mcpserver.Tool("search", mcpserver.ReadOnly)
	// harmfulRead is readTool after a bad upgrade.
	harmfulRead = mcpserver.Tool("read", mcpserver.Destructive)
)

var namespaces atomic.Int64

// newNamespace creates a namespace whose vMCPs and definitions are deleted when the
// test ends, so that the audit does not go on checking them.
func newNamespace(t *testing.T) string {
	t.Helper()
	namespace := fmt.Sprintf("test-%d", namespaces.Add(1))
	expect.NoError(t, shared.CreateNamespace(t.Context(), namespace, nil))
	t.Cleanup(func() {
		for _, kind := range []string{kindVMCP, kindDefinition} {
			all := cluster.Object(kind, namespace, "")
			expect.NoError(t, shared.Client.DeleteAllOf(context.WithoutCancel(t.Context()), all, client.InNamespace(namespace)))
		}
	})
	return namespace
}

// A team is a namespace, and the MCP server behind its backend "files".
type team struct {
	t         *testing.T
	namespace string
	files     *mcpserver.Backend
}

func newTeam(t *testing.T) team {
	t.Helper()
	tm := team{t, newNamespace(t), mcpserver.Start(mcpserver.Options{Tools: []json.RawMessage{readTool}})}
	t.Cleanup(tm.files.Stop)
	return tm
}

// markReady is the operator reporting that it has rolled the backend out.
func (tm team) markReady() {
	tm.t.Helper()
	expect.NoError(tm.t, shared.MarkReady(tm.t.Context(), cluster.MCPServer, tm.namespace, "files", tm.files.URL))
	waitForWatches(tm.t)
}

// commit is a team's manifests. The vMCP comes first, as it does in many repositories.
// Its composite claims to be read-only, and calls one tool.
func commit(backendVersion int, tool string) string {
	return fmt.Sprintf(`
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: team}
spec:
  groupRef: {name: tools}
  incomingAuth: {type: anonymous}
  config:
    aggregation: {defaultToolVisibility: allow}
    compositeTools:
      - name: report
        description: Reads the files.
        annotations: {readOnlyHint: true}
        steps: [{id: fetch, tool: %q}]
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata: {name: files}
spec:
  groupRef: {name: tools}
  image: registry.example.com/files:%d
  transport: streamable-http
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata: {name: tools}
spec: {}
`, tool, backendVersion)
}

// field reads a stored object.
func (tm team) field(object, path string) string {
	return shared.Kubectl(tm.t.Context(), "", "get", object, "--namespace", tm.namespace, "--output", "jsonpath={"+path+"}").Stdout
}

// waitVerified waits for the audit's condition to have a status and to mention each of wants.
func (tm team) waitVerified(status string, wants ...string) {
	tm.t.Helper()
	wants = append(wants, `"status":"`+status+`"`, `"observedGeneration":`+tm.field("virtualmcpserver/team", ".metadata.generation")+",")
	expect.Eventually(tm.t, func() error {
		return expect.Missing(tm.field("virtualmcpserver/team", `.status.conditions[?(@.type=="ToolsVerified")]`), wants...)
	})
}
