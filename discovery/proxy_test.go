package discovery_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// startProxy runs a proxy that tunnels to one address only, for the user "guard".
func startProxy(t *testing.T, allowed string, tunnels *atomic.Int64) (address string) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host, _, _ := net.SplitHostPort(r.Host); net.ParseIP(host) == nil {
			t.Errorf("the proxy was left to resolve %s", host)
		}
		if r.Method != http.MethodConnect || r.Host != allowed || r.Header.Get("Proxy-Authorization") != "Basic Z3VhcmQ6cHc=" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		tunnels.Add(1)
		server, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", allowed)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

func TestTheEgressProxyKeepsTheGuard(t *testing.T) {
	server, _ := serve(t, mcpserver.Options{})
	target, _ := url.Parse(server.URL)
	var tunnels atomic.Int64
	address := startProxy(t, target.Host, &tunnels)
	list := func(guard discovery.Guard, user, host string, userURL bool) catalog.Catalog {
		var err error
		if guard.Proxy, err = discovery.ParseProxy("http://" + user + address); err != nil {
			t.Fatal(err)
		}
		b := at(strings.Replace(server.URL, target.Hostname(), host, 1), server.Transport)
		b.Endpoint.UserURL = userURL
		return rigWith(t, guard.Dial, discovery.Options{Deadline: patience}).fresh(b)
	}
	open := discovery.Guard{Allow: loopback, Network: network{}}

	want(t, list(discovery.Guard{}, "guard:pw@", "localhost", true), catalog.Pending,
		"its URL leads to a loopback, link-local or metadata address, which is not in --allow-cidr")
	want(t, list(open, "", "127.0.0.1", true), catalog.Unreachable, "the egress proxy answered HTTP 403")
	want(t, list(open, "guard:pw@", "127.0.0.1", false), catalog.Live, "", "get")
	if tunnels.Load() != 0 {
		t.Error("a refused address, or one that the operator wrote, went through the proxy")
	}
	want(t, list(open, "guard:pw@", "localhost", true), catalog.Live, "", "get")
	if tunnels.Load() == 0 {
		t.Error("a URL that a user wrote did not go through the proxy")
	}

	if _, err := discovery.ParseProxy("socks5://guard:hunter2@proxy"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
