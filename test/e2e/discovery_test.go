package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// live expects the verdicts that only a live catalog of read and write gives.
func live(s *space, workload string) {
	s.t.Helper()
	s.try(vmcp(allowAll, readOnlyFlow(workload+"_write")), denied("annotation-contradiction").saying(workload, "write"))
	s.try(vmcp(allowAll, readOnlyFlow(workload+"_read")), silent)
}

func TestEveryKindIsListedOverEveryTransport(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{cluster.MCPServer, cluster.MCPRemoteProxy, cluster.MCPServerEntry} {
		for _, mode := range mcpserver.Modes() {
			t.Run(kind+"/"+string(mode), func(t *testing.T) {
				s := newSpace(t)
				server := s.serve(mcpserver.Options{Mode: mode, Tools: tools(readTool, writeTool), PageSize: 1})
				b := cluster.Backend{Kind: kind, Name: "files"}
				if kind == cluster.MCPRemoteProxy {
					b.URL = server.Server.Origin()
				}
				s.member(b, server)
				live(s, "files")
			})
		}
	}
}

func TestStdioServerIsListedThroughItsProxy(t *testing.T) {
	s := newSpace(t)
	both := tools(readTool, writeTool)
	s.member(cluster.Backend{Name: "plain", Transport: "stdio"}, s.serve(mcpserver.Options{Tools: both}))
	sse := s.serve(mcpserver.Options{Mode: mcpserver.SSE, Tools: both})
	s.member(cluster.Backend{Name: "legacy", Transport: "stdio", Spec: "proxyMode: sse", URL: sse.URL + "#legacy"}, sse)
	live(s, "plain")
	live(s, "legacy")
}

func TestOnlyTheGroupInTheSameNamespaceCounts(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	outsider := s.member(cluster.Backend{Name: "outsider", Group: "other"}, s.serve(mcpserver.Options{Tools: tools(readTool)}))
	neighbour := spaceIn(t, shared)
	neighbour.backend("files", mcpserver.Tool("write", mcpserver.ReadOnly))

	neighbour.try(vmcp(allowAll, readOnlyFlow("files_write")), silent)
	live(s, "files")
	if outsider.Requests() != 0 {
		t.Error("a backend of another group was dialled")
	}
}

func TestBackendFixedASecondAgoIsNotDeniedFromMemory(t *testing.T) {
	s := newSpace(t)
	s.guard("--max-age=1h")
	files := s.backend("files", writeTool)
	m := vmcp(allowAll, readOnlyFlow("files_read"))
	s.try(m, denied("step-unresolved"))

	files.SetTools(readTool, writeTool)
	time.Sleep(time.Second) // The age at which a catalog can no longer carry a denial.
	s.apply(m, silent)
}

// The webhook is registered to fail closed, so any verdict of its own shows
// that it answered before the API server gave up.
func TestHangingBackendCostsAtMostTheDeadline(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		deadline       string
		timeoutSeconds int32
	}{
		"its own deadline":         {"3s", 30},
		"the API server's timeout": {"25s", 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t)
			s.backend("files", readTool, writeTool)
			s.backend("stuck", readTool).Hang()
			s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{noAudit, "--deadline", tc.deadline}}), tc.timeoutSeconds)

			start := time.Now()
			s.try(vmcp(allowAll, readOnlyFlow("stuck_read")), warned("annotation-unverifiable").saying("stuck", cluster.ToolDefinitions))
			if took := time.Since(start); took > 20*time.Second {
				t.Errorf("took %s, so the longer of the two limits applied", took)
			}
			s.try(vmcp(allowAll, flow("stuck_read")), warned("unverified").saying("stuck"))
			s.try(vmcp(allowAll, readOnlyFlow("files_write")), denied("annotation-contradiction").warning("unverified"))
		})
	}
}

func TestSlowListingServesTheRetry(t *testing.T) {
	s := newSpace(t)
	s.guard("--deadline=1s", "--max-age=1h")
	slow := s.backend("slow", readTool)
	m := vmcp(allowAll, readOnlyFlow("slow_read"))
	slow.Hang()
	s.try(m, warned("annotation-unverifiable"))

	slow.Resume()
	s.waitForMetrics("the listing has ended", func(m cluster.Metrics) bool {
		return m.Sum("vmcp_guard_listing_duration_seconds", map[string]string{"result": "ok"}) > 0
	})
	slow.Hang()
	s.apply(m, silent)
}

func TestLastKnownCatalogClearsAndWarnsButNeverDenies(t *testing.T) {
	s := newSpace(t)
	s.guard(noCachedLists)
	files := s.backend("files", readTool, writeTool)
	live(s, "files")
	files.Stop()

	s.try(vmcp(allowAll, readOnlyFlow("files_write")), warned("annotation-contradiction").tolerating("unverified").saying("last known"))
	s.try(vmcp(allowAll, readOnlyFlow("files_read")), silent.tolerating("unverified"))
}

