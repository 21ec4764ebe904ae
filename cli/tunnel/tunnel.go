// Package tunnel reaches Services from outside their cluster, as kubectl
// port-forward does, with the user's own rights.
//
// The API server's service proxy would not do: it takes the Authorization header for
// itself, and an SSE server's endpoint would lead outside the proxy's path.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// ErrNoService is Dial's error for a host that is no Service with a selector in the namespace.
var ErrNoService = errors.New("not a Service of this namespace")

// A Dialer opens connections through one API server.
type Dialer struct {
	config *rest.Config
	core   *rest.RESTClient
}

// New makes no request.
func New(config *rest.Config) (*Dialer, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.QPS = -1
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	core, err := rest.RESTClientFor(config)
	return &Dialer{config, core}, err
}

// serviceName returns the Service of that namespace which a host may stand for, or "".
func serviceName(namespace, host string) string {
	name, rest, dotted := strings.Cut(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	if !dotted && !strings.Contains(host, ":") || rest == namespace || strings.HasPrefix(rest+".", namespace+".svc.") {
		return name
	}
	return ""
}

// Dial connects to a ready pod behind the Service that host:port names in a namespace.
// Its other errors are a *discovery.Failure.
func (d *Dialer) Dial(ctx context.Context, namespace, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	name := serviceName(namespace, host)
	if name == "" {
		return nil, ErrNoService
	}
	var service corev1.Service
	err := d.core.Get().Namespace(namespace).Resource("services").Name(name).Do(ctx).Into(&service)
	if apierrors.IsNotFound(err) || err == nil && len(service.Spec.Selector) == 0 {
		return nil, ErrNoService
	} else if err != nil {
		return nil, failure("get services", err)
	}
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		return strconv.Itoa(int(p.Port)) == port && p.Protocol == corev1.ProtocolTCP
	})
	if i < 0 {
		return nil, unreachable("its Service %s has no port %s", text.Quote(name), text.Quote(port))
	}
	var pods corev1.PodList
	selector := labels.SelectorFromSet(service.Spec.Selector).String()
	if err := d.core.Get().Namespace(namespace).Resource("pods").Param("labelSelector", selector).Do(ctx).Into(&pods); err != nil {
		return nil, failure("list pods", err)
	}
	for _, pod := range pods.Items {
		if target := targetPort(&pod, service.Spec.Ports[i].TargetPort); target != 0 && ready(&pod) {
			conn, err := d.forward(&pod, target)
			if err != nil {
				return nil, failure("create pods/portforward", err)
			}
			return conn, nil
		}
	}
	return nil, unreachable("its Service %s has no ready pod", text.Quote(name))
}

func unreachable(format string, args ...any) error {
	return &discovery.Failure{Evidence: catalog.Unreachable, Reason: fmt.Sprintf(format, args...)}
}

// failure is pending: a tunnel that does not open says nothing about the backend.
func failure(action string, err error) error {
	reason := "the API server failed to " + action + " for it"
	if apierrors.IsForbidden(err) || strings.Contains(err.Error(), "is forbidden") { // a failed upgrade keeps only the text
		reason = "reaching it takes the right to " + action + " in its namespace"
	}
	return &discovery.Failure{Evidence: catalog.Pending, Reason: reason}
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// targetPort returns the pod's port of that number or name, or 0.
func targetPort(pod *corev1.Pod, target intstr.IntOrString) int32 {
	if target.Type == intstr.Int {
		return target.IntVal
	}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, port := range container.Ports {
			if port.Name == target.StrVal {
				return port.ContainerPort
			}
		}
	}
	return 0
}

// upgrade tries WebSocket, which proxies carry, and then SPDY, which older API servers need.
func (d *Dialer) upgrade(pod *corev1.Pod) (httpstream.Connection, error) {
	url := d.core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(d.config)
	if err != nil {
		return nil, err
	}
	webSocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, d.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	connection, _, err := portforward.NewFallbackDialerForStreaming(webSocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return connection, err
}

// forward opens no local port, so nothing else on this machine can use the tunnel.
func (d *Dialer) forward(pod *corev1.Pod, port int32) (net.Conn, error) {
	connection, err := d.upgrade(pod)
	if err != nil {
		return nil, err
	}
	open := func(streamType string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, streamType)
		header.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(header)
	}
	complaints, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, errors.Join(err, connection.Close())
	}
	_ = complaints.Close() // only our half: we never write to it
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, errors.Join(err, connection.Close())
	}
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(data, far)
		_ = data.Reset()
		_ = connection.Close()
	}()
	go func() {
		_, _ = io.Copy(far, data)
		_ = far.Close()
	}()
	go func() {
		if n, _ := io.Copy(io.Discard, complaints); n > 0 { // the kubelet could not connect
			_ = far.Close()
		}
	}()
	return near, nil
}
