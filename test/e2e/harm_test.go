package e2e

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// behind returns a server, not yet started, that stands in front of a backend.
func (s *space) behind(front func(w http.ResponseWriter, r *http.Request, backend http.Handler)) *httptest.Server {
	backend := s.serve(mcpserver.Options{Tools: tools(readTool)}).Handler()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front(w, r, backend) }))
	s.t.Cleanup(server.Close)
	return server
}

func TestASoundHintOverATroubledBackendIsAdmitted(t *testing.T) {
	for name, start := range map[string]func(*space) *httptest.Server{
		"slow": func(s *space) *httptest.Server {
			server := s.behind(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
				time.Sleep(800 * time.Millisecond)
				backend.ServeHTTP(w, r)
			})
			server.Start()
			return server
		},
		"one 503": func(s *space) *httptest.Server {
			var requests atomic.Int32
			server := s.behind(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
				if requests.Add(1) == 1 {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				backend.ServeHTTP(w, r)
			})
			server.Start()
			return server
		},
		"mutual TLS": func(s *space) *httptest.Server {
			server := s.behind(func(w http.ResponseWriter, r *http.Request, backend http.Handler) { backend.ServeHTTP(w, r) })
			server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
			server.StartTLS()
			return server
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t)
			s.store(cluster.Backend{Name: "files", URL: start(s).URL + "/mcp"})
			s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{noAudit, "--deadline=2s"}}), 0)
			s.apply(vmcp(allowAll, readOnlyFlow("files_read")), silent.tolerating("annotation-unverifiable", "unverified"))
		})
	}
}

func TestAToolThatOnlySomeCallersSeeIsUnverified(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool)
	s.try(vmcp(allowAll, flow("files_write")), denied("step-unresolved"))
	s.try(vmcp(allowAll, flow("files_write")).withSpec("passthroughHeaders: [X-Key]"), warned("unverified").saying("passthroughHeaders"))
}

func TestAHiddenBackendThatIsNotReadyLeavesAVMCPVerified(t *testing.T) {
	s := auditedSpace(t)
	s.auditedBackend()
	s.startWebhook(cluster.WebhookOptions{Flags: []string{longDeadline}})
	s.store(cluster.Backend{Name: "later", Pending: true})
	gateway := vmcp(allow("tools: [{workload: later, excludeAll: true}]"), readOnlyFlow("files_read"))
	s.given(gateway)
	s.waitVerified(gateway, metav1.ConditionTrue)
}
