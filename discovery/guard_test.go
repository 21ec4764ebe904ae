package discovery_test

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// Permit is a pure function: nothing here is dialled.
func TestPermit(t *testing.T) {
	apiServer := []netip.AddrPort{netip.MustParseAddrPort("10.96.0.1:443"), netip.MustParseAddrPort("127.0.0.1:6443")}
	everything := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	type verdicts struct{ user, operator, allowed bool }
	for want, addresses := range map[verdicts][]string{
		{true, true, true}:  {"203.0.113.7:443", "[2001:db8::1]:443"},
		{false, true, true}: {"10.0.0.1:80", "10.96.0.1:80", "172.16.0.1:80", "192.168.0.1:80", "100.64.0.1:80", "34.118.224.9:80", "240.0.0.1:80", "[fd12::1]:80", "[::ffff:10.0.0.1]:80", "[64:ff9b::a00:1]:80"},
		{false, false, true}: {
			"127.0.0.1:80", "[::1]:80", "[::ffff:127.0.0.1]:80", "0.0.0.0:80", "0.1.2.3:80", "[::]:80", "224.0.0.1:80", "255.255.255.255:80",
			"169.254.169.254:80", "[::ffff:169.254.169.254]:80", "[64:ff9b::a9fe:a9fe]:80", "[fe80::1%eth0]:80", "[fd00:ec2::254]:80", "100.100.100.200:80", "168.63.129.16:80",
		},
		{false, false, false}: {"10.96.0.1:443", "[::ffff:10.96.0.1]:443", "127.0.0.1:6443", "0.0.0.0:6443"},
	} {
		for _, address := range addresses {
			permits := func(allow []netip.Prefix, claim discovery.Claim) bool {
				return (&discovery.Guard{Allow: allow}).Permit(netip.MustParseAddrPort(address), claim, apiServer) == nil
			}
			got := verdicts{permits(nil, discovery.PublicOnly), permits(nil, discovery.InCluster), permits(everything, discovery.PublicOnly)}
			if got != want || permits(nil, discovery.ForeignService) {
				t.Errorf("%s: got %+v, want %+v, and never as another namespace's Service", address, got, want)
			}
		}
	}
}

// network has one Service, team/web, at the loopback address.
type network struct{ apiServer []netip.AddrPort }

func (network) ServiceHost(_ context.Context, namespace, name string) (string, error) {
	if namespace == "team" && name == "web" {
		return "127.0.0.1", nil
	}
	return "", nil
}

func (n network) APIServer(context.Context) []netip.AddrPort { return n.apiServer }

func TestTheGuardActsAtConnectTime(t *testing.T) {
	server, _ := serve(t, mcpserver.Options{})
	address, _ := url.Parse(server.URL)
	list := func(guard discovery.Guard, host string) catalog.Catalog {
		r := rigWith(t, guard.Dial, discovery.Options{Deadline: patience})
		b := at(strings.Replace(server.URL, address.Hostname(), host, 1), server.Transport)
		b.Endpoint.UserURL = true
		return r.fresh(b)
	}

	const closed = "its URL leads to a loopback, link-local or metadata address, which is not in --allow-cidr"
	for _, host := range []string{"127.0.0.1", "localhost", "web"} {
		want(t, list(discovery.Guard{Network: network{}}, host), catalog.Pending, closed)
	}
	asAPIServer := network{[]netip.AddrPort{netip.MustParseAddrPort(address.Host)}}
	want(t, list(discovery.Guard{Allow: loopback, Network: asAPIServer}, "127.0.0.1"), catalog.Pending, "its URL leads to the API server, which is never dialled")
	if server.Requests() > 0 {
		t.Error("a refused address got a request")
	}
}

func TestParseAllowedRanges(t *testing.T) {
	if got, err := discovery.ParseAllowedRanges([]string{"10.0.0.0/8", "fd00::/8"}); err != nil || fmt.Sprint(got) != "[10.0.0.0/8 fd00::/8]" {
		t.Errorf("got %v, %v", got, err)
	}
	const want = `--allow-cidr takes a range such as 10.0.0.0/8, not "10.0.0.1"`
	if _, err := discovery.ParseAllowedRanges([]string{"10.0.0.1"}); fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}
