package cli

import (
	"net/netip"
	"testing"

	"vmcp-guard.dev/vmcp-guard/discovery"
)

func TestChosenURLsReachPrivateAddressesButNoMetadata(t *testing.T) {
	s, err := newLister(&input{app: &app{}, allowCIDRs: []string{"0.0.0.0/0"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	for address, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "10.1.2.3": true, "192.168.0.9": true, "fd12::1": true, "203.0.113.7": true,
		"169.254.169.254": false, "fe80::1": false, "fd00:ec2::254": false, "100.100.100.200": false, "0.0.0.0": false,
	} {
		// Permit makes no connection.
		if err := s.local.Permit(netip.AddrPortFrom(netip.MustParseAddr(address), 80), discovery.InCluster, nil); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}
