package discovery_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func TestEveryTransportListsEveryPageAndLeavesNoSession(t *testing.T) {
	for _, mode := range mcpserver.Modes() {
		t.Run(string(mode), func(t *testing.T) {
			server, b := serve(t, mcpserver.Options{Mode: mode, PageSize: 2, Tools: []json.RawMessage{
				mcpserver.Tool("silent", mcpserver.NoHints), mcpserver.Tool("writer", `{"readOnlyHint":false}`),
				[]byte(`null`), []byte(`{"name":"odd","annotations":{"readOnlyHint":null},"inputSchema":"any"}`),
				[]byte(`{"name":"bare","annotations":null}`),
			}})
			r := newRig(t)
			got := r.fresh(b)
			want(t, got, catalog.Live, "", "bare", "odd", "silent", "writer")
			if !t.Failed() && (got.Find("silent").ReadOnly != catalog.Unset || got.Find("writer").ReadOnly != catalog.False) {
				t.Errorf("an absent hint must differ from a false one: %+v", got.Tools)
			}
			want(t, r.fresh(b), catalog.Live, "", "bare", "odd", "silent", "writer") // This one uses the remembered era.
			r.Close()
			// Elsewhere the server ends a session itself, a moment after its reply or once it notices that we have gone.
			if mode == mcpserver.Sessions && server.OpenSessions() != 0 {
				t.Error("a session is left")
			}
			if server.Calls() != 0 {
				t.Error("a tool was called")
			}
		})
	}
}

func TestTheFragmentOfAnSSEURLIsNotSent(t *testing.T) {
	_, b := serve(t, mcpserver.Options{Mode: mcpserver.SSE})
	b.Endpoint.URL += "#backend"
	want(t, newRig(t).fresh(b), catalog.Live, "", "get")
}

const wantsCredentials = "it answered HTTP 401, so it wants credentials that vmcp-guard does not have"

func TestCredentials(t *testing.T) {
	for _, mode := range mcpserver.Modes() {
		t.Run(string(mode), func(t *testing.T) {
			r := newRig(t)
			server, anonymous := serve(t, mcpserver.Options{Mode: mode, Headers: map[string]string{"X-Key": "first", "X-Tenant": "a"}})
			b := *anonymous
			b.Endpoint.Headers = []resolve.Header{{Name: "X-Tenant", Value: "a"}, {Name: "X-Key", Secret: toolhive.KeyRef{Name: "key"}}}
			want(t, r.fresh(&b), catalog.Pending, `its Secret "key" does not exist`)

			r.keys.set("team/key", "first")
			want(t, r.fresh(&b), catalog.Live, "", "get")
			want(t, r.cached(anonymous), catalog.Pending, wantsCredentials)
			elsewhere := b
			elsewhere.Namespace = "other"
			want(t, r.cached(&elsewhere), catalog.Pending, `its Secret "key" does not exist`)

			server.SetHeaders(map[string]string{"X-Key": "second"})
			want(t, r.fresh(&b), catalog.LastKnown, wantsCredentials, "get")
			r.keys.set("team/key", "wrong") // what the old key saw is not this key's to see
			want(t, r.fresh(&b), catalog.Pending, wantsCredentials)
			r.keys.set("team/key", "second")
			want(t, r.fresh(&b), catalog.Live, "", "get")

			r.keys.set("team/key", "second\n")
			if got := r.fresh(&b); got.Evidence != catalog.Pending || !strings.Contains(got.Reason, "line break") || strings.Contains(got.Reason, "second") {
				t.Errorf("got %s %q", got.Evidence, got.Reason)
			}
		})
	}
}

func TestCABundle(t *testing.T) {
	server := mcpserver.StartTLS(mcpserver.Options{Tools: tools("get")})
	t.Cleanup(server.Stop)
	r, b := newRig(t), at(server.URL, server.Transport)
	want(t, r.fresh(b), catalog.Unreachable, "its TLS certificate has expired, is for another name, or is from an authority that spec.caBundleRef must name")

	b.Endpoint.CABundle = toolhive.KeyRef{Name: "ca"}
	r.keys.set("team/ca", "not PEM")
	want(t, r.fresh(b), catalog.Pending, `its ConfigMap "ca" holds no PEM certificate`)
	r.keys.set("team/ca", string(server.Server.CABundle()))
	want(t, r.fresh(b), catalog.Live, "", "get")
}

func TestOnlyTheBackendsOwnHeadersAreSent(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var sent []string
		_, b := r.script(func(c call) {
			sent = slices.Sorted(maps.Keys(c.request.Header))
			c.result(`{"tools":[]}`)
		})
		b.Endpoint.Headers = []resolve.Header{{Name: "X-Tenant", Value: "a"}}
		want(t, r.fresh(b), catalog.Live, "")
		if got := strings.Join(sent, " "); got != "Accept Accept-Encoding Content-Length Content-Type Mcp-Protocol-Version Mcp-Session-Id User-Agent X-Tenant" {
			t.Errorf("sent %s", got)
		}
	})
}
