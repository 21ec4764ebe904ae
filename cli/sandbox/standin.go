package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// A StandIn takes the place of one backend.
type StandIn struct {
	Name string
	// Tools are listed exactly as given.
	Tools []json.RawMessage
	// Conversation says in which era they are listed. The default is the handshake.
	catalog.Conversation
	// Call answers each call of a tool. Several calls may come at once.
	Call func(tool string, arguments json.RawMessage) *mcp.CallToolResult
}

func backendPath(index int) string { return fmt.Sprintf("/backends/%d/mcp", index) }

// handler lets the official SDK speak the protocol.
func (s *StandIn) handler() http.Handler {
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	switch s.FailedList {
	case catalog.PromptsList:
		capabilities.Prompts = &mcp.PromptCapabilities{}
	case catalog.ResourcesList, catalog.TemplatesList:
		capabilities.Resources = &mcp.ResourceCapabilities{}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "vmcp-guard-stand-in", Version: "1"}, &mcp.ServerOptions{
		Capabilities:              capabilities,
		SupportedProtocolVersions: slices.DeleteFunc(mcp.SupportedProtocolVersions(), s.refusesVersion),
	})
	server.AddReceivingMiddleware(s.intercept)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

func (s *StandIn) refusesVersion(version string) bool {
	if version >= string(catalog.Stateless) {
		return s.Era != catalog.Stateless
	}
	return s.Era == catalog.Stateless && s.OnlyEra
}

// A rawList is the SDK's reply with our tools in place of its typed ones, which
// would write an unset readOnlyHint as false.
type rawList struct {
	*mcp.ListToolsResult
	Tools []json.RawMessage `json:"tools"`
}

func (s *StandIn) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, isCall := request.(*mcp.CallToolRequest); isCall {
			return s.Call(call.Params.Name, call.Params.Arguments), nil
		}
		if method == s.FailedList {
			return nil, errors.New("the real backend refuses this request")
		}
		result, err := next(ctx, method, request)
		if list, isList := result.(*mcp.ListToolsResult); isList && err == nil {
			return &rawList{list, append([]json.RawMessage{}, s.Tools...)}, nil
		}
		return result, err
	}
}
