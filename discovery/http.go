package discovery

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

const (
	// maxHeaderBytes bounds the headers of a reply, and maxSentHeaderBytes those that a backend has us send.
	maxHeaderBytes     = 16 << 10
	maxSentHeaderBytes = 64 << 10
	// maxConnections lets a listing send the probe and four lists at once, and answer a ping.
	maxConnections = 6
	maxRedirects   = 5
	// maxReadBytes is the most that is read before it is counted against the listing's memory.
	maxReadBytes = 16 << 10
	// maxErrorBytes is how much of an error's body is searched for a JSON-RPC error.
	maxErrorBytes = 4 << 10
	// drainTimeout is how long the end of a body is waited for once we have what we
	// need of it. A body that ends leaves its connection free for the next request.
	drainTimeout = 20 * time.Millisecond

	jsonType        = "application/json"
	eventStreamType = "text/event-stream"
)

var errOtherHost = unreachable("it redirects to another host")

// An httpClient sends the requests of one listing. It keeps them on the
// backend's host, adds the backend's headers, and bounds what is read.
type httpClient struct {
	client   http.Client
	endpoint *url.URL
	header   http.Header
	memory   budget
}

func newHTTPClient(transport http.RoundTripper, endpoint *url.URL, header http.Header, memory budget) *httpClient {
	c := &httpClient{endpoint: endpoint, header: header, memory: memory}
	c.client.Transport = transport
	c.client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		switch {
		case !c.isBackend(req.URL):
			return errOtherHost
		case len(via) > maxRedirects:
			return unreachable("it redirects more than %d times", maxRedirects)
		}
		return nil
	}
	return c
}

// isBackend reports whether a redirect, or the endpoint of an SSE stream, stays
// with the backend. It may move from plain HTTP to TLS on the standard ports.
func (c *httpClient) isBackend(u *url.URL) bool {
	samePort := u.Scheme == c.endpoint.Scheme && portOf(u) == portOf(c.endpoint)
	upgrade := c.endpoint.Scheme == "http" && portOf(c.endpoint) == "80" && u.Scheme == "https" && portOf(u) == "443"
	return strings.EqualFold(u.Hostname(), c.endpoint.Hostname()) && (samePort || upgrade)
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// send makes one request, with msg as its body unless that is nil. Any status is
// a response, which the caller must close.
func (c *httpClient) send(ctx context.Context, method string, target *url.URL, header http.Header, msg *outgoing) (*response, error) {
	var body bytes.Buffer
	if msg != nil {
		header.Set("Content-Type", jsonType)
		if err := json.MarshalWrite(&body, msg, jsonutil.Lenient); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	req, err := http.NewRequestWithContext(ctx, method, target.String(), &body)
	if err != nil {
		cancel()
		return nil, err
	}
	req.Header.Set("User-Agent", clientName)
	maps.Copy(req.Header, c.header)
	maps.Copy(req.Header, header)
	resp, err := c.client.Do(req) //nolint:bodyclose // response.close does.
	if err != nil {
		cancel()
		return nil, err
	}
	return &response{Response: resp, ctx: ctx, cancel: cancel, memory: c.memory}, nil
}

// A response reads its body against the memory of its listing.
type response struct {
	*http.Response
	ctx    context.Context
	cancel context.CancelFunc
	memory budget
}

func (r *response) Read(p []byte) (int, error) {
	n, err := r.Body.Read(p[:min(len(p), maxReadBytes)])
	if err := r.memory.grow(r.ctx, n); err != nil {
		return 0, err
	}
	return n, err
}

func (r *response) close() {
	timeout := time.AfterFunc(drainTimeout, r.cancel)
	defer timeout.Stop()
	_, _ = io.CopyN(io.Discard, r.Body, maxErrorBytes)
	_ = r.Body.Close()
	r.cancel()
}

func (r *response) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}

// checkStatus returns a *statusError unless the request succeeded.
func (r *response) checkStatus() error {
	if r.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	var reply incoming
	// Most such bodies are not JSON-RPC, and then the status says all that we know.
	_ = json.UnmarshalRead(io.LimitReader(r.Body, maxErrorBytes), &reply, jsonutil.Lenient)
	return &statusError{status: r.StatusCode, rpc: reply.Error}
}

// A statusError is an HTTP status other than success.
type statusError struct {
	status int
	// rpc is the JSON-RPC error in the body, or nil.
	rpc *rpcError
}

func (e *statusError) Error() string {
	if e.rpc == nil {
		return fmt.Sprintf("HTTP %d", e.status)
	}
	return fmt.Sprintf("HTTP %d: %v", e.status, e.rpc)
}

func (e *statusError) Unwrap() error {
	if e.rpc == nil {
		return nil
	}
	return e.rpc
}
