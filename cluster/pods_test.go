package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// fakePods lists its initial pods, and then reports what is sent to it.
type fakePods struct {
	*watch.RaceFreeFakeWatcher
	initial   []corev1.Pod
	forbidden atomic.Bool
}

func (f *fakePods) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	if f.forbidden.Load() {
		return nil, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no role"))
	}
	return &corev1.PodList{Items: f.initial}, nil
}

func (f *fakePods) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, errors.ErrUnsupported
	}
	return f.RaceFreeFakeWatcher, nil
}

func newPod(namespace, name string, addresses ...string) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.Now()}}
	for _, address := range addresses {
		p.Status.PodIPs = append(p.Status.PodIPs, corev1.PodIP{IP: address})
	}
	return p
}

func startPods(t *testing.T, api *fakePods) *Pods {
	api.RaceFreeFakeWatcher = watch.NewRaceFreeFake()
	pods := newPods(sourceOf(api, selector{}), []string{"kube-system"})
	start(t, pods)
	return pods
}

func wantPod(t *testing.T, pods *Pods, address, want string, wait time.Duration) {
	t.Helper()
	synctest.Wait()
	started := time.Now()
	if got := pods.AwaitHolderOf(t.Context(), netip.MustParseAddr(address)); got != want || time.Since(started) != wait {
		t.Errorf("%s: got %q after %s, want %q after %s", address, got, time.Since(started), want, wait)
	}
}

func TestWhichAddressesArePods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		onHost, finished := newPod("team", "on-host", "127.1.0.3"), newPod("team", "finished", "127.1.0.4")
		onHost.Spec.HostNetwork = true
		finished.Status.Phase = corev1.PodSucceeded
		pods := startPods(t, &fakePods{initial: []corev1.Pod{
			*newPod("team", "dual", "127.1.0.1", "::1"), *newPod("kube-system", "tunnel", "127.1.0.2"), *onHost, *finished,
		}})
		for address, want := range map[string]string{
			"127.1.0.1": "team/dual", "::ffff:127.1.0.1": "team/dual", "::1": "team/dual",
			"127.1.0.2": "", "127.1.0.3": "", "127.1.0.4": "", "127.1.0.5": "",
		} {
			wantPod(t, pods, address, want, 0)
		}
	})
}

func TestAReusedAddressBelongsToTheNewestPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const address = "127.1.0.1"
		api := &fakePods{}
		pods := startPods(t, api)
		wantPod(t, pods, address, "", 0)
		var all []*corev1.Pod
		for i, tc := range []struct{ namespace, want string }{{"team", "team/0"}, {"kube-system", ""}, {"team", "team/2"}} {
			time.Sleep(time.Minute)
			all = append(all, newPod(tc.namespace, fmt.Sprint(i), address))
			api.Add(all[i])
			wantPod(t, pods, address, tc.want, 0)
		}
		for _, p := range all {
			api.Delete(p)
		}
		wantPod(t, pods, address, "", 0)
	})
}

func TestAPodThatCallsBeforeItsAddressIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &fakePods{initial: []corev1.Pod{*newPod("team", "stuck"), *newPod("team", "quick")}}
		pods := startPods(t, api)
		time.AfterFunc(time.Second, func() { api.Modify(newPod("team", "quick", "127.1.0.1")) })
		wantPod(t, pods, "127.1.0.1", "team/quick", time.Second)

		// An API server waits once, however long the other pod stays without an address.
		wantPod(t, pods, "127.0.0.1", "", addressReportTime)
		time.Sleep(time.Hour)
		wantPod(t, pods, "127.0.0.1", "", 0)
	})
}

func TestWithoutTheRightToListPodsEveryCallerIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &fakePods{initial: []corev1.Pod{*newPod("team", "a", "127.1.0.1")}}
		api.forbidden.Store(true)
		pods := startPods(t, api)
		wantPod(t, pods, "127.1.0.1", "", 0)

		api.forbidden.Store(false)
		time.Sleep(forbiddenRetry + 2*reconnectBackoff.Cap)
		wantPod(t, pods, "127.1.0.1", "team/a", 0)
	})
}

func TestTheLargestClustersPodsFitInLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	pods := newPods(source{}, nil)
	before := heap()
	for i := range 150_000 {
		address := netip.AddrFrom4([4]byte{127, byte(i >> 16), byte(i >> 8), byte(i)})
		if err := pods.mirror.Add(newPod(fmt.Sprint("namespace-", i/100), fmt.Sprintf("some-deployment-7d9f8c6b5d-%06d", i), address.String())); err != nil {
			t.Fatal(err)
		}
	}
	used := (heap() - before) >> 20
	t.Logf("150,000 pods take %d MiB", used)
	if used > 32 || pods.HolderOf(netip.MustParseAddr("127.0.0.7")) != "namespace-0/some-deployment-7d9f8c6b5d-000007" {
		t.Error("want at most 32 MiB, and every pod found")
	}
}
