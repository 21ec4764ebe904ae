package toolsource

import (
	"net/netip"
	"testing"

	"vmcp-guard.dev/vmcp-guard/discovery"
)

func TestChosenURLsReachPrivateAddressesButNoMetadata(t *testing.T) {
	d := newDialer(nil, nil, []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")})
	for address, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "10.1.2.3": true, "192.168.0.9": true, "fd12::1": true, "203.0.113.7": true,
		"169.254.169.254": false, "fe80::1": false, "fd00:ec2::254": false, "100.100.100.200": false, "0.0.0.0": false,
	} {
		// Permit makes no connection.
		if err := d.local.Permit(netip.AddrPortFrom(netip.MustParseAddr(address), 80), discovery.InCluster, nil); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}
