package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Mode is the transport and protocol generation that a backend speaks.
type Mode string

// The modes. The zero value means Sessions.
const (
	Sessions  Mode = "sessions"   // streamable HTTP: initialize, a session id, DELETE
	Stateless Mode = "stateless"  // streamable HTTP: initialize, but no session id
	Modern    Mode = "2026-07-28" // streamable HTTP: that revision only, so no initialize
	SSE       Mode = "sse"        // the legacy HTTP+SSE transport
)

// Modes lists every mode.
func Modes() []Mode { return []Mode{Sessions, Stateless, Modern, SSE} }

// ModeOf returns the usual mode of a transport, given by ToolHive's name for it.
func ModeOf(transport string) Mode {
	if transport == "sse" {
		return SSE
	}
	return Sessions
}

// Options describes a backend.
type Options struct {
	Mode Mode
	// Tools are MCP tool objects, listed in this order and never validated.
	Tools []json.RawMessage
	// PageSize is the most tools in one reply. Zero means all of them.
	PageSize int
	// StuckCursor answers every cursor with the first page, as some servers do.
	StuckCursor bool
	// Broken answers each listing with a JSON-RPC error.
	Broken bool
	// Delay is how long the first page of each listing takes.
	Delay time.Duration
	// Headers must all be on every request, or the answer is 401.
	Headers map[string]string
	// NoToolsCapability leaves the tools capability out of the handshake.
	NoToolsCapability bool
	// Call answers tools/call. Unless it is set, every call is refused.
	Call func(tool string, arguments json.RawMessage) *mcp.CallToolResult
}

// Backend is one MCP server. Its methods are safe for concurrent use.
type Backend struct {
	// URL is the MCP endpoint. It ends in /mcp or /sse.
	URL string
	// Transport is ToolHive's name for the mode: "streamable-http" or "sse".
	Transport string
	// Server is the listener that holds this backend.
	Server *Server

	ownsServer bool
	sdk        *mcp.Server
	handler    http.Handler

	mu      sync.Mutex
	opts    Options
	resumed chan struct{} // non-nil while hanging

	stopped                   atomic.Bool
	requests, listings, calls atomic.Int64
}

func newBackend(s *Server, dir string, opts Options) *Backend {
	versions := []string{string(Modern)}
	if opts.Mode != Modern {
		versions = slices.DeleteFunc(mcp.SupportedProtocolVersions(), func(v string) bool { return v >= string(Modern) })
	}
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	if opts.NoToolsCapability {
		capabilities.Tools = nil
	}
	b := &Backend{Server: s, opts: opts}
	b.sdk = mcp.NewServer(&mcp.Implementation{Name: "mcpserver", Version: "1"}, &mcp.ServerOptions{
		Capabilities:              capabilities,
		SupportedProtocolVersions: versions,
	})
	b.sdk.AddReceivingMiddleware(b.intercept)

	sdk := func(*http.Request) *mcp.Server { return b.sdk }
	if opts.Mode == SSE {
		b.URL, b.Transport = s.Origin()+path.Join(dir, "sse"), "sse"
		b.handler = mcp.NewSSEHandler(sdk, nil)
	} else {
		b.URL, b.Transport = s.Origin()+path.Join(dir, "mcp"), "streamable-http"
		b.handler = mcp.NewStreamableHTTPHandler(sdk, &mcp.StreamableHTTPOptions{
			Stateless:    opts.Mode == Stateless || opts.Mode == Modern,
			JSONResponse: opts.Mode == Stateless,
		})
	}
	return b
}

// SetTools replaces the tool list, as an upgrade would.
func (b *Backend) SetTools(tools ...json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opts.Tools = tools
}

// SetHeaders replaces the required headers, as a key rotation would.
func (b *Backend) SetHeaders(headers map[string]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opts.Headers = headers
}

// Hang holds every new request, with no reply, until Resume.
func (b *Backend) Hang() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.resumed == nil {
		b.resumed = make(chan struct{})
	}
}

