package discovery

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// maxServerRequests bounds the pings and the like that one listing answers.
const maxServerRequests = 100

// A tap sits between the MCP client and its transport, and takes the results of
// tools/list as they were sent. The client's own types cannot tell a hint that
// is false from one that is absent, and it drops or trips on odd tools.
type tap struct {
	transport mcp.Transport
	mcp.Connection
	fence *fence
	// requests counts the server's own. Only Read touches it.
	requests int

	mu      sync.Mutex
	methods map[jsonrpc.ID]string
	page    []byte
}

// Connect implements mcp.Transport.
func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.methods = map[jsonrpc.ID]string{}
	t.Connection, err = t.transport.Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, msg jsonrpc.Message) error {
	if call, ok := msg.(*jsonrpc.Request); ok && call.IsCall() {
		t.mu.Lock()
		t.methods[call.ID] = call.Method
		t.mu.Unlock()
	}
	return t.Connection.Write(ctx, msg)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		msg, err := t.Connection.Read(ctx)
		if reply, ok := msg.(*jsonrpc.Response); ok {
			t.take(reply)
		} else if request, ok := msg.(*jsonrpc.Request); ok && !request.IsCall() {
			continue // no notification matters to a listing, and the client would queue them all
		} else if ok {
			if t.requests++; t.requests > maxServerRequests {
				failure := unreachable("it keeps sending requests of its own")
				t.fence.abort(failure)
				return nil, failure
			}
		}
		return msg, err
	}
}

func (t *tap) take(reply *jsonrpc.Response) {
	t.mu.Lock()
	defer t.mu.Unlock()
	method := t.methods[reply.ID]
	delete(t.methods, reply.ID)
	switch {
	case reply.Error != nil:
	case method == "tools/list":
		t.page, reply.Result = reply.Result, []byte(`{"tools":[]}`)
	case method == "initialize":
		// The client tells only its own transports the version, through a private method.
		var result struct {
			Version string `json:"protocolVersion"`
		}
		if json.Unmarshal(reply.Result, &result, jsonutil.Lenient) == nil {
			t.fence.version.Store(&result.Version)
		}
	}
}

// lastPage returns the result of the latest tools/list, once.
func (t *tap) lastPage() (page []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	page, t.page = t.page, nil
	return page
}
