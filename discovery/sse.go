package discovery

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// sseTransport is MCP's legacy HTTP+SSE transport. Messages are posted to an
// address that the server names, and every answer comes on one stream.
type sseTransport struct {
	http    *httpClient
	stream  *response
	events  *eventReader
	postTo  *url.URL
	version string
}

// open connects the stream. The caller must close the transport even if that fails.
func (t *sseTransport) open(ctx context.Context) error {
	stream, err := t.http.send(ctx, http.MethodGet, t.http.endpoint, http.Header{"Accept": {eventStreamType}}, nil)
	if err != nil {
		return err
	}
	t.stream = stream
	if err := stream.checkStatus(); err != nil {
		return err
	}
	t.events = newEventReader(stream, resumePoint{})
	for {
		e, err := t.events.next()
		if err != nil {
			return err
		}
		if e.name == "endpoint" {
			return t.setEndpoint(string(e.data))
		}
	}
}

func (t *sseTransport) setEndpoint(reference string) error {
	postTo, err := t.http.endpoint.Parse(strings.TrimSpace(reference))
	switch {
	case err != nil:
		return errors.New("the endpoint event holds no URL")
	case !t.http.isBackend(postTo):
		return errOtherHost
	}
	t.postTo = postTo
	return nil
}

func (t *sseTransport) setVersion(version string) { t.version = version }

func (t *sseTransport) send(ctx context.Context, msg *outgoing) error {
	header := http.Header{}
	if t.version != "" {
		header.Set(versionHeader, t.version)
	}
	resp, err := t.http.send(ctx, http.MethodPost, t.postTo, header, msg)
	if err != nil {
		return err
	}
	defer resp.close()
	return resp.checkStatus()
}

// call reads the stream while it posts, because some servers write the whole
// answer before they acknowledge the request.
func (t *sseTransport) call(ctx context.Context, request *outgoing) (jsontext.Value, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	posted := make(chan error, 1)
	go func() {
		err := t.send(ctx, request)
		if err != nil {
			t.stream.cancel()
		}
		posted <- err
	}()

	result, err := awaitAnswer(ctx, &pendingCall{request: request, transport: t, sharedStream: true}, t.events)
	if err != nil {
		cancel()
	}
	if postErr := <-posted; postErr != nil && errors.Is(err, context.Canceled) {
		return nil, postErr
	}
	return result, err
}

func (t *sseTransport) close(context.Context) {
	if t.stream != nil {
		t.stream.cancel()
		t.stream.close()
	}
}
