package discovery

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
)

// A Proxy is an HTTP proxy that tunnels connections with CONNECT.
//
// It is given only addresses that the guard has permitted, and never a name,
// which it might resolve to another address than we did.
type Proxy struct{ url *url.URL }

// ParseProxy reads the value of --egress-proxy. It returns nil for "".
func ParseProxy(value string) (*Proxy, error) {
	if value == "" {
		return nil, nil
	}
	u, err := url.Parse(value)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The value is not repeated, because it may hold a password.
		return nil, errors.New("--egress-proxy takes an http or https URL, such as http://proxy.example.com:3128")
	}
	return &Proxy{url: u}, nil
}

// dial connects to the first address of host that is permitted and that the proxy can reach.
func (p *Proxy) dial(ctx context.Context, host, port string, permit func(netip.AddrPort) error) (net.Conn, error) {
	portNumber, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, ip := range ips {
		address := netip.AddrPortFrom(ip.Unmap(), uint16(portNumber))
		if err := permit(address); err != nil {
			errs = append(errs, err)
			continue
		}
		conn, err := p.tunnel(ctx, address)
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

func (p *Proxy) tunnel(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	dial := (&net.Dialer{}).DialContext
	if p.url.Scheme == "https" {
		dial = (&tls.Dialer{}).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(p.url.Hostname(), portOf(p.url)))
	if err != nil {
		return nil, withCause(unreachable("the egress proxy cannot be reached"), err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()

	status, err := p.connect(conn, to)
	if err == nil && status == http.StatusOK {
		return conn, nil
	}
	_ = conn.Close()
	if err != nil {
		return nil, withCause(unreachable("the egress proxy did not answer"), err)
	}
	return nil, unreachable("the egress proxy answered HTTP %d", status)
}

// connect asks for a tunnel. No byte of the tunnel is lost with the buffer,
// because in both HTTP and TLS the client speaks first.
func (p *Proxy) connect(conn net.Conn, to netip.AddrPort) (status int, err error) {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return 0, err
	}
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), req) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, nil
}
