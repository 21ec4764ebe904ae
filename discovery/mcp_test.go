package discovery_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func TestWhatIsOddButSound(t *testing.T) {
	var resumed call
	for name, list := range map[string]func(call){
		"a redirect on the same host": func(c call) {
			if c.request.URL.Path == "/mcp" {
				http.Redirect(c, c.request, "/mcp/", http.StatusTemporaryRedirect)
				return
			}
			c.result(oneTool)
		},
		"a stream that stays open after its answer": func(c call) {
			c.events("data: " + c.answer(oneTool) + "\n\n")
			c.hang()
		},
		"an event of several lines, after a comment": func(c call) {
			c.events(": hello\r\n\r\nevent: message\r\ndata:" + c.answer("\r\ndata: "+oneTool) + "\r\n\r\n")
		},
		"a last event with no blank line": func(c call) { c.events("data: " + c.answer(oneTool)) },
		"a batch": func(c call) {
			fmt.Fprintf(c, `[{"jsonrpc":"2.0","method":"notifications/message"},%s]`, c.answer(oneTool))
		},
		"a batch in an event": func(c call) { c.events("data: [" + c.answer(oneTool) + "]\n\n") },
		"a stream that must be resumed": func(c call) {
			switch c.request.Header.Get("Last-Event-ID") {
			case "":
				resumed = c
				c.events("id: a\nretry: 500\ndata:\n\n")
			case "a":
				c.events("id: b\n\n")
			case "b":
				c.events("data: " + resumed.answer(oneTool) + "\n\n")
			}
		},
		"an empty cursor, which ends the list in this era": func(c call) {
			if c.cursor != nil {
				c.fail(-32602)
				return
			}
			c.result(`{"tools":[{"name":"get"}],"nextCursor":""}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, r rig) {
				server, b := r.script(list)
				want(t, r.fresh(b), catalog.Live, "", "get")
				server.wantNothingLeft(t, r)
			})
		})
	}
}

func TestAServerThatAnnouncesNoToolsServesNone(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(func(c call) { c.fail(-32601) })
		server.initialized = `{"protocolVersion":"2025-06-18","capabilities":{"resources":{}}}`
		if got := r.fresh(b); got.Evidence != catalog.Live || len(got.Tools)+len(got.Notes) > 0 {
			t.Errorf("got %+v", got)
		}
		server.set(listsOneTool)
		got := r.fresh(b)
		want(t, got, catalog.Live, "")
		if !got.Unannounced || len(got.Tools)+len(got.Notes) > 0 {
			t.Errorf("got %+v", got)
		}
	})
}

// ToolHive's SSE proxy sends all that its stdio server says to every client.
func TestSharedSSEStream(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var mu sync.Mutex
		var sent []string
		var stream call
		url := r.network.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := readCall(w, r)
			mu.Lock()
			defer mu.Unlock()
			if r.Method == http.MethodGet {
				stream = c
				stream.events("event: endpoint\ndata: /messages\n\n")
				mu.Unlock()
				c.hang()
				mu.Lock()
				return
			}
			sent = append(sent, c.method)
			if c.id == nil {
				return
			}
			if len(c.id) < 10 {
				t.Errorf("another client may use the id %s", c.id)
			}
			for id := range 5 {
				stream.events(fmt.Sprintf("data: {\"id\":%d,\"result\":{\"tools\":[]}}\n\n", id))
			}
			stream.events("data: {\"id\":null,\"error\":{\"code\":-32700}}\n\ndata: {\"id\":7,\"method\":\"sampling/createMessage\"}\n\n")
			stream.events("data: " + c.answer(map[string]string{"initialize": initialized, "tools/list": oneTool}[c.method]) + "\n\n")
		}))
		want(t, r.fresh(at(url, resolve.SSE)), catalog.Live, "", "get")
		synctest.Wait()
		if got := strings.Join(sent, " "); got != "initialize notifications/initialized tools/list" || r.network.connections.Load() != 0 {
			t.Errorf("sent %q, and left %d connections", sent, r.network.connections.Load())
		}
	})
}
