package sandbox

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
)

// handshakeVersion is of the era that predictions are for.
const handshakeVersion = "2025-06-18"

// A Caller is a client of a vMCP.
type Caller struct {
	// Claims are those for which a Sandbox issues a token.
	Claims authz.Claims
	// Answer is nil if the client takes no questions.
	Answer Answerer
	// Stateless is set if the client shakes hands only with a vMCP that refuses the stateless era.
	Stateless bool
}

func (c Caller) protocolVersion() string {
	if c.Stateless {
		return string(catalog.Stateless)
	}
	return handshakeVersion
}

// A Session is one caller's connection to a running vMCP.
type Session struct {
	session *mcp.ClientSession
	// page holds the last page of tools, before the SDK drops those that it takes to be invalid.
	page []*mcp.Tool
}

// An Answerer answers a question that a composite puts to the caller.
type Answerer func(question string) *mcp.ElicitResult

// Connect opens a session with the vMCP at a URL. The token may be empty.
// The session lasts no longer than ctx, and the caller must close it.
func Connect(ctx context.Context, url, token string, caller Caller) (*Session, error) {
	s := &Session{}
	capabilities := &mcp.ClientCapabilities{}
	if caller.Answer != nil {
		capabilities.Elicitation = &mcp.ElicitationCapabilities{}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "vmcp-guard", Version: "1"}, &mcp.ClientOptions{Capabilities: capabilities})
	client.AddSendingMiddleware(s.keepPages)
	client.AddReceivingMiddleware(caller.Answer.intercept)
	transport := &mcp.StreamableClientTransport{
		Endpoint: url, HTTPClient: &http.Client{Transport: &bearer{ctx, token}}, MaxRetries: -1, DisableStandaloneSSE: caller.Answer == nil,
	}
	var err error
	s.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: caller.protocolVersion()})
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

// A bearer adds its token to each request, and ends each with its session's context.
// The SDK alone would let the standing stream and the last request outlast that.
type bearer struct {
	ctx   context.Context
	token string
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(b.ctx, cancel)
	request = request.Clone(ctx)
	if b.token != "" {
		request.Header.Set("Authorization", "Bearer "+b.token)
	}
	return direct.RoundTrip(request)
}