func TestDeclaredCatalogClearsAndWarnsButNeverDenies(t *testing.T) {
	s := newSpace(t)
	s.store(cluster.Backend{Name: "files", Pending: true, Declared: tools(readTool, writeTool)})
	s.try(vmcp(allowAll, readOnlyFlow("files_write")), warned("annotation-contradiction").saying("declared"))
	s.try(vmcp(allowAll, readOnlyFlow("files_read")), silent)

	// What the backend lists outranks what it declares.
	server := s.serve(mcpserver.Options{Tools: tools(mcpserver.Tool("read", mcpserver.Destructive))})
	expect.NoError(t, s.cluster.MarkReady(t.Context(), cluster.MCPServer, s.namespace, "files", server.URL))
	s.try(vmcp(allowAll, readOnlyFlow("files_read")), denied("annotation-contradiction"))
}

func TestBackendMidRolloutIsPending(t *testing.T) {
	t.Parallel()
	for kind, settled := range map[string]string{
		"Deployment":  `"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1`,
		"StatefulSet": `"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1, "currentRevision": "b", "updateRevision": "b"`,
	} {
		t.Run(kind, func(t *testing.T) {
			s := newSpace(t)
			s.backend("files", writeTool) // The old pod, which lacks "read".
			m := vmcp(allowAll, readOnlyFlow("files_read"))
			s.try(m, denied("step-unresolved"))

			s.do(fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: files, labels: {toolhive: "true"}}
spec:
  selector: {matchLabels: {app: files}}
  template:
    metadata: {labels: {app: files}}
    spec: {containers: [{name: mcp, image: "registry.example.com/mcp:2"}]}`, kind), "create", "--filename", "-")
			setStatus := func(fields string) {
				s.do("", "patch", kind, "files", "--subresource=status", "--type=merge", `--patch={"status": {"observedGeneration": 1, `+fields+`}}`)
			}
			setStatus(`"replicas": 1, "updatedReplicas": 0, "readyReplicas": 1, "availableReplicas": 1`)
			s.try(m, warned("unverified").saying("files", "roll"))

			setStatus(settled)
			s.try(m, denied("step-unresolved"))
		})
	}
}

// Any pod can forge a review, so a URL is dialled only once it is stored.
func TestStaticBackendIsDialledOnlyOnceStored(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool)
	server := s.serve(mcpserver.Options{Tools: tools(readTool, writeTool)})
	static := fmt.Sprintf("backends: [{name: extra, url: %q, transport: streamable-http}]", server.URL)

	s.try(vmcp(allowAll, static, readOnlyFlow("extra_write")), warned("unverified").saying("extra"))
	if server.Requests() != 0 {
		t.Error("a URL from a dry run was dialled")
	}
	s.given(vmcp(allowAll, static))
	s.apply(vmcp(allowAll, static, readOnlyFlow("extra_write")), denied("annotation-contradiction"))
	s.apply(vmcp(allowAll, static, readOnlyFlow("extra_read")), silent)
}

func TestLoopbackIsNotDialledUnlessAllowed(t *testing.T) {
	s := newSpace(t)
	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{noAudit}, RefuseLoopback: true}), 0)
	files := s.backend("files", readTool)
	s.try(vmcp(allowAll, readOnlyFlow("files_read")), warned("unverified").saying("files", "--allow-cidr"))
	if files.Requests() != 0 {
		t.Error("a loopback address was dialled")
	}
}

func TestBackendThatSendsRubbishIsUnreachable(t *testing.T) {
	s := newSpace(t)
	const body = "<html>private words</html>"
	rubbish := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}))
	t.Cleanup(rubbish.Close)
	s.store(cluster.Backend{Name: "rubbish", URL: rubbish.URL + "/mcp"})
	s.backend("files", readTool, writeTool)

	s.try(vmcp(allowAll, readOnlyFlow("rubbish_read")), warned("annotation-unverifiable").saying("rubbish").notSaying("private words"))
	s.try(vmcp(allowAll, readOnlyFlow("files_write")), denied("annotation-contradiction").warning("unverified"))
}

func TestRepeatedNamesAndNullHintsAreTolerated(t *testing.T) {
	s := newSpace(t)
	nullHints := mcpserver.Tool("vague", `{"readOnlyHint": null, "destructiveHint": null}`)
	s.backend("odd", readTool, readTool, nullHints, []byte("null"), []byte(`{"name": "bare", "annotations": null}`))
	s.try(vmcp(allowAll, readOnlyFlow("odd_read")), warned("unverified").saying("more than once"))
	s.try(vmcp(allowAll, flow("odd_bare")), warned("unverified").notSaying("bare"))
	s.try(vmcp(allowAll, readOnlyFlow("odd_vague")), denied("annotation-contradiction").warning("unverified").saying("declares nothing"))
}

func TestBackendThatRepeatsItsCursorIsCutOff(t *testing.T) {
	s := newSpace(t)
	s.member(cluster.Backend{Name: "loop"}, s.serve(mcpserver.Options{Tools: tools(readTool, writeTool), PageSize: 1, StuckCursor: true}))
	s.backend("files", readTool, writeTool)

	// Its list was cut short, so a tool that is not in it may still exist.
	s.try(vmcp(allowAll, flow("loop_write")), warned("unverified").saying("loop", "cursor"))
	s.try(vmcp(allowAll, readOnlyFlow("files_write")), denied("annotation-contradiction").warning("unverified"))
}
