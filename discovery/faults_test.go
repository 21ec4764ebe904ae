package discovery_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A listCall is a tools/list request that a faulty server has to answer.
type listCall struct {
	http.ResponseWriter
	request *http.Request
	id      json.RawMessage
	cursor  string
}

func (c listCall) result(result string) {
	fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,"result":%s}`, c.id, result)
}

func (c listCall) flush() { _ = http.NewResponseController(c.ResponseWriter).Flush() }

// repeat writes chunk until the client goes away.
func (c listCall) repeat(w io.Writer, chunk string, pause time.Duration) {
	for c.request.Context().Err() == nil {
		if _, err := io.WriteString(w, chunk); err != nil {
			return
		}
		c.flush()
		time.Sleep(pause)
	}
}

type faultyServer struct {
	*httptest.Server
	sessions, connections atomic.Int64
}

// faulty starts a server that shakes hands properly, and leaves tools/list to list.
func faulty(t *testing.T, list func(listCall)) *faultyServer {
	s := &faultyServer{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct {
			ID     json.RawMessage `json:"id"`
			Method string          `json:"method"`
			Params struct {
				Cursor string `json:"cursor"`
			} `json:"params"`
		}
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &message)
		call := listCall{w, r, message.ID, message.Params.Cursor}
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method == http.MethodDelete:
			s.sessions.Add(-1)
		case message.Method == "initialize":
			s.sessions.Add(1)
			w.Header().Set("Mcp-Session-Id", "one")
			call.result(`{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"faulty","version":"1"}}`)
		case message.Method == "server/discover" || r.Header.Get("Mcp-Protocol-Version") != "2025-06-18":
			w.WriteHeader(http.StatusBadRequest)
		case message.Method == "tools/list":
			list(call)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *faultyServer) backend() *resolve.Backend {
	return at(s.URL+"/mcp?token=hunter2", resolve.StreamableHTTP)
}

const (
	tooSlow  = "it did not answer in time"
	tooLarge = "its replies are over the limit of 8 MiB"
	notMCP   = "its answer is not valid MCP"
	notTools = "its tool list is not a JSON array of MCP tools"
)

func TestFaultyBackends(t *testing.T) {
	bystander, _ := serve(t, mcpserver.Options{})
	spaces := strings.Repeat(" ", 64<<10)
	page := func(result string) func(listCall) { return func(c listCall) { c.result(result) } }
	for name, fault := range map[string]struct {
		list   func(listCall)
		reason string
	}{
		"hangs before headers": {func(c listCall) { <-c.request.Context().Done() }, tooSlow},
		"hangs after headers":  {func(c listCall) { c.flush(); <-c.request.Context().Done() }, tooSlow},
		"drips":                {func(c listCall) { c.repeat(c, " ", 20*time.Millisecond) }, tooSlow},
		"never ends its body":  {func(c listCall) { c.repeat(c, spaces, 0) }, tooLarge},
		"streams notifications for ever": {func(c listCall) {
			c.Header().Set("Content-Type", "text/event-stream")
			c.repeat(c, `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"`+spaces+"\"}}\n\n", 0)
		}, tooLarge},
		"streams requests for ever": {func(c listCall) {
			c.Header().Set("Content-Type", "text/event-stream")
			for id := 0; c.request.Context().Err() == nil; id++ {
				fmt.Fprintf(c, "data: {\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"ping\"}\n\n", id)
			}
		}, "it keeps sending requests of its own"},
		"sends a gzip bomb": {func(c listCall) {
			c.Header().Set("Content-Encoding", "gzip")
			c.repeat(gzip.NewWriter(c), spaces, 0)
		}, tooLarge},
		"pages without end": {func(c listCall) {
			c.result(fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":"%s+"}`, len(c.cursor), c.cursor))
		}, "its tool list is over the limit of 1000 pages"},
		"repeats its cursor": {page(`{"tools":[{"name":"get"}],"nextCursor":"again"}`), "it repeats a page cursor, so its tool list never ends"},
		"lists too many tools": {page(`{"tools":[` + strings.Repeat(`{"name":"t"},`, catalog.MaxTools) + `{"name":"t"}]}`),
			"its tool list is over the limit of 10000 tools"},
		"has megabytes in a name": {page(`{"tools":[{"name":"` + strings.Repeat("x", 2<<20) + `"}]}`), "its tool list has a tool name over the limit of 1024 bytes"},
		"redirects elsewhere": {func(c listCall) { http.Redirect(c, c.request, bystander.URL, http.StatusTemporaryRedirect) },
			"it redirects to another host"},
		"restarts between pages": {func(c listCall) {
			if c.cursor == "" {
				c.result(`{"tools":[{"name":"get"}],"nextCursor":"2"}`)
				return
			}
			panic(http.ErrAbortHandler)
		}, "it closed the connection"},
		"fails with a secret in its reply": {func(c listCall) {
			fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"hunter2"}}`, c.id)
		}, "it answered with JSON-RPC error -32603"},
		"answers 500":            {func(c listCall) { http.Error(c, "hunter2", http.StatusInternalServerError) }, "it answered HTTP 500"},
		"sends a web page":       {func(c listCall) { fmt.Fprint(c, "<html>hunter2</html>") }, notMCP},
		"sends no list":          {page(`{"hunter2":1}`), notTools},
		"sends a hint as a word": {page(`{"tools":[{"name":"get","annotations":{"readOnlyHint":"hunter2"}}]}`), notTools},
	} {
		t.Run(name, func(t *testing.T) {
			server, deadline := faulty(t, fault.list), patience
			if fault.reason == tooSlow {
				deadline = time.Second
			}
			r := newRig(t, deadline)
			want(t, r.fresh(server.backend()), catalog.Unreachable, fault.reason)
			r.Close()
			eventually(t, "sessions and connections end", func() bool { return server.sessions.Load() == 0 && server.connections.Load() == 0 })
		})
	}
	if bystander.Requests() > 0 {
		t.Error("a redirect left its host")
	}
}

func TestAnSSEEndpointStaysOnItsHost(t *testing.T) {
	bystander, _ := serve(t, mcpserver.Options{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", bystander.URL)
		listCall{ResponseWriter: w}.flush()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	want(t, newRig(t, patience).fresh(at(server.URL, resolve.SSE)), catalog.Unreachable, "it redirects to another host")
	if bystander.Requests() > 0 {
		t.Error("the endpoint was followed")
	}
}

func TestWhatIsOddButSound(t *testing.T) {
	t.Run("a redirect on the same host", func(t *testing.T) {
		server := faulty(t, func(c listCall) {
			if c.request.URL.Path == "/mcp" {
				http.Redirect(c, c.request, "/mcp/", http.StatusTemporaryRedirect)
				return
			}
			c.result(`{"tools":[{"name":"get"}]}`)
		})
		want(t, newRig(t, patience).fresh(server.backend()), catalog.Live, "", "get")
	})
	t.Run("a server with only resources", func(t *testing.T) {
		server := faulty(t, func(c listCall) {
			fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, c.id)
		})
		want(t, newRig(t, patience).fresh(server.backend()), catalog.Live, "")
	})
	t.Run("a stream that stays open after its answer", func(t *testing.T) {
		server := faulty(t, func(c listCall) {
			c.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(c, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":{\"tools\":[{\"name\":\"get\"}]}}\n\n", c.id)
			c.flush()
			<-c.request.Context().Done()
		})
		want(t, newRig(t, patience).fresh(server.backend()), catalog.Live, "", "get")
		eventually(t, "the stream is closed", func() bool { return server.connections.Load() == 0 })
	})
}
