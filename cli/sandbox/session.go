package sandbox

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// protocolVersion is of the handshake era, which is the one that predictions are for.
const protocolVersion = "2025-06-18"

// A Session is one caller's connection to a running vMCP.
type Session struct {
	session *mcp.ClientSession
	// page holds the last page of tools, before the SDK drops those that it takes to be invalid.
	page []*mcp.Tool
}

// An Answerer answers a question that a composite puts to the caller.
type Answerer func(question string) *mcp.ElicitResult

// Connect shakes hands with the vMCP at a URL. The token and the answerer may be missing.
// The session lasts no longer than ctx, and the caller must close it.
func Connect(ctx context.Context, url, token string, answer Answerer) (*Session, error) {
	s := &Session{}
	capabilities := &mcp.ClientCapabilities{}
	if answer != nil {
		capabilities.Elicitation = &mcp.ElicitationCapabilities{}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "vmcp-guard", Version: "1"}, &mcp.ClientOptions{Capabilities: capabilities})
	client.AddSendingMiddleware(s.keepPages)
	client.AddReceivingMiddleware(answer.intercept)
	transport := &mcp.StreamableClientTransport{
		Endpoint: url, HTTPClient: &http.Client{Transport: &caller{ctx, token}}, MaxRetries: -1, DisableStandaloneSSE: answer == nil,
	}
	var err error
	s.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocolVersion})
	return s, err
}

// Close ends the session.
func (s *Session) Close() { _ = s.session.Close() } // The process ends soon after.

// Version is what the server calls its own version.
func (s *Session) Version() string {
	return cmp.Or(s.session.InitializeResult().ServerInfo, &mcp.Implementation{}).Version
}

// Tools returns the caller's whole list, sorted by name.
func (s *Session) Tools(ctx context.Context) ([]*mcp.Tool, error) {
	var tools []*mcp.Tool
	for params := new(mcp.ListToolsParams); ; {
		result, err := s.session.ListTools(ctx, params)
		if err != nil {
			return nil, err
		}
		tools = append(tools, s.page...)
		if result.NextCursor == "" {
			slices.SortFunc(tools, func(a, b *mcp.Tool) int { return cmp.Compare(a.Name, b.Name) })
			return tools, nil
		}
		params.Cursor = result.NextCursor
	}
}

// Call calls a tool.
func (s *Session) Call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	return s.session.CallTool(ctx, params)
}

func (s *Session) keepPages(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, isList := result.(*mcp.ListToolsResult); isList && err == nil {
			s.page = slices.DeleteFunc(list.Tools, func(t *mcp.Tool) bool { return t == nil })
			list.Tools = nil
		}
		return result, err
	}
}

// intercept answers before the SDK can refuse a form that it could not show. Another client may be able to.
func (answer Answerer) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if question, isQuestion := request.(*mcp.ElicitRequest); isQuestion && answer != nil && question.Params != nil {
			return answer(question.Params.Message), nil
		}
		return next(ctx, method, request)
	}
}

// direct uses no proxy, and keeps no connection, since the next process may get the same port.
var direct = &http.Transport{DisableKeepAlives: true}

// A caller adds its token to each request, and ends each with its session's context.
// The SDK alone would let the standing stream and the last request outlast that.
type caller struct {
	ctx   context.Context
	token string
}

func (c *caller) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(c.ctx, cancel)
	request = request.Clone(ctx)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return direct.RoundTrip(request)
}
