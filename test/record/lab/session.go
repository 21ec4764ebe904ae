package lab

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const protocolVersion = "2025-06-18"

// A session is a client of the running vmcp. It uses the SDK's transport but
// not its client, which would drop the tools that it takes to be invalid.
type session struct {
	conn     mcp.Connection
	requests int
}

// bearer adds a token to each request, unless it is empty.
type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Close = true // The next case has another process at this address.
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(r)
}

// openSession shakes hands with vmcp. The caller closes the session's conn.
func openSession(ctx context.Context, token bearer) (*session, error) {
	transport := &mcp.StreamableClientTransport{
		Endpoint: vmcpOrigin + "/mcp", HTTPClient: &http.Client{Transport: token}, MaxRetries: -1, DisableStandaloneSSE: true,
	}
	conn, err := transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn}
	hello := mcp.InitializeParams{
		ProtocolVersion: protocolVersion,
		ClientInfo:      &mcp.Implementation{Name: "record", Version: "1"},
		Capabilities:    &mcp.ClientCapabilities{},
	}
	if err = s.request(ctx, "initialize", hello, &struct{}{}); err == nil {
		err = conn.Write(ctx, &jsonrpc.Request{Method: "notifications/initialized"})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) request(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	s.requests++
	id, err := jsonrpc.MakeID(float64(s.requests))
	if err != nil {
		return err
	}
	text, err := json.Marshal(params)
	if err != nil {
		return err
	}
	if err := s.conn.Write(ctx, &jsonrpc.Request{ID: id, Method: method, Params: text}); err != nil {
		return err
	}
	for {
		message, err := s.conn.Read(ctx)
		if err != nil {
			return err
		}
		response, ok := message.(*jsonrpc.Response)
		if !ok || response.ID != id {
			continue
		}
		if response.Error != nil {
			return response.Error
		}
		return json.Unmarshal(response.Result, result)
	}
}

func (s *session) listTools(ctx context.Context) ([]listedTool, error) {
	var tools []listedTool
	for cursor := ""; ; {
		var page struct {
			Tools      []listedTool
			NextCursor string
		}
		if err := s.request(ctx, "tools/list", mcp.ListToolsParams{Cursor: cursor}, &page); err != nil {
			return nil, err
		}
		tools = append(tools, page.Tools...)
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
}
