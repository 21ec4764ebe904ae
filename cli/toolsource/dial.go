package toolsource

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/tunnel"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A dialer decides how a backend is reached: directly, through the cluster, or as a command.
type dialer struct {
	// cluster is nil offline.
	cluster   *workspace.Cluster
	addresses addresses
	// stored guards the URLs in the cluster's objects, and local those that the user chose.
	stored, local discovery.Guard
}

func newDialer(cluster *workspace.Cluster, given addresses, allowed []netip.Prefix) *dialer {
	d := &dialer{cluster: cluster, addresses: given}
	d.stored.Allow = allowed
	// The guard lets a URL that the user chose reach private ranges, but no metadata address. This adds loopback.
	d.local.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	if cluster != nil {
		d.stored.Network = fromOutside{cluster}
	}
	return d
}

func (d *dialer) dial(ctx context.Context, b *resolve.Backend, address string) (net.Conn, error) {
	if b.Endpoint.ChosenByCaller {
		return d.local.Dial(ctx, b, address)
	}
	if d.cluster == nil {
		return nil, &discovery.Failure{Evidence: catalog.Pending, Reason: NotAsked}
	}
	conn, err := d.cluster.Tunnel.Dial(ctx, b.Namespace, address)
	if errors.Is(err, tunnel.ErrNoService) {
		return d.stored.Dial(ctx, b, address)
	}
	return conn, err
}

func (d *dialer) via(b *resolve.Backend) http.RoundTripper {
	if a := d.addresses.commandOf(b); a != nil {
		return a.process
	}
	if b.Endpoint.ChosenByCaller || d.cluster == nil {
		return nil
	}
	return d.cluster.Tunnel.Transport(b.Namespace, b.Endpoint.URL, func(ctx context.Context, address string) (net.Conn, error) {
		return d.stored.Dial(ctx, b, address)
	})
}

// fromOutside is the cluster's network as a laptop sees it: no Service has an address.
type fromOutside struct{ *workspace.Cluster }

func (fromOutside) ServiceHost(context.Context, string, string) (string, error) { return "", nil }
