package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

const (
	clientName = "vmcp-guard"
	// oldestVersion is the first revision of MCP that a vMCP accepts.
	oldestVersion = "2024-11-05"
	// handshakeVersion is the last revision of MCP that begins with initialize.
	handshakeVersion = "2025-11-25"
	// statelessVersion is the first revision with neither a handshake nor sessions.
	statelessVersion = string(catalog.Stateless)
	// completeResult is the resultType of an ordinary answer in the stateless era.
	completeResult = "complete"
	// cleanupTimeout bounds the ending of a listing's sessions.
	cleanupTimeout = 2 * time.Second
)

var errNoHandshake = errors.New("the handshake failed")

// params has the parameters of every request that we send.
type params struct {
	ProtocolVersion string          `json:"protocolVersion,omitzero"`
	Capabilities    *struct{}       `json:"capabilities,omitzero"`
	ClientInfo      *implementation `json:"clientInfo,omitzero"`
	Cursor          string          `json:"cursor,omitzero"`
	Meta            *requestMeta    `json:"_meta,omitzero"`
}

// requestMeta stands in for the handshake in the stateless era.
type requestMeta struct {
	ProtocolVersion string         `json:"io.modelcontextprotocol/protocolVersion"`
	ClientInfo      implementation `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities    struct{}       `json:"io.modelcontextprotocol/clientCapabilities"`
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// serverDescription is the result of initialize, or of server/discover.
type serverDescription struct {
	ProtocolVersion   string   `json:"protocolVersion"`
	SupportedVersions []string `json:"supportedVersions"`
	ResultType        string   `json:"resultType"`
	Capabilities      struct {
		Tools     *struct{} `json:"tools"`
		Resources *struct{} `json:"resources"`
		Prompts   *struct{} `json:"prompts"`
	} `json:"capabilities"`
}

func (d serverDescription) announcement() catalog.Capabilities {
	has := d.Capabilities
	return catalog.Capabilities{Tools: has.Tools != nil, Resources: has.Resources != nil, Prompts: has.Prompts != nil}
}

// An mcpClient speaks MCP to one backend, for one listing.
type mcpClient struct {
	http    *httpClient
	version string

	mu sync.Mutex
	// opened holds every transport that close must end.
	opened []transport
}

func (c *mcpClient) track(t transport) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opened = append(c.opened, t)
}

func (c *mcpClient) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	var closing sync.WaitGroup
	for _, t := range c.opened {
		closing.Go(func() { t.close(ctx) })
	}
	closing.Wait()
}

func (c *mcpClient) newStreamable(version string) *streamableTransport {
	t := &streamableTransport{http: c.http, url: c.http.endpoint, version: version}
	c.track(t)
	return t
}

func (c *mcpClient) listOverSSE(ctx context.Context) (serverList, error) {
	t := &sseTransport{http: c.http}
	c.track(t)
	if err := t.open(ctx); err != nil {
		return serverList{}, fmt.Errorf("opening the stream: %w", err)
	}
	list, err := c.listWithHandshake(ctx, t)
	list.OnlyEra = true // The stateless era does not have this transport.
	return list, err
}

func (c *mcpClient) listWithHandshake(ctx context.Context, t transport) (serverList, error) {
	server, handshakeErr := c.initialize(ctx, t)
	announced := server.announcement()
	if handshakeErr != nil {
		handshakeErr = fmt.Errorf("%w: %w", errNoHandshake, handshakeErr)
		if !refusedAsSecond(t, handshakeErr) {
			return serverList{}, handshakeErr
		}
		announced = catalog.Capabilities{Tools: true}
	}
	list, err := c.readLists(ctx, t, announced, nil)
	if err != nil {
		return serverList{}, cmp.Or(handshakeErr, err)
	}
	list.Era = catalog.Handshake
	list.Announced = server.announcement()
	return list, nil
}

// refusedAsSecond reports whether a stdio server may have refused the handshake for having
// had one already. ToolHive's proxy passes that on, and gives a session all the same.
func refusedAsSecond(t transport, err error) bool {
	streamable, ok := t.(*streamableTransport)
	return ok && streamable.session != "" && errors.As(err, new(*rpcError)) && codeOf(err) != codeUnsupportedVersion
}

func (c *mcpClient) listStateless(ctx context.Context, announced catalog.Capabilities) (serverList, error) {
	list, err := c.readLists(ctx, c.newStreamable(statelessVersion), announced, c.meta())
	list.Era = catalog.Stateless
	list.Announced = announced
	return list, err
}

// codeOf returns the code of a JSON-RPC error, or 0 for any other.
func codeOf(err error) int64 {
	if rpc, ok := errors.AsType[*rpcError](err); ok {
		return rpc.Code
	}
	return 0
}

func (c *mcpClient) clientInfo() implementation {
	return implementation{Name: clientName, Version: c.version}
}

func (c *mcpClient) meta() *requestMeta {
	return &requestMeta{ProtocolVersion: statelessVersion, ClientInfo: c.clientInfo()}
}

// initialize makes the whole handshake. It offers no capability, so that the
// server has nothing to ask of us.
func (c *mcpClient) initialize(ctx context.Context, t transport) (serverDescription, error) {
	request := newRequest("initialize", params{ProtocolVersion: handshakeVersion, Capabilities: &struct{}{}, ClientInfo: new(c.clientInfo())})
	server, err := callFor[serverDescription](ctx, t, request)
	if err != nil {
		return server, err
	}
	if server.ProtocolVersion == "" {
		return server, errors.New("initialize: the result names no protocol version")
	}
	if server.ProtocolVersion < oldestVersion {
		return server, unreachable("it speaks a revision of MCP from before %s, which a vMCP refuses", oldestVersion)
	}
	t.setVersion(server.ProtocolVersion)
	if err := t.send(ctx, &outgoing{Version: "2.0", Method: "notifications/initialized"}); err != nil {
		return server, fmt.Errorf("notifications/initialized: %w", err)
	}
	return server, nil
}

// callFor sends a request and decodes its result. An error names the method.
func callFor[Result any](ctx context.Context, t transport, request *outgoing) (Result, error) {
	var result Result
	raw, err := t.call(ctx, request)
	if err == nil {
		err = json.Unmarshal(raw, &result, jsonutil.Lenient)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", request.Method, err)
	}
	return result, nil
}