// Resume answers the requests that Hang held, and later ones.
func (b *Backend) Resume() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.resumed != nil {
		close(b.resumed)
		b.resumed = nil
	}
}

// Stop ends the backend. On a listener of its own it then refuses
// connections; on a shared one it drops them.
func (b *Backend) Stop() {
	b.stopped.Store(true)
	b.Resume()
	if b.ownsServer {
		b.Server.Close()
	}
}

// Requests counts HTTP requests of any kind, refused ones included.
func (b *Backend) Requests() int { return int(b.requests.Load()) }

// Listings counts tools/list requests for a first page.
func (b *Backend) Listings() int { return int(b.listings.Load()) }

// Calls counts tools/call requests. vmcp-guard must never send one.
func (b *Backend) Calls() int { return int(b.calls.Load()) }

// OpenSessions counts the sessions that clients have not ended.
func (b *Backend) OpenSessions() int { return len(slices.Collect(b.sdk.Sessions())) }

func (b *Backend) closeSessions() {
	for session := range b.sdk.Sessions() {
		_ = session.Close() // The listener is gone; nobody is left to tell.
	}
}

func (b *Backend) state() (opts Options, resumed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.opts, b.resumed
}

// Handler lets a listener other than the backend's own reach it, at any path.
func (b *Backend) Handler() http.Handler { return http.HandlerFunc(b.serve) }

func (b *Backend) serve(w http.ResponseWriter, r *http.Request) {
	b.requests.Add(1)
	opts, resumed := b.state()
	if resumed != nil {
		// net/http notices that a client has gone only once the body is read.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		select {
		case <-resumed:
		case <-r.Context().Done():
			return
		case <-b.Server.closed:
			return
		}
	}
	if b.stopped.Load() {
		panic(http.ErrAbortHandler)
	}
	for name, value := range opts.Headers {
		if r.Header.Get(name) != value {
			http.Error(w, "missing or wrong "+name, http.StatusUnauthorized)
			return
		}
	}
	b.handler.ServeHTTP(w, r)
}

// rawPage is the SDK's reply with our tools in place of its typed ones, which
// would write an unset readOnlyHint as false.
type rawPage struct {
	*mcp.ListToolsResult
	Tools []json.RawMessage `json:"tools"`
}

func (b *Backend) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == "tools/call" {
			b.calls.Add(1)
		}
		if call, ok := req.(*mcp.CallToolRequest); ok {
			if opts, _ := b.state(); opts.Call != nil {
				return opts.Call(call.Params.Name, call.Params.Arguments), nil
			}
		}
		list, ok := req.(*mcp.ListToolsRequest)
		if !ok {
			return next(ctx, method, req)
		}
		var cursor string
		if list.Params != nil {
			cursor, list.Params.Cursor = list.Params.Cursor, ""
		}
		empty, err := next(ctx, method, req)
		if err != nil {
			return nil, err
		}
		return b.page(ctx, empty.(*mcp.ListToolsResult), cursor)
	}
}

func (b *Backend) page(ctx context.Context, reply *mcp.ListToolsResult, cursor string) (mcp.Result, error) {
	opts, _ := b.state()
	start := 0
	if cursor == "" {
		b.listings.Add(1)
		if opts.Broken {
			return nil, errors.New("this backend is broken")
		}
		select {
		case <-time.After(opts.Delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-b.Server.closed:
		}
	} else if !opts.StuckCursor {
		var err error
		if start, err = strconv.Atoi(cursor); err != nil || start < 0 || start > len(opts.Tools) {
			return nil, fmt.Errorf("invalid cursor %q", cursor)
		}
	}
	tools := opts.Tools[start:]
	if opts.PageSize > 0 && len(tools) > opts.PageSize {
		tools = tools[:opts.PageSize]
		reply.NextCursor = strconv.Itoa(start + opts.PageSize)
	}
	return &rawPage{reply, append([]json.RawMessage{}, tools...)}, nil
}
