package discovery_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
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
		"sessions":             {false, nil, []int{4, 3, 3}},
		"handshake, stateless": {true, []string{"2025-11-25"}, []int{4, 3, 3}},
		"both eras":            {true, nil, []int{2, 1, 1}},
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

// An eraServer lists the tool "old" after a handshake, and "new" in the stateless era.
type eraServer struct {
	handshake, stateless bool
	// capabilities are announced beside the tools, as members of a JSON object.
	capabilities string
	// odd holds the methods that get another answer than the usual.
	odd map[string]func(call)

	mu   sync.Mutex
	sent []string
}

func (s *eraServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := readCall(w, r)
	s.mu.Lock()
	s.sent = append(s.sent, cmp.Or(c.method, r.Method))
	s.mu.Unlock()
	capabilities := `"capabilities":{` + s.capabilities + `"tools":{}}`
	switch stateless := r.Header.Get("Mcp-Protocol-Version") == "2026-07-28"; {
	case s.odd[c.method] != nil:
		s.odd[c.method](c)
	case stateless && !s.stateless, !stateless && !s.handshake:
		w.WriteHeader(http.StatusBadRequest)
		c.fail(-32022)
	case c.method == "server/discover":
		c.result(`{"resultType":"complete","supportedVersions":["2026-07-28"],` + capabilities + `}`)
	case c.method == "initialize":
		c.result(`{"protocolVersion":"2025-11-25",` + capabilities + `}`)
	case stateless:
		c.result(`{"resultType":"complete","tools":[{"name":"new"}]}`)
	default:
		c.result(`{"tools":[{"name":"old"}]}`)
	}
}

// take returns what was sent since the last call.
func (s *eraServer) take() string {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	sent := strings.Join(s.sent, " ")
	s.sent = nil
	return sent
}

func describe(c catalog.Catalog) string {
	if c.Evidence != catalog.Live {
		return c.Reason
	}
	only := map[bool]string{true: " only"}[c.OnlyEra]
	return strings.TrimSpace(fmt.Sprintf("%s in %s%s %s", slices.Collect(c.Names), c.Era, only, c.FailedList))
}

func status(code int) func(call)    { return func(c call) { c.WriteHeader(code) } }
func failure(code int) func(call)   { return func(c call) { c.fail(code) } }
func result(text string) func(call) { return func(c call) { c.result(text) } }

// Each server is listed after each other one at the same address, since what was remembered must change no answer.
func TestTheEraIsTheOneThatAVMCPEndsUpIn(t *testing.T) {
	both := func(method string, answer func(call)) *eraServer {
		return &eraServer{handshake: true, stateless: true, odd: map[string]func(call){method: answer}}
	}
	const discover, old, onlyOld = "server/discover", "[old] in handshake", "[old] in handshake only"
	servers := []struct {
		name string
		*eraServer
		statelessFirst, handshakeFirst string
	}{
		{"both eras", both("", nil), "[new] in 2026-07-28", old},
		{"the handshake alone", &eraServer{handshake: true}, onlyOld, old},
		{"the stateless era alone", &eraServer{stateless: true}, "[new] in 2026-07-28", "[new] in 2026-07-28 only"},
		{"neither", &eraServer{}, "it answered HTTP 400", "it answered HTTP 400"},
		{"no probe known", both(discover, failure(-32601)), onlyOld, old},
		{"the probe forbidden", both(discover, status(http.StatusForbidden)), onlyOld, old},
		{"no resultType", both(discover, result(`{"supportedVersions":["2026-07-28"]}`)), onlyOld, old},
		{"only older versions", both(discover, result(`{"resultType":"complete","supportedVersions":["2025-11-25"]}`)), onlyOld, old},
		{"busy at the probe", both(discover, status(http.StatusServiceUnavailable)), old, old},
		{"a capability demanded", both(discover, failure(-32021)), "it answered with JSON-RPC error -32021", old},
		{"no tools announced", both(discover, result(`{"resultType":"complete","supportedVersions":["2026-07-28"]}`)), "[] in 2026-07-28", old},
		{
			"an empty cursor", both("tools/list", result(`{"resultType":"complete","tools":[{"name":"a"}],"nextCursor":""}`)),
			"[a] in 2026-07-28", "[a] in handshake",
		},
		{"a list with no resultType", both("tools/list", result(oneTool)), "its tool list lacks the resultType that MCP 2026-07-28 requires", "[get] in handshake"},
		{
			"a revision too old", both("initialize", result(`{"protocolVersion":"2024-10-07"}`)),
			"[new] in 2026-07-28", "it speaks a revision of MCP from before 2024-11-05, which a vMCP refuses",
		},
	}
	inFakeTime(t, func(t *testing.T, r rig) {
		for _, before := range servers {
			for _, server := range servers {
				var d distant
				b := at(r.network.serve(&d), resolve.StreamableHTTP)
				d.run(before)
				r.fresh(b)
				d.run(server)
				if got := describe(r.fresh(b)); got != server.statelessFirst {
					t.Errorf("%s, after %s: got %s, want %s", server.name, before.name, got, server.statelessFirst)
				}
				b.HandshakeFirst = true
				if got := describe(r.cached(b)); got != server.handshakeFirst {
					t.Errorf("%s, handshake first: got %s, want %s", server.name, got, server.handshakeFirst)
				}
			}
		}
	})
}

