package discovery_test

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	tooSlow  = "it did not answer in time"
	tooLarge = "its replies are over the limit of 8 MiB"
	notMCP   = "its answer is not valid MCP"
	notTools = "its tool list is not a JSON array of MCP tools"
)

func TestFaultyBackends(t *testing.T) {
	spaces := strings.Repeat(" ", 64<<10)
	page := func(result string) func(call) { return func(c call) { c.result(result) } }
	for name, fault := range map[string]struct {
		list   func(call)
		reason string
	}{
		"hangs before headers": {func(c call) { <-c.request.Context().Done() }, tooSlow},
		"hangs after headers":  {func(c call) { c.flush(); <-c.request.Context().Done() }, tooSlow},
		"drips":                {func(c call) { c.repeat(c, " ", time.Second) }, tooSlow},
		"never ends its body":  {func(c call) { c.repeat(c, spaces, 0) }, tooLarge},
		"streams notifications for ever": {func(c call) {
			c.Header().Set("Content-Type", "text/event-stream")
			c.repeat(c, `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"`+spaces+"\"}}\n\n", 0)
		}, tooLarge},
		"streams requests for ever": {func(c call) {
			c.Header().Set("Content-Type", "text/event-stream")
			for id := 0; c.request.Context().Err() == nil; id++ {
				fmt.Fprintf(c, "data: {\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"ping\"}\n\n", id)
			}
		}, "it keeps sending requests of its own"},
		"sends a gzip bomb": {func(c call) {
			c.Header().Set("Content-Encoding", "gzip")
			c.repeat(gzip.NewWriter(c), spaces, 0)
		}, tooLarge},
		"pages without end": {func(c call) {
			c.result(fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":"%[1]d"}`, c.server.listings.Load()))
		}, "its tool list is over the limit of 1000 pages"},
		"repeats its cursor": {page(`{"tools":[{"name":"get"}],"nextCursor":"again"}`), "it repeats a page cursor, so its tool list never ends"},
		"lists too many tools": {page(`{"tools":[` + strings.Repeat(`{"name":"t"},`, catalog.MaxTools) + `{"name":"t"}]}`),
			"its tool list is over the limit of 10000 tools"},
		"has megabytes in a name": {page(`{"tools":[{"name":"` + strings.Repeat("x", 2<<20) + `"}]}`), "its tool list has a tool name over the limit of 1024 bytes"},
		"redirects elsewhere": {func(c call) { http.Redirect(c, c.request, "http://elsewhere/mcp", http.StatusTemporaryRedirect) },
			"it redirects to another host"},
		"restarts between pages": {func(c call) {
			if c.cursor == nil {
				c.result(`{"tools":[{"name":"get"}],"nextCursor":"2"}`)
				return
			}
			panic(http.ErrAbortHandler)
		}, "it closed the connection"},
		"fails with a secret in its reply": {func(c call) {
			fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"hunter2"}}`, c.id)
		}, "it answered with JSON-RPC error -32603"},
		"answers 500":             {func(c call) { http.Error(c, "hunter2", http.StatusInternalServerError) }, "it answered HTTP 500"},
		"sends a web page":        {func(c call) { fmt.Fprint(c, "<html>hunter2</html>") }, notMCP},
		"sends half its JSON":     {func(c call) { fmt.Fprint(c, `{"jsonrpc":`) }, notMCP},
		"answers another request": {func(c call) { fmt.Fprint(c, `{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}`) }, notMCP},
		"redirects in a circle":   {func(c call) { http.Redirect(c, c.request, "/mcp", http.StatusTemporaryRedirect) }, "it redirects more than 5 times"},
		"primes streams for ever": {func(c call) { c.events("id: 1\ndata:\n\n") }, tooSlow},
		"sends no list":           {page(`{"hunter2":1}`), notTools},
		"sends a hint as a word":  {page(`{"tools":[{"name":"get","annotations":{"readOnlyHint":"hunter2"}}]}`), notTools},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, r rig) {
				server, b := r.script(fault.list)
				want(t, r.fresh(b), catalog.Unreachable, fault.reason)
				time.Sleep(discovery.ListingTimeout)
				server.wantNothingLeft(t, r)
			})
		})
	}
}

func TestAnSSEEndpointStaysOnItsHost(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		url := r.network.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			call{ResponseWriter: w}.events("event: endpoint\ndata: http://elsewhere/messages\n\n")
			<-r.Context().Done()
		}))
		want(t, r.fresh(at(url, resolve.SSE)), catalog.Unreachable, "it redirects to another host")
	})
}

func TestTheCauseIsLoggedOnceAndWithoutSecrets(t *testing.T) {
	var lines []string
	log := funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})
	inFakeTime(t, func(t *testing.T, r rig) {
		_, b := r.script(func(c call) {
			echo := fmt.Sprintf("database is locked\n%s %s %s %s", c.request.URL, c.request.Header["Authorization"], c.request.Header["X-Pin"], strings.Repeat("x", 1e4))
			fmt.Fprintf(c, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":%q}}`, c.id, echo)
		})
		b.Endpoint.URL += "/hunter2-in-a-path?token=hunter%2B2"
		b.Endpoint.Headers = []resolve.Header{{Name: "Authorization", Value: "Bearer hunter2"}, {Name: "X-Pin", Value: "77"}}
		for range 30 {
			want(t, r.fresh(b), catalog.Unreachable, "it answered with JSON-RPC error -32603")
			time.Sleep(time.Minute)
		}
		r.Close()
	}, func(o *discovery.Options) { o.Log = log })

	const cause = `"cause"="tools/list: HTTP 200 of type \"application/json\": JSON-RPC error -32603: database is locked\\n/mcp/[redacted]?[redacted] [[redacted] [redacted]] [[redacted]] xxx`
	if len(lines) != 1 || !strings.Contains(lines[0], cause) || len(lines[0]) > 600 {
		t.Errorf("got %s", lines)
	}
}
