package discovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

var (
	// metadata holds the cloud metadata addresses that are not link-local, and "this network".
	metadata = prefixes("100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128", "0.0.0.0/8")
	// clusterRanges are not private by RFC 1918, yet clusters use them for pods and Services.
	clusterRanges = prefixes("100.64.0.0/10", "198.18.0.0/15", "192.0.0.0/24", "240.0.0.0/4", "34.118.224.0/20", "fec0::/10", "64:ff9b:1::/48")
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(cidrs ...string) []netip.Prefix {
	return each.Map(cidrs, netip.MustParsePrefix)
}

// ParseAllowedRanges reads the values of --allow-cidr, for Guard.Allow.
func ParseAllowedRanges(values []string) ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for _, value := range values {
		prefix, err := netip.ParsePrefix(value)
		if err != nil {
			return nil, fmt.Errorf("--allow-cidr takes a range such as 10.0.0.0/8, not %q", value)
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

func within(ranges []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// A Network is what the guard asks of the cluster.
type Network interface {
	// ServiceHost returns where to dial a Service that has a selector, or "" if
	// there is no such Service.
	ServiceHost(ctx context.Context, namespace, name string) (string, error)
	// APIServer returns the API server's addresses.
	APIServer(ctx context.Context) []netip.AddrPort
}

// A Guard decides which addresses backends may lead us to. It looks at the
// address being connected to, so neither DNS nor a redirect gets around it.
type Guard struct {
	// Allow opens addresses that are otherwise refused, except the API server's.
	Allow []netip.Prefix
	// Network is nil outside a cluster.
	Network Network
	// Proxy, if set, carries the connections to URLs that users wrote, except those to Services.
	Proxy *Proxy
}

// A Claim is what a URL is entitled to.
type Claim int

// The claims.
const (
	// PublicOnly is for a URL that a user wrote.
	PublicOnly Claim = iota
	// InCluster is for a URL that the operator wrote, or a Service of the user's own namespace.
	InCluster
	// ForeignService is for any other Service name that a user wrote, whatever it resolves to.
	ForeignService
)

// Permit returns an error if the address may not be dialled. It makes no connection.
func (g *Guard) Permit(address netip.AddrPort, claim Claim, apiServer []netip.AddrPort) error {
	ip := effectiveAddress(address.Addr())
	isAPIServer := func(api netip.AddrPort) bool {
		local := ip.IsUnspecified() && api.Addr().IsLoopback()
		return api.Port() == address.Port() && (effectiveAddress(api.Addr()) == ip || local)
	}
	switch {
	case slices.ContainsFunc(apiServer, isAPIServer):
		return barred("its URL leads to the API server, which is never dialled")
	case within(g.Allow, ip):
		return nil
	case !ip.IsGlobalUnicast() || within(metadata, ip):
		return barred("its URL leads to a loopback, link-local or metadata address, which is not in --allow-cidr")
	case claim == ForeignService, claim == PublicOnly && (ip.IsPrivate() || within(clusterRanges, ip)):
		return barred("its URL leads to a private address that is not a Service with a selector in this namespace, and --allow-cidr does not open it")
	default:
		return nil
	}
}

// effectiveAddress returns the address that a packet to ip really reaches.
func effectiveAddress(ip netip.Addr) netip.Addr {
	ip = ip.WithZone("").Unmap()
	if nat64.Contains(ip) {
		return netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip
}

// Dial connects to host:port on behalf of a backend, if Permit allows.
func (g *Guard) Dial(ctx context.Context, b *resolve.Backend, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	claim := InCluster
	if b.Endpoint.UserURL {
		host, claim, err = g.locate(ctx, b.Namespace, host)
		if err != nil {
			return nil, err
		}
	}
	var apiServer []netip.AddrPort
	if g.Network != nil {
		apiServer = g.Network.APIServer(ctx)
	}
	permit := func(address netip.AddrPort) error { return g.Permit(address, claim, apiServer) }
	if g.Proxy != nil && claim == PublicOnly {
		return g.Proxy.dial(ctx, host, port, permit)
	}
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return permit(address)
	}}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

// locate returns what to dial for a host that a user wrote. A Service of the
// user's namespace is dialled by its own address: a short name would otherwise
// be looked up in our namespace.
func (g *Guard) locate(ctx context.Context, namespace, host string) (string, Claim, error) {
	if _, err := netip.ParseAddr(host); err == nil || g.Network == nil {
		return host, PublicOnly, nil
	}
	labels := strings.Split(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	qualified := len(labels) > 2 && labels[2] == "svc"
	if len(labels) == 1 || labels[1] == namespace && (len(labels) == 2 || qualified) {
		service, err := g.Network.ServiceHost(ctx, namespace, labels[0])
		if err != nil {
			return "", PublicOnly, withCause(pending(fmt.Sprintf("its Service cannot be read (%v)", err)), errors.Unwrap(err))
		}
		if service != "" {
			return service, InCluster, nil
		}
	}
	if qualified && (len(labels) == 3 || labels[len(labels)-1] == "local") {
		return host, ForeignService, nil
	}
	return host, PublicOnly, nil
}
