package discovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	versionHeader = "Mcp-Protocol-Version"
	sessionHeader = "Mcp-Session-Id"
	// minResumeDelay keeps a server from making us reconnect in a tight loop.
	minResumeDelay = 100 * time.Millisecond
)

var errNoAnswer = errors.New("the reply holds no answer to the request")

// streamableTransport is MCP's streamable HTTP transport. It never opens the
// optional stream for the server's own messages, which many servers refuse.
type streamableTransport struct {
	http    *httpClient
	url     *url.URL
	version string
	// session is the id that the server has given us, even if that came with an error.
	session string
	// borrowed is set if that session is another transport's to end.
	borrowed bool
}

// forShortReplies returns a transport for requests beside those of t, in the same session.
// It reads only enough of their replies to tell whether they were refused.
func (t *streamableTransport) forShortReplies() *streamableTransport {
	short := *t.http
	short.memory = new(shortReply)
	return &streamableTransport{http: &short, url: t.url, version: t.version, session: t.session, borrowed: t.session != ""}
}

func (t *streamableTransport) setVersion(version string) { t.version = version }

func (t *streamableTransport) header() http.Header {
	header := http.Header{"Accept": {jsonType + ", " + eventStreamType}}
	if t.version != "" {
		header.Set(versionHeader, t.version)
	}
	if t.session != "" {
		header.Set(sessionHeader, t.session)
	}
	return header
}

// do makes a request, and returns its response if that is a success.
func (t *streamableTransport) do(ctx context.Context, method string, header http.Header, msg *outgoing) (*response, error) {
	resp, err := t.http.send(ctx, method, t.url, header, msg)
	if err != nil {
		return nil, err
	}
	if t.session == "" {
		t.session = resp.Header.Get(sessionHeader)
	}
	if err := resp.checkStatus(); err != nil {
		resp.close()
		return nil, err
	}
	if resp.Request != nil && resp.Request.Method == method {
		t.url = resp.Request.URL // Later requests save the round trip of a redirect.
	}
	return resp, nil
}

func (t *streamableTransport) post(ctx context.Context, msg *outgoing) (*response, error) {
	header := t.header()
	if t.version == statelessVersion && msg.Method != "" {
		header.Set("Mcp-Method", msg.Method)
	}
	return t.do(ctx, http.MethodPost, header, msg)
}

func (t *streamableTransport) send(ctx context.Context, msg *outgoing) error {
	resp, err := t.post(ctx, msg)
	if err == nil {
		resp.close()
	}
	return err
}

func (t *streamableTransport) call(ctx context.Context, request *outgoing) (jsontext.Value, error) {
	resp, err := t.post(ctx, request)
	if err != nil {
		return nil, err
	}
	call := &pendingCall{request: request, transport: t}
	if resp.mediaType() == eventStreamType {
		return t.followStream(ctx, call, resp)
	}
	defer resp.close()
	body, err := io.ReadAll(resp)
	if err != nil {
		return nil, err
	}
	result, err := call.receive(ctx, body)
	if result == nil && err == nil {
		err = errNoAnswer
	}
	if err != nil {
		return nil, fmt.Errorf("HTTP %d of type %q: %w", resp.StatusCode, resp.mediaType(), err)
	}
	return result, nil
}

// followStream reads events until the answer comes. A server may end a stream
// whose events have ids, and expect us to resume it.
func (t *streamableTransport) followStream(ctx context.Context, call *pendingCall, resp *response) (jsontext.Value, error) {
	var from resumePoint
	for {
		events := newEventReader(resp, from)
		result, err := awaitAnswer(ctx, call, events)
		resp.close()
		from = events.resumePoint
		if !isConnectionClosed(err) || from.lastID == "" {
			return result, err
		}
		resp, err = t.resume(ctx, from)
		if err != nil {
			return nil, fmt.Errorf("resuming the stream: %w", err)
		}
	}
}

func (t *streamableTransport) resume(ctx context.Context, from resumePoint) (*response, error) {
	select {
	case <-time.After(max(from.retry, minResumeDelay)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	header := t.header()
	header.Set("Last-Event-ID", from.lastID)
	return t.do(ctx, http.MethodGet, header, nil)
}

func (t *streamableTransport) close(ctx context.Context) {
	if t.session == "" || t.borrowed {
		return
	}
	if t.version == statelessVersion {
		t.version = "" // A server that has sessions would refuse that version.
	}
	// A server may refuse, and then it is up to the server to expire the session.
	if resp, err := t.http.send(ctx, http.MethodDelete, t.url, t.header(), nil); err == nil {
		resp.close()
	}
}

// awaitAnswer reads events until one answers the call.
func awaitAnswer(ctx context.Context, call *pendingCall, events *eventReader) (jsontext.Value, error) {
	for {
		e, err := events.next()
		if err != nil {
			return nil, err
		}
		if !e.isMessage() {
			continue
		}
		result, err := call.receive(ctx, e.data)
		if result != nil || err != nil {
			return result, err
		}
	}
}
