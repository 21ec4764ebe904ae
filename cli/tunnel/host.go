package tunnel

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"vmcp-guard.dev/vmcp-guard/discovery"
)

// Transport carries one listing of a plain HTTP URL that may be a Service of the
// namespace, or is nil for any other. A host that is no Service after all goes to direct.
//
// A forwarded connection reaches its pod from loopback, and there MCP's SDKs refuse
// any Host but localhost, against DNS rebinding. Other servers want their Service's
// name. So it sends that first, and localhost, as kubectl port-forward's users do, once refused.
func (d *Dialer) Transport(namespace, rawURL string, direct func(ctx context.Context, address string) (net.Conn, error)) http.RoundTripper {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "http" || serviceName(namespace, u.Hostname()) == "" {
		return nil
	}
	t := &transport{}
	t.next = &http.Transport{
		IdleConnTimeout: 5 * time.Second,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := d.Dial(ctx, namespace, address)
			if errors.Is(err, ErrNoService) {
				return direct(ctx, address)
			}
			t.forwarded.Store(true)
			return conn, err
		},
	}
	return t
}

type transport struct {
	next               http.RoundTripper
	forwarded, asLocal atomic.Bool
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	local := req.Clone(req.Context())
	local.Host = "localhost"
	if port := req.URL.Port(); port != "" {
		local.Host = net.JoinHostPort(local.Host, port)
	}
	if !t.asLocal.Load() {
		resp, err := t.send(req)
		if err != nil || !t.forwarded.Load() || resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusMisdirectedRequest {
			return resp, err
		}
		_ = resp.Body.Close()
		t.asLocal.Store(true)
		if req.GetBody != nil {
			local.Body, err = req.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
	resp, err := t.send(local)
	if err != nil {
		return nil, err
	}
	if to, err := resp.Location(); err == nil && to.Host == local.Host { // such as from /mcp to /mcp/
		to.Host = req.URL.Host
		resp.Header.Set("Location", to.String())
	}
	return resp, nil
}

// send gives one account of a forward that ends with no answer. What net/http
// makes of that depends on whether it had written the request yet.
func (t *transport) send(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if _, explained := errors.AsType[*discovery.Failure](err); err != nil && !explained && t.forwarded.Load() && req.Context().Err() == nil {
		return nil, unreachable("its pod closed the connection")
	}
	return resp, err
}
