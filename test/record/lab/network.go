package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"sync"

	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// A network answers at every address that one case names. All host names
// resolve to loopback, so it tells them apart by the Host header.
type network struct {
	authority *authority
	backends  *mcpserver.Server
	ports     map[string]*http.Server
	routes    sync.Map // host, or host and path → *mcpserver.Backend
	// members are the stand-ins for the vMCP's backends, by name.
	members map[string]*mcpserver.Backend
	calls   callLog
}

func newNetwork(a *authority) *network {
	return &network{authority: a, backends: mcpserver.Listen(), ports: map[string]*http.Server{}, members: map[string]*mcpserver.Backend{}}
}

var origins = regexp.MustCompile(`https?://[\w.-]+(:\d+)?`)

// listenOnAll listens on the port of every URL in text, but for vmcp's own.
func (n *network) listenOnAll(ctx context.Context, text string) error {
	for _, origin := range origins.FindAllString(text, -1) {
		address, err := url.Parse(origin)
		if err != nil {
			return err
		}
		if isVMCPPort(address.Port()) {
			continue
		}
		if err := n.listen(ctx, address); err != nil {
			return err
		}
	}
	return nil
}

func isVMCPPort(port string) bool { return port == "8080" || port == "4483" }

func (n *network) listen(ctx context.Context, address *url.URL) error {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	if n.ports[port] != nil {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return err
	}
	if address.Scheme == "https" {
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: n.authority.certify})
	}
	server := &http.Server{Handler: n, ErrorLog: log.New(io.Discard, "", 0)}
	n.ports[port] = server
	go func() { _ = server.Serve(listener) }() // It returns when close ends it.
	return nil
}

// serveBackend runs an MCP server at address, and checks and answers its calls.
func (n *network) serveBackend(ctx context.Context, name, address string, opts mcpserver.Options) (*mcpserver.Backend, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if isVMCPPort(parsed.Port()) {
		return nil, fmt.Errorf("backend %s cannot use port %s, which vmcp takes", name, parsed.Port())
	}
	opts.Call = n.calls.answerFor(name, opts.Tools)
	backend := n.backends.Add(name, opts)
	n.routes.Store(parsed.Host, backend)
	n.routes.Store(parsed.Host+parsed.Path, backend)
	return backend, n.listen(ctx, parsed)
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, route := range []string{r.Host + r.URL.Path, r.Host} {
		if backend, ok := n.routes.Load(route); ok {
			r.Host = "127.0.0.1" // On loopback, the SDK refuses any other name.
			backend.(*mcpserver.Backend).Handler().ServeHTTP(w, r)
			return
		}
	}
	n.authority.serveOthers(w, r)
}

func (n *network) close() {
	for _, server := range n.ports {
		_ = server.Close() // The next listen reports a port that is still taken.
	}
	n.backends.Close()
}
