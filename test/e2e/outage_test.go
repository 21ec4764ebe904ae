package e2e

import (
	"context"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// An apiRelay carries a webhook's connections to the API server, and can cut them.
type apiRelay struct {
	kubeconfig string

	mu sync.Mutex
	// up ends when the relay is cut.
	up  context.Context
	cut context.CancelFunc
}

func (r *apiRelay) restore(t *testing.T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.up, r.cut = context.WithCancel(t.Context())
}

func (r *apiRelay) carry(client net.Conn, apiServer string) {
	defer client.Close()
	r.mu.Lock()
	up := r.up
	r.mu.Unlock()
	server, err := (&net.Dialer{}).DialContext(up, "tcp", apiServer)
	if err != nil {
		return
	}
	context.AfterFunc(up, func() { _ = server.Close() })
	go func() { _, _ = io.Copy(server, client) }()
	_, _ = io.Copy(client, server)
}

func (s *space) startRelay() *apiRelay {
	listener, err := (&net.ListenConfig{}).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	apiServer, err := url.Parse(s.cluster.Config.Host)
	expect.NoError(s.t, err)

	relay := &apiRelay{kubeconfig: filepath.Join(s.t.TempDir(), "kubeconfig")}
	relay.restore(s.t)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay.carry(client, apiServer.Host)
		}
	}()

	config, err := clientcmd.LoadFromFile(s.cluster.Kubeconfig)
	expect.NoError(s.t, err)
	for _, c := range config.Clusters {
		c.Server = "https://" + listener.Addr().String()
	}
	expect.NoError(s.t, clientcmd.WriteToFile(*config, relay.kubeconfig))
	return relay
}

func TestAnOutageLetsNothingBrokenThroughInSilence(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	s.given(definition(readOnlyClaim, "files_read").named("flow"))
	relay := s.startRelay()
	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{noAudit, longDeadline}, Kubeconfig: relay.kubeconfig}), 0)
	server := vmcp(allowAll, "compositeToolRefs: [{name: flow}]")
	s.try(server, silent)

	relay.cut()
	s.waitForMetrics("the watches have broken", func(m cluster.Metrics) bool { return !m.WatchesCurrent() })
	s.do(definition(readOnlyClaim, "files_write").named("flow").text(t), applyArgs(nil)...)
	s.expectAtOnce(warned("unverified").saying("lost touch"), server.text(t), applyArgs([]string{"--dry-run=server"})...)

	relay.restore(t)
	s.expectAtOnce(denied("annotation-contradiction"), server.text(t), applyArgs(nil)...)
}
