//go:build linux

package install_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// A service stands in for kube-proxy: it listens on the chart's Service's own
// address, which is on loopback, and hands each connection to the next pod.
type service struct {
	corev1.Service
	r *release

	mu   sync.Mutex
	pods []*pod
	next int
}

// serve starts that many replicas behind the Service.
func (r *release) serve(replicas int) *service {
	r.t.Helper()
	s := &service{r: r}
	r.get(name, &s.Service)
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", s.address())
	expect.NoError(r.t, err)
	r.t.Cleanup(func() { expect.NoError(r.t, listener.Close()) })
	for range replicas {
		s.add(r.startReplica())
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(conn)
		}
	}()
	return s
}

func (s *service) address() string {
	return net.JoinHostPort(s.Spec.ClusterIP, strconv.Itoa(int(s.Spec.Ports[0].Port)))
}

func (s *service) add(p *pod) {
	s.r.t.Helper()
	if !labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(p.Labels)) {
		s.r.t.Fatalf("the Service does not select a pod with labels %v", p.Labels)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods = append(s.pods, p)
}

// waitForWatches waits until every replica has seen all that the test has written.
func (s *service) waitForWatches() {
	s.r.t.Helper()
	for _, p := range s.pods {
		expect.NoError(s.r.t, s.r.WaitForWatches(s.r.t.Context(), "http://"+p.address(intstr.FromString("metrics"))))
	}
}

// stop deletes a pod. As in a cluster, the pod hears first, and the Service
// sends it new connections for a while yet.
func (s *service) stop(p *pod) {
	s.r.t.Helper()
	expect.NoError(s.r.t, p.cmd.Process.Signal(syscall.SIGTERM))
	time.Sleep(time.Second)
	s.mu.Lock()
	s.pods = slices.DeleteFunc(s.pods, func(other *pod) bool { return other == p })
	s.mu.Unlock()
	if code := p.wait(); code != 0 {
		s.r.t.Errorf("the pod exited with %d", code)
	}
}

// roll replaces each pod, a new one first.
func (s *service) roll() {
	s.r.t.Helper()
	for _, old := range slices.Clone(s.pods) {
		s.add(s.r.startReplica())
		s.stop(old)
	}
}

func (s *service) forward(conn net.Conn) {
	defer conn.Close()
	s.mu.Lock()
	s.next++
	var target string
	if len(s.pods) > 0 {
		target = s.pods[s.next%len(s.pods)].address(s.Spec.Ports[0].TargetPort)
	}
	s.mu.Unlock()
	upstream, err := new(net.Dialer).DialContext(s.r.t.Context(), "tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer upstream.Close()
		_, _ = io.Copy(upstream, conn) // Either side's error ends the connection, for the caller to see.
	}()
	_, _ = io.Copy(conn, upstream)
}

// underLoad runs change while several clients repeat each check. None may fail.
func (r *release) underLoad(change func(), checks ...func() error) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	var clients sync.WaitGroup
	var passed atomic.Int64
	defer func() {
		cancel()
		clients.Wait()
		r.t.Logf("%d requests passed", passed.Load())
	}()
	for _, check := range slices.Repeat(checks, 4) {
		clients.Go(func() {
			for ctx.Err() == nil {
				if err := check(); err != nil {
					r.t.Errorf("a request failed under load: %v", err)
					return
				}
				passed.Add(1)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	flowing := func() {
		target := passed.Load() + 50
		expect.Eventually(r.t, func() error {
			if got := passed.Load(); got < target && !r.t.Failed() {
				return fmt.Errorf("only %d requests passed", got)
			}
			return nil
		})
	}
	flowing()
	change()
	flowing()
}
