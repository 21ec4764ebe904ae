package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServiceHost implements discovery.Network. A Service without a selector does not
// count, because its owner can point it at any address.
func (r *Reader) ServiceHost(ctx context.Context, namespace, name string) (string, error) {
	service, err := get[corev1.Service](ctx, r, corev1.SchemeGroupVersion.WithResource("services"), namespace, name)
	switch {
	case errors.Is(err, errNotFound):
		return "", nil
	case err != nil:
		return "", err
	case len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		return "", nil
	case service.Spec.ClusterIP == corev1.ClusterIPNone:
		return name + "." + namespace + ".svc", nil
	default:
		return service.Spec.ClusterIP, nil
	}
}

type apiServerAddresses struct {
	url *url.URL

	mu     sync.Mutex
	known  []netip.AddrPort
	readAt time.Time
}

// APIServer implements discovery.Network: the address that we use, its Service,
// and that Service's endpoints. An address that was the API server's stays listed.
func (r *Reader) APIServer(ctx context.Context) []netip.AddrPort {
	a := &r.apiServer
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.readAt) < time.Minute {
		return a.known
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()

	known := slices.Clone(a.known)
	add := func(host, port string) {
		number, _ := strconv.ParseUint(port, 10, 16)
		ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		for _, ip := range ips {
			address := netip.AddrPortFrom(ip.Unmap(), uint16(number))
			if !slices.Contains(known, address) {
				known = append(known, address)
			}
		}
	}
	add(a.url.Hostname(), cmp.Or(a.url.Port(), "443"))
	add(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	endpoints := discoveryv1.SchemeGroupVersion.WithResource("endpointslices")
	if slice, err := get[discoveryv1.EndpointSlice](ctx, r, endpoints, metav1.NamespaceDefault, "kubernetes"); err == nil {
		for _, endpoint := range slice.Endpoints {
			for _, port := range slice.Ports {
				if port.Port != nil && len(endpoint.Addresses) > 0 {
					add(endpoint.Addresses[0], strconv.Itoa(int(*port.Port)))
				}
			}
		}
	}
	a.known = known
	if len(known) > 0 {
		a.readAt = time.Now()
	}
	return known
}
