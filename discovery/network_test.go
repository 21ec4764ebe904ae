package discovery_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A memoryNetwork carries real HTTP over pipes, which a fake clock can wait on.
type memoryNetwork struct {
	t *testing.T
	// listeners maps host:port to a *pipeListener.
	listeners   sync.Map
	hosts       atomic.Int64
	connections atomic.Int64
}

func newMemoryNetwork(t *testing.T) *memoryNetwork {
	// Handlers may be asleep when the test ends, and must finish inside its fake time.
	t.Cleanup(func() { time.Sleep(time.Hour) })
	return &memoryNetwork{t: t}
}

// serve returns the URL at which handler answers.
func (n *memoryNetwork) serve(handler http.Handler) string {
	address := fmt.Sprintf("server-%d:80", n.hosts.Add(1))
	listener := &pipeListener{incoming: make(chan net.Conn), closed: make(chan struct{})}
	n.listeners.Store(address, listener)
	server := &http.Server{Handler: handler, ConnState: func(_ net.Conn, state http.ConnState) {
		n.connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}}
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(func() { _ = server.Close() })
	return "http://" + address + "/mcp"
}

func (n *memoryNetwork) dial(_ context.Context, _ *resolve.Backend, address string) (net.Conn, error) {
	found, ok := n.listeners.Load(address)
	if !ok {
		n.t.Errorf("%s was dialled", address)
		return nil, syscall.ECONNREFUSED
	}
	listener := found.(*pipeListener)
	client, server := net.Pipe()
	select {
	case listener.incoming <- server:
		return client, nil
	case <-listener.closed:
		return nil, syscall.ECONNREFUSED
	}
}

type pipeListener struct {
	incoming chan net.Conn
	closed   chan struct{}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

// A call is a request that a scripted server has to answer.
type call struct {
	http.ResponseWriter
	server  *scriptedServer
	request *http.Request
	id      json.RawMessage
	method  string
	cursor  *string
}

func readCall(w http.ResponseWriter, r *http.Request) call {
	var message struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params struct {
			Cursor *string `json:"cursor"`
		} `json:"params"`
	}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &message)
	w.Header().Set("Content-Type", "application/json")
	return call{ResponseWriter: w, request: r, id: message.ID, method: message.Method, cursor: message.Params.Cursor}
}

func (c call) answer(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, c.id, result)
}

func (c call) result(result string) { fmt.Fprint(c, c.answer(result)) }

func (c call) fail(code int) {
	fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no"}}`, c.id, code)
}

func (c call) events(stream string) {
	c.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(c, stream)
	c.flush()
}

func (c call) hang() { <-c.request.Context().Done() }

func (c call) flush() { _ = http.NewResponseController(c.ResponseWriter).Flush() }

// repeat writes chunk until the client goes away.
func (c call) repeat(w io.Writer, chunk string, pause time.Duration) {
	for c.request.Context().Err() == nil {
		if _, err := io.WriteString(w, chunk); err != nil {
			return
		}
		c.flush()
		time.Sleep(pause)
	}
}

const (
	oneTool     = `{"tools":[{"name":"get"}]}`
	initialized = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`
)

func listsOneTool(c call) { c.result(oneTool) }

// A scriptedServer keeps sessions as the Python SDK does: any request without
// one opens one, even if it is refused. It leaves tools/list and GET to its script.
type scriptedServer struct {
	script             atomic.Pointer[func(call)]
	sessions, listings atomic.Int64
	// initialized and handshakeDelay may be set before the first request.
	initialized    string
	handshakeDelay time.Duration
}

func (r rig) script(list func(call)) (*scriptedServer, *resolve.Backend) {
	s := newScriptedServer(list)
	return s, at(r.network.serve(s), resolve.StreamableHTTP)
}

func newScriptedServer(list func(call)) *scriptedServer {
	s := &scriptedServer{initialized: initialized}
	s.set(list)
	return s
}

func (s *scriptedServer) set(list func(call)) { s.script.Store(&list) }

func (s *scriptedServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := readCall(w, r)
	c.server = s
	hasSession := r.Header.Get("Mcp-Session-Id") != ""
	if !hasSession {
		s.sessions.Add(1)
		w.Header().Set("Mcp-Session-Id", "one")
	}
	switch {
	case r.Method == http.MethodDelete && r.Header.Get("Mcp-Protocol-Version") != "2026-07-28":
		s.sessions.Add(-1)
	case c.method == "initialize":
		time.Sleep(s.handshakeDelay)
		c.result(s.initialized)
	case !hasSession || r.Header.Get("Mcp-Protocol-Version") != "2025-06-18":
		w.WriteHeader(http.StatusBadRequest)
	case c.method == "tools/list" || r.Method == http.MethodGet:
		s.listings.Add(1)
		(*s.script.Load())(c)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

// wantNothingLeft gives the listings a moment to clean up after themselves.
func (s *scriptedServer) wantNothingLeft(t *testing.T, r rig) {
	t.Helper()
	time.Sleep(10 * time.Second)
	synctest.Wait()
	if s.sessions.Load() != 0 || r.network.connections.Load() != 0 {
		t.Errorf("%d sessions and %d connections are left", s.sessions.Load(), r.network.connections.Load())
	}
}
