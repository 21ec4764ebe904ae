// Package discovery finds out what backends list: the MCP client, the dial guard
// and the cache. It only ever lists, and never calls a tool.
package discovery

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// MaxPages bounds one listing.
const MaxPages = 1000

// lastSSEVersion is the newest protocol version that servers of the legacy transport know.
const lastSSEVersion = "2025-11-25"

// A Client lists one backend at a time. Use it through a Cache.
type Client struct {
	// Dial connects to host:port for a backend. Guard.Dial is one.
	Dial func(ctx context.Context, b *resolve.Backend, address string) (net.Conn, error)
	// Via may return a transport that carries a backend's requests in place of Dial. It may be nil.
	Via func(b *resolve.Backend) http.RoundTripper
	// Vault is nil outside a cluster.
	Vault Vault
	// KeepRaw keeps each tool as it was listed.
	KeepRaw bool
	// Version is what we tell servers that we are.
	Version string
}

// A listing is the outcome of asking one backend.
type listing struct {
	catalog.Catalog
	failure *Failure
	// credentials is the sum of those that were sent, or zero if they could not be read.
	credentials [sha256.Size]byte
}

// list hands its outcome to deliver, once, and then ends the session. It calls
// reach with the number of bytes read so far, which may hold it back.
func (l *Client) list(ctx context.Context, b *resolve.Backend, reach func(context.Context, int64) error, deliver func(listing)) {
	home, err := url.Parse(b.Endpoint.URL)
	if err != nil || home.Hostname() == "" || home.Scheme != "http" && home.Scheme != "https" {
		deliver(listing{failure: pending("its URL is not a valid http or https URL")})
		return
	}
	home.Fragment = ""
	creds, failure := l.credentials(ctx, b)
	if failure != nil {
		deliver(listing{failure: failure})
		return
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	f := &fence{home: home, header: creds.header, listing: ctx, abort: abort, reach: reach}
	if l.Via != nil {
		f.next = l.Via(b)
	}
	if f.next == nil {
		direct, closeAll := l.direct(ctx, b, creds)
		defer closeAll()
		f.next = direct
	}

	result := listing{credentials: creds.sum()}
	session, pages, err := l.connect(ctx, b, f)
	if err == nil {
		defer session.Close()
		result.Catalog, err = l.readPages(ctx, session, pages)
	}
	if result.Through = b.Endpoint.Through.AtProxy(); err != nil {
		result.failure = f.explain(err)
	}
	deliver(result)
	if err != nil {
		abort(nil)
	} else {
		time.AfterFunc(farewellTimeout, func() { abort(nil) }) // Close waits for the server's own requests
	}
}

// direct returns a transport of the listing's own, so that no connection is
// shared between namespaces or outlives it. It uses no proxy, which would hide
// the address from the guard.
func (l *Client) direct(ctx context.Context, b *resolve.Backend, creds credentials) (transport *http.Transport, closeAll func()) {
	open, closeAll := context.WithCancel(context.WithoutCancel(ctx))
	return &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := l.Dial(open, b, address)
			if err == nil {
				context.AfterFunc(open, func() { _ = conn.Close() })
			}
			return conn, err
		},
		TLSClientConfig:        &tls.Config{RootCAs: creds.roots, MinVersion: tls.VersionTLS12},
		MaxConnsPerHost:        4,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}, closeAll
}

func (l *Client) connect(ctx context.Context, b *resolve.Backend, f *fence) (*mcp.ClientSession, *tap, error) {
	client := &http.Client{Transport: f}
	t, options := &tap{fence: f}, &mcp.ClientSessionOptions{}
	if b.Endpoint.Transport == resolve.SSE {
		t.transport = &mcp.SSEClientTransport{Endpoint: f.home.String(), HTTPClient: client}
		options.ProtocolVersion = lastSSEVersion
	} else {
		t.transport = &mcp.StreamableClientTransport{Endpoint: f.home.String(), HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true}
	}
	us := mcp.NewClient(&mcp.Implementation{Name: "vmcp-guard", Version: l.Version}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := us.Connect(ctx, t, options)
	if err != nil && t.Connection != nil {
		_ = t.Close()
	}
	return session, t, err
}

func (l *Client) readPages(ctx context.Context, session *mcp.ClientSession, pages *tap) (catalog.Catalog, error) {
	list := catalog.List{KeepRaw: l.KeepRaw}
	seen := map[string]bool{}
	for cursor := ""; ; {
		if _, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor}); err != nil {
			if cursor == "" && hasNoTools(session, err) {
				break
			}
			return catalog.Catalog{}, err
		}
		page := struct {
			Tools catalog.List `json:"tools"`
			Next  string       `json:"nextCursor"`
		}{Tools: list}
		if err := json.Unmarshal(pages.lastPage(), &page, jsonutil.Lenient); err != nil || page.Tools.Pages == list.Pages {
			return catalog.Catalog{}, catalog.AsListError(err)
		}
		list = page.Tools
		if cursor = page.Next; cursor == "" {
			break
		}
		if seen[cursor] {
			return catalog.Catalog{}, unreachable("it repeats a page cursor, so its tool list never ends")
		}
		if seen[cursor] = true; list.Pages == MaxPages {
			return catalog.Catalog{}, unreachable("its tool list is over the limit of %d pages", MaxPages)
		}
	}
	tools, notes := list.Finish()
	return catalog.Catalog{Evidence: catalog.Live, Tools: tools, Notes: notes, ListedAt: time.Now()}, nil
}

// hasNoTools reports whether err is the answer of a server with only resources or prompts.
func hasNoTools(session *mcp.ClientSession, err error) bool {
	var rpc *jsonrpc.Error
	capabilities := session.InitializeResult().Capabilities
	return (capabilities == nil || capabilities.Tools == nil) && errors.As(err, &rpc) && rpc.Code == jsonrpc.CodeMethodNotFound
}
