package discovery_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const roundTrip = 200 * time.Millisecond

// sdkServer is the official SDK's server, with the one tool "get". With no versions, it speaks all.
func sdkServer(stateless bool, versions ...string) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, &mcp.ServerOptions{SupportedProtocolVersions: versions})
	server.AddTool(&mcp.Tool{Name: "get", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
}

// distant makes each request take a round trip, and lets the server be replaced.
type distant struct{ server atomic.Pointer[http.Handler] }

func (d *distant) run(server http.Handler) { d.server.Store(&server) }

func (d *distant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(roundTrip)
	(*d.server.Load()).ServeHTTP(w, r)
}

// wantRoundTrips lists a backend after each of some quiet minutes.
func wantRoundTrips(t *testing.T, r rig, b *resolve.Backend, counts ...int) {
	t.Helper()
	for _, count := range counts {
		takes(t, time.Duration(count)*roundTrip, func() { want(t, r.fresh(b), catalog.Live, "", "get") })
		time.Sleep(time.Minute)
	}
}

func TestRoundTripsOfEachEra(t *testing.T) {
	for name, tc := range map[string]struct {
		stateless  bool
		versions   []string
		roundTrips []int
	}{
		"sessions":             {false, nil, []int{3, 3, 3}},
		"handshake, stateless": {true, []string{"2025-11-25"}, []int{3, 3, 3}},
		"both eras":            {true, nil, []int{3, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, r rig) {
				var d distant
				d.run(sdkServer(tc.stateless, tc.versions...))
				wantRoundTrips(t, r, at(r.network.serve(&d), resolve.StreamableHTTP), tc.roundTrips...)
			})
		})
	}
}

func TestAWrongEraHealsAndLeavesNoSession(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var d distant
		b := at(r.network.serve(&d), resolve.StreamableHTTP)
		python := newScriptedServer(listsOneTool)
		d.run(python)
		wantRoundTrips(t, r, b, 3, 3)
		stateless := sdkServer(true)
		d.run(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			stateless.ServeHTTP(w, r)
		}))
		wantRoundTrips(t, r, b, 2, 1)
		d.run(python)
		wantRoundTrips(t, r, b, 4, 3)
		python.wantNothingLeft(t, r)
	})
}

// ToolHive before v0.42.0 passes every handshake on to its one stdio server.
func TestAServerThatRefusesASecondHandshake(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var sent []string
		b := at(r.network.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := readCall(w, r)
			sent = append(sent, cmp.Or(c.method, r.Method))
			if c.method == "initialize" {
				w.Header().Set("Mcp-Session-Id", "one")
				c.fail(0)
			} else {
				c.result(oneTool)
			}
		})), resolve.StreamableHTTP)
		for range 2 {
			want(t, r.fresh(b), catalog.Live, "", "get")
			synctest.Wait()
		}
		if got := strings.Join(sent, " "); got != "initialize tools/list DELETE initialize tools/list DELETE" {
			t.Errorf("sent %s", got)
		}
	})
}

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

func TestTheStatelessEra(t *testing.T) {
	for name, tc := range map[string]struct {
		serve    func(call)
		evidence catalog.Evidence
		reason   string
		tools    []string
	}{
		"an empty cursor is a cursor": {func(c call) {
			if c.cursor == nil {
				c.result(`{"tools":[{"name":"get"}],"nextCursor":""}`)
			} else {
				c.result(`{"tools":[{"name":"put"}]}`)
			}
		}, catalog.Live, "", []string{"get", "put"}},
		"an empty cursor that leads back to the start": {
			func(c call) { c.result(`{"tools":[{"name":"get"}],"nextCursor":""}`) }, catalog.Live, "", []string{"get"},
		},
		"only resources": {func(c call) {
			if c.method == "server/discover" {
				c.result(`{"supportedVersions":["2026-07-28"],"capabilities":{"resources":{}}}`)
			} else {
				c.fail(-32601)
			}
		}, catalog.Live, "", nil},
		"no MCP at all": {func(c call) { c.fail(-32601) }, catalog.Unreachable, "it answered with JSON-RPC error -32601", nil},
		"broken":        {func(c call) { c.fail(-32603) }, catalog.Unreachable, "it answered with JSON-RPC error -32603", nil},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, r rig) {
				url := r.network.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if c := readCall(w, r); c.method == "initialize" {
						w.WriteHeader(http.StatusBadRequest)
						c.fail(-32022)
					} else {
						tc.serve(c)
					}
				}))
				want(t, r.fresh(at(url, resolve.StreamableHTTP)), tc.evidence, tc.reason, tc.tools...)
			})
		})
	}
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
