// Package discovery finds out what backends list: the MCP client, the dial guard
// and the cache. It only ever lists, and never calls a tool.
//
// The MCP client is our own, because the official SDK's cannot choose the era,
// choose its request ids, or tell a hint that is false from one that is absent.
// The tests run it against the SDK's servers.
package discovery

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Client lists one backend at a time. Use it through a Cache.
type Client struct {
	// Dial connects to host:port for a backend. Guard.Dial is one.
	Dial func(ctx context.Context, b *resolve.Backend, address string) (net.Conn, error)
	// Via may return a transport that carries a backend's requests in place of Dial. It may be nil.
	Via func(b *resolve.Backend) http.RoundTripper
	// Keys reads Secrets and ConfigMaps. It is nil outside a cluster.
	Keys KeyReader
	// KeepRaw keeps each tool as it was listed.
	KeepRaw bool
	// Version is what we tell servers that we are.
	Version string
}

// A result is the outcome of one listing: a tool list, or a failure.
type result struct {
	tools catalog.Catalog
	// pages identifies what tools was decoded from.
	pages   pagesSum
	failure *Failure
	// cause is the error behind failure, for the log. It is bounded and redacted.
	cause string
	// credentials identifies those of the listing. It is zero if they could not be read.
	credentials credentialsSum
	// probe is zero if the listing failed, or made none.
	probe probe
}

// earlierListings is what is known of a backend before it is listed.
type earlierListings struct {
	probe probe
	last  decodedList
}

// list calls deliver once, as soon as the outcome is known. Only then does it
// end its sessions, so that no caller waits for that.
func (c *Client) list(ctx context.Context, b *resolve.Backend, known earlierListings, memory *reservation, deliver func(result)) {
	endpoint, err := url.Parse(b.Endpoint.URL)
	if err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		deliver(result{failure: barred("its URL is not a valid http or https URL")})
		return
	}
	endpoint.Fragment = ""

	creds, err := c.readCredentials(ctx, b)
	failed := func(err error) result {
		return result{failure: classify(err), cause: describeCause(err, endpoint, creds), credentials: creds.sum}
	}
	if err == nil {
		err = memory.grow(ctx, creds.bytes)
	}
	if err != nil {
		deliver(failed(err))
		return
	}

	roundTripper, closeConnections := c.roundTripper(ctx, b, creds)
	defer closeConnections()
	mcp := &mcpClient{http: newHTTPClient(roundTripper, endpoint, creds.header, memory), version: c.Version}
	defer mcp.close(ctx)

	listed, err := c.readTools(ctx, b, mcp, known)
	memory.shrink()
	if err != nil {
		deliver(failed(err))
		return
	}
	listed.credentials = creds.sum
	deliver(listed)
}

func (c *Client) readTools(ctx context.Context, b *resolve.Backend, mcp *mcpClient, known earlierListings) (result, error) {
	listed, err := mcp.list(ctx, b, known.probe)
	if err != nil {
		return result{}, err
	}
	decoded, err := listed.pages.decodeUnlessSame(known.last, c.KeepRaw)
	if err != nil {
		return result{}, err
	}
	tools := catalog.Catalog{
		Evidence: catalog.Live, Tools: decoded.tools, Notes: decoded.notes, Through: b.Endpoint.Through.AtProxy(), ListedAt: time.Now(),
		Conversation: listed.Conversation, Unannounced: listed.unannounced,
	}
	return result{tools: tools, pages: decoded.of, probe: listed.probe}, nil
}

// roundTripper returns a transport of the listing's own, so that no connection is
// shared between namespaces or outlives the listing. It ignores HTTP_PROXY, which
// would hide the address from the guard.
func (c *Client) roundTripper(ctx context.Context, b *resolve.Backend, creds credentials) (_ http.RoundTripper, closeConnections func()) {
	if c.Via != nil {
		if via := c.Via(b); via != nil {
			return via, func() {}
		}
	}
	// Connections outlast ctx, because a listing that timed out still ends its session.
	open, closeConnections := context.WithCancel(context.WithoutCancel(ctx))
	return &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := c.Dial(open, b, address)
			if err == nil {
				context.AfterFunc(open, func() { _ = conn.Close() })
			}
			return conn, err
		},
		TLSClientConfig:        &tls.Config{RootCAs: creds.roots, MinVersion: tls.VersionTLS12},
		MaxConnsPerHost:        maxConnections,
		MaxIdleConnsPerHost:    maxConnections,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}, closeConnections
}