func TestAServerThatOpensASessionForTheProbeIsSeldomProbed(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var d distant
		b := at(r.network.serve(&d), resolve.StreamableHTTP)
		python := newScriptedServer(listsOneTool)
		var probes atomic.Int64
		d.run(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Method") == "server/discover" {
				probes.Add(1)
			}
			python.ServeHTTP(w, r)
		}))
		wantRoundTrips(t, r, b, 4, 3, 3)
		time.Sleep(time.Hour)
		wantRoundTrips(t, r, b, 3, 3)
		if probes.Load() != 2 {
			t.Errorf("%d probes, want 2", probes.Load())
		}

		d.run(&eraServer{stateless: true, odd: map[string]func(call){"tools/list": result(`{"resultType":"complete","tools":[{"name":"get"}]}`)}})
		wantRoundTrips(t, r, b, 3, 1)
		d.run(python)
		wantRoundTrips(t, r, b, 4, 3)
		python.wantNothingLeft(t, r)
	})
}

func TestAServerThatIgnoresTheProbe(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		b := at(r.network.serve(&eraServer{handshake: true, odd: map[string]func(call){"server/discover": call.hang}}), resolve.StreamableHTTP)
		for _, wait := range []time.Duration{10 * time.Second, 10 * time.Second, 0} {
			takes(t, wait, func() { want(t, r.fresh(b), catalog.Live, "", "old") })
			time.Sleep(time.Minute)
		}
	}, waitAMinute)
}

func waitAMinute(o *discovery.Options) { o.Deadline = time.Minute }

func TestAHangLeavesNoWrongEraBehind(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var d distant
		b := at(r.network.serve(&d), resolve.StreamableHTTP)
		d.run(&eraServer{handshake: true, odd: map[string]func(call){"server/discover": call.hang}})
		r.fresh(b)
		d.run(&eraServer{handshake: true, stateless: true})
		want(t, r.fresh(b), catalog.Live, "", "new")
	}, waitAMinute)
}

// ToolHive before v0.42.0 passes every handshake on to its one stdio server.
func TestAServerThatRefusesASecondHandshake(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server := &eraServer{handshake: true, odd: map[string]func(call){"initialize": func(c call) {
			c.Header().Set("Mcp-Session-Id", "one")
			c.fail(0)
		}}}
		b := at(r.network.serve(server), resolve.StreamableHTTP)
		b.HandshakeFirst = true
		want(t, r.fresh(b), catalog.Live, "", "old")
		if got := server.take(); got != "initialize tools/list DELETE" {
			t.Errorf("sent %s", got)
		}
	})
}

func TestASharedProcessGetsFewHandshakes(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server := &eraServer{handshake: true}
		b := at(r.network.serve(server), resolve.StreamableHTTP)
		b.Endpoint.Stdio = true
		b.Endpoint.HandshakeIsShared = true
		wantSent := func(when, sent string) {
			t.Helper()
			time.Sleep(time.Hour)
			want(t, r.fresh(b), catalog.Live, "", "old")
			if got := server.take(); got != sent {
				t.Errorf("%s: sent %q, want %q", when, got, sent)
			}
		}
		const listing = "server/discover initialize notifications/initialized tools/list"
		wantSent("at first", listing)
		wantSent("an hour later", "")
		b.Endpoint.Epoch[1] = "new pods"
		wantSent("with new pods", listing)
		b.BehindDenial = true
		wantSent("before a denial", listing)

		// The process has restarted unseen, and a handshake would now decide its era.
		server.stateless = true
		want(t, r.fresh(b), catalog.Live, "", "new")
		if got := server.take(); got != "server/discover tools/list" {
			t.Errorf("sent %s", got)
		}
	})
}

func TestResourcesAndPromptsAreAskedForBesideTheTools(t *testing.T) {
	const both = `"resources":{},"prompts":{},`
	for name, tc := range map[string]struct {
		capabilities, method string
		answer               func(call)
		failed, reason       string
	}{
		"all are listed":      {capabilities: both},
		"none is announced":   {"", catalog.ResourcesList, failure(-32601), "", ""},
		"no resources":        {both, catalog.ResourcesList, failure(-32601), catalog.ResourcesList, ""},
		"broken prompts":      {both, catalog.PromptsList, status(http.StatusInternalServerError), catalog.PromptsList, ""},
		"no templates":        {both, catalog.TemplatesList, failure(-32601), "", ""},
		"broken templates":    {both, catalog.TemplatesList, failure(-32603), catalog.TemplatesList, ""},
		"a huge first page":   {both, catalog.ResourcesList, result(`{"resources":[{"name":"` + strings.Repeat("a", 9<<20) + `"}]}`), "", ""},
		"busy for the moment": {both, catalog.PromptsList, status(http.StatusServiceUnavailable), "", "it answered HTTP 503"},
	} {
		for _, stateless := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, stateless=%t", name, stateless), func(t *testing.T) {
				inFakeTime(t, func(t *testing.T, r rig) {
					var d distant
					d.run(&eraServer{handshake: true, stateless: stateless, capabilities: tc.capabilities, odd: map[string]func(call){tc.method: tc.answer}})
					b := at(r.network.serve(&d), resolve.StreamableHTTP)
					got := r.fresh(b)
					if got.FailedList != tc.failed || got.Reason != tc.reason {
						t.Fatalf("got %s", describe(got))
					}
					announced := catalog.Capabilities{Tools: true, Prompts: tc.capabilities == both, Resources: tc.capabilities == both}
					if got.Known() && got.Announced != announced {
						t.Errorf("it announces %+v, want %+v", got.Announced, announced)
					}
					if tc.reason == "" {
						takes(t, map[bool]time.Duration{false: 3 * roundTrip, true: roundTrip}[stateless], func() { r.fresh(b) })
					}
				})
			})
		}
	}
}
