package discovery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

const (
	clientName = "vmcp-guard"
	// handshakeVersion is the last revision of MCP that begins with initialize.
	handshakeVersion = "2025-11-25"
	// statelessVersion is the first revision with neither a handshake nor sessions.
	statelessVersion = "2026-07-28"
	// cleanupTimeout bounds each step that follows a listing, such as ending its session.
	cleanupTimeout = 2 * time.Second
)

// An era is a family of MCP's revisions.
type era int32

const (
	unknownEra era = iota
	// handshakeEra takes three round trips: initialize, initialized and tools/list.
	handshakeEra
	// statelessEra takes one.
	statelessEra
)

// A rememberedEra is the era that a backend was last found to speak. It only
// decides what is tried first, so a wrong one costs a round trip and is corrected.
type rememberedEra struct{ value atomic.Int32 }

func (r *rememberedEra) get() era  { return era(r.value.Load()) }
func (r *rememberedEra) set(e era) { r.value.Store(int32(e)) }

// params has the parameters of every request that we send.
type params struct {
	ProtocolVersion string          `json:"protocolVersion,omitzero"`
	Capabilities    *struct{}       `json:"capabilities,omitzero"`
	ClientInfo      *implementation `json:"clientInfo,omitzero"`
	Cursor          *string         `json:"cursor,omitzero"`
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
	Capabilities      struct {
		Tools *struct{} `json:"tools"`
	} `json:"capabilities"`
}

// An mcpClient speaks MCP to one backend, for one listing.
type mcpClient struct {
	http    *httpClient
	version string
	// opened holds every transport that close must end.
	opened []transport
}

func (c *mcpClient) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	for _, t := range c.opened {
		t.close(ctx)
	}
}

func (c *mcpClient) newStreamable(version string) *streamableTransport {
	t := &streamableTransport{http: c.http, url: c.http.endpoint, version: version}
	c.opened = append(c.opened, t)
	return t
}

// hasSession reports whether the server has given this listing a session.
func (c *mcpClient) hasSession() bool {
	return slices.ContainsFunc(c.opened, func(t transport) bool {
		streamable, ok := t.(*streamableTransport)
		return !ok || streamable.session != ""
	})
}

func (c *mcpClient) listOverSSE(ctx context.Context) (toolPages, error) {
	t := &sseTransport{http: c.http}
	c.opened = append(c.opened, t)
	if err := t.open(ctx); err != nil {
		return toolPages{}, fmt.Errorf("opening the stream: %w", err)
	}
	server, err := c.initialize(ctx, t)
	if err != nil {
		return toolPages{}, err
	}
	return listAfterHandshake(ctx, t, server)
}

// listOverStreamableHTTP tries the remembered era, and the other if the server
// refuses that. An unknown server gets the handshake first, because older servers
// take a stateless request badly: Python's opens a session that it never expires,
// and a stdio server that many clients share has not been told to expect one.
func (c *mcpClient) listOverStreamableHTTP(ctx context.Context, remembered *rememberedEra) (toolPages, error) {
	var statelessErr error
	if remembered.get() == statelessEra {
		pages, err := c.listStateless(ctx)
		if err == nil {
			return pages, nil
		}
		remembered.set(unknownEra)
		if !mayBeWrongEra(err) {
			return toolPages{}, err
		}
		statelessErr = err
	}

	t := c.newStreamable("")
	server, handshakeErr := c.initialize(ctx, t)
	if handshakeErr == nil {
		return listAfterHandshake(ctx, t, server)
	}
	if !mayBeWrongEra(handshakeErr) {
		return toolPages{}, handshakeErr
	}

	if statelessErr == nil {
		pages, err := c.listStateless(ctx)
		if err == nil {
			// ToolHive's stdio proxy gives a session even as it passes on the refusal of a
			// second handshake. That server will need a handshake again when it restarts.
			if !c.hasSession() {
				remembered.set(statelessEra)
			}
			return pages, nil
		}
		statelessErr = err
	}
	if hasCode(handshakeErr, codeUnsupportedVersion) || hasCode(handshakeErr, codeMethodNotFound) {
		return toolPages{}, statelessErr
	}
	return toolPages{}, handshakeErr
}

// mayBeWrongEra reports whether a server of the other era could have given this answer.
func mayBeWrongEra(err error) bool {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		otherCauses := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}
		return refusal.status < http.StatusInternalServerError && !slices.Contains(otherCauses, refusal.status)
	}
	return errors.As(err, new(*rpcError))
}

func hasCode(err error, code int64) bool {
	rpc, ok := errors.AsType[*rpcError](err)
	return ok && rpc.Code == code
}

// learnEra finds out, once, whether a server that took the handshake can do without
// it. A server that keeps sessions is never asked: see listOverStreamableHTTP.
func (c *mcpClient) learnEra(ctx context.Context, remembered *rememberedEra) {
	if remembered.get() != unknownEra {
		return
	}
	remembered.set(handshakeEra)
	if c.hasSession() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	server, err := c.discover(ctx, c.newStreamable(statelessVersion))
	if err == nil && slices.Contains(server.SupportedVersions, statelessVersion) {
		remembered.set(statelessEra)
	}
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
	t.setVersion(server.ProtocolVersion)
	if err := t.send(ctx, &outgoing{Version: "2.0", Method: "notifications/initialized"}); err != nil {
		return server, fmt.Errorf("notifications/initialized: %w", err)
	}
	return server, nil
}

func (c *mcpClient) discover(ctx context.Context, t transport) (serverDescription, error) {
	return callFor[serverDescription](ctx, t, newRequest("server/discover", params{Meta: c.meta()}))
}

func listAfterHandshake(ctx context.Context, t transport, server serverDescription) (toolPages, error) {
	pages, err := readPages(ctx, t, nil)
	if server.Capabilities.Tools != nil {
		return pages, err
	}
	// The vMCP asks such a server for no tools. We do, only to say why they are missing.
	return toolPages{unannounced: err == nil && !pages.isEmpty()}, nil
}

func (c *mcpClient) listStateless(ctx context.Context) (toolPages, error) {
	t := c.newStreamable(statelessVersion)
	pages, err := readPages(ctx, t, c.meta())
	if hasCode(err, codeMethodNotFound) {
		server, discoverErr := c.discover(ctx, t)
		if discoverErr == nil && slices.Contains(server.SupportedVersions, statelessVersion) && server.Capabilities.Tools == nil {
			return toolPages{}, nil // It has only resources or prompts.
		}
	}
	return pages, err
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
