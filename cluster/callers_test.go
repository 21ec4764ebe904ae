package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// A fakeResource lists what is stored, and its watch reports what is put and deleted.
type fakeResource struct {
	events *watch.RaceFreeFakeWatcher

	mu        sync.Mutex
	stored    []apiruntime.Object
	forbidden bool
	lists     int
}

func (f *fakeResource) List(context.Context, metav1.ListOptions) (*metainternalversion.List, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lists++
	if f.forbidden {
		return nil, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no role"))
	}
	return &metainternalversion.List{Items: slices.Clone(f.stored)}, nil
}

func (f *fakeResource) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, errors.ErrUnsupported
	}
	return f.events, nil
}

// store changes what is listed, with no word to the watch.
func (f *fakeResource) store(obj apiruntime.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stored = append(f.stored, obj)
}

func (f *fakeResource) put(obj apiruntime.Object) {
	f.store(obj)
	f.events.Modify(obj.DeepCopyObject())
	synctest.Wait()
}

func (f *fakeResource) delete(obj apiruntime.Object) {
	f.mu.Lock()
	f.stored = slices.DeleteFunc(f.stored, func(stored apiruntime.Object) bool { return stored == obj })
	f.mu.Unlock()
	f.events.Delete(obj.DeepCopyObject())
	synctest.Wait()
}

// A network is a replica's Callers, with the pods and nodes that it watches.
type network struct {
	t           *testing.T
	callers     *Callers
	pods, nodes *fakeResource
}

const (
	apiServerAddress = "192.0.2.1"
	vouchedAddress   = "192.0.2.200"
	overlayAddress   = "10.244.0.0"
	podAddress       = "10.244.1.7"
)

// onNetwork runs a test on a replica that starts when these pods and nodes exist already.
func onNetwork(t *testing.T, test func(network), existing ...apiruntime.Object) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		for _, obj := range existing {
			if p, isPod := obj.(*corev1.Pod); isPod {
				p.CreationTimestamp = metav1.Now()
				n.pods.store(p)
			} else {
				n.nodes.store(obj)
			}
		}
		start(t, n.callers)
		test(n)
	})
}

func newNetwork(t *testing.T) network {
	n := network{t: t, pods: &fakeResource{events: watch.NewRaceFreeFake()}, nodes: &fakeResource{events: watch.NewRaceFreeFake()}}
	apiServer := func(context.Context) []netip.AddrPort {
		return []netip.AddrPort{netip.MustParseAddrPort(apiServerAddress + ":6443")}
	}
	controlPlane := ControlPlane{Namespaces: []string{"kube-system"}, Ranges: []netip.Prefix{netip.MustParsePrefix(vouchedAddress + "/32")}}
	n.callers = newCallers(sourceOf(n.pods, selector{}), sourceOf(n.nodes, selector{}), apiServer, controlPlane)
	return n
}

func (n network) identify(address string) Caller {
	time.Sleep(searchInterval)
	return n.callers.Identify(n.t.Context(), netip.MustParseAddr(address))
}

func (n network) trusts(addresses ...string) {
	n.t.Helper()
	for _, address := range addresses {
		if got := n.identify(address); got != (Caller{Trusted: true}) {
			n.t.Errorf("%s: got %+v, want it trusted", address, got)
		}
	}
}

func (n network) doubts(address, reason string) {
	n.t.Helper()
	if got := n.identify(address); got != (Caller{Reason: reason}) {
		n.t.Errorf("%s: got %+v, want it doubted because %s", address, got, reason)
	}
}

func (n network) findsPod(address, name string) {
	n.t.Helper()
	if got := n.identify(address); got != (Caller{IsPod: true, Reason: "pod " + name + " has the address"}) {
		n.t.Errorf("%s: got %+v, want pod %s", address, got, name)
	}
}

// report puts a pod's addresses in its status, as its kubelet would.
func (n network) report(p *corev1.Pod, address string) {
	p.Status.PodIPs = []corev1.PodIP{{IP: address}}
	n.pods.put(p)
}

func (n network) deleteByForce(p *corev1.Pod) {
	p.DeletionGracePeriodSeconds = new(int64(0))
	n.pods.put(p)
	n.pods.delete(p)
}

func newPod(namespace, name string, addresses ...string) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.Now()},
		Spec:       corev1.PodSpec{NodeName: "worker"},
	}
	for _, address := range addresses {
		p.Status.PodIPs = append(p.Status.PodIPs, corev1.PodIP{IP: address})
	}
	return p
}

func newNode(name string, podRanges ...string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{PodCIDRs: podRanges}}
}

const (
	stuckReason = "pod team/stuck has not reported its address"
	ghostReason = "a pod that was deleted by force may still run on node worker"
)

func TestWhichAddressesArePods(t *testing.T) {
	onHost := newPod("team", "on-host", "192.0.2.3")
	onHost.Spec.HostNetwork = true
	finished := newPod("team", "finished", "10.244.1.4")
	finished.Status.Phase = corev1.PodSucceeded
	unscheduled := newPod("team", "unscheduled")
	unscheduled.Spec.NodeName = ""
	onNetwork(t, func(n network) {
		for _, address := range []string{podAddress, "::ffff:" + podAddress, "fd00::7"} {
			n.findsPod(address, "team/dual")
		}
		n.trusts("10.244.1.2", "192.0.2.3", "10.244.1.4", overlayAddress)
		for _, address := range []string{"fe80::7%eth0", "169.254.172.2"} {
			n.doubts(address, "a pod never reports an address of this kind, such as its link-local one")
		}
		if got := n.callers.Identify(n.t.Context(), netip.Addr{}); got.Trusted {
			n.t.Error("an invalid address is trusted")
		}
	}, newPod("team", "dual", podAddress, "fd00::7"), newPod("kube-system", "tunnel", "10.244.1.2"), onHost, finished, unscheduled)
}

func TestAPodThatCallsBeforeItsAddressIsReported(t *testing.T) {
	stuck := newPod("team", "stuck")
	onNetwork(t, func(n network) {
		n.doubts(podAddress, stuckReason)
		n.doubts(overlayAddress, stuckReason)
		time.Sleep(24 * time.Hour)
		n.doubts(podAddress, stuckReason)

		n.report(stuck, podAddress)
		n.findsPod(podAddress, "team/stuck")
		n.trusts(overlayAddress)

		// A new sandbox has a new address, while the status still shows the old one.
		stuck.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse}}
		n.pods.put(stuck)
		n.doubts("10.244.1.8", stuckReason)
	}, stuck)
}

func TestAStuckPodTakesNothingFromAnAPIServer(t *testing.T) {
	master := newNode("master", "10.244.0.0/24", "fd00:0::/64")
	master.Annotations = map[string]string{"example.com/tunnel": "10.244.1.64", "example.com/ttl": "0"}
	master.Status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: "192.0.2.10"},
		{Type: corev1.NodeInternalIP, Address: "2001:db8::10"},
		{Type: corev1.NodeInternalIP, Address: podAddress},
	}
	onNetwork(t, func(n network) {
		n.trusts(apiServerAddress, vouchedAddress, "192.0.2.10", "2001:db8::10", "10.244.1.64", "10.244.1.2")
		n.trusts(overlayAddress, "10.244.1.0", "10.244.1.1", "fd00:1::1", "10.244.0.99")
		n.doubts(podAddress, stuckReason)
		n.doubts("fd00:1::7", stuckReason)

		n.nodes.delete(master)
		n.doubts("10.244.1.64", stuckReason)
	}, master, newNode("worker", "10.244.1.0/24", "fd00:1::/64"), newPod("team", "stuck"), newPod("kube-system", "tunnel", "10.244.1.2"))
}

func TestRangesThatTheNetworkPluginIgnoresRuleNothingOut(t *testing.T) {
	onNetwork(t, func(n network) {
		n.doubts(overlayAddress, stuckReason)
	}, newNode("worker", "10.244.1.0/24"), newPod("team", "stuck"), newPod("team", "elsewhere", "10.244.77.3"))
}

func TestAClearedAddressStaysSoUntilAPodReportsIt(t *testing.T) {
	onNetwork(t, func(n network) {
		n.trusts(overlayAddress)
		lists := n.pods.lists
		stuck := newPod("team", "stuck")
		n.pods.put(stuck)
		n.trusts(overlayAddress)
		if n.pods.lists != lists {
			n.t.Error("the pods were listed again")
		}
		n.report(stuck, overlayAddress)
		n.findsPod(overlayAddress, "team/stuck")
	})
}

func TestAnAddressIsClearedThoughSomePodIsAlwaysStarting(t *testing.T) {
	first := newPod("team", "stuck")
	onNetwork(t, func(n network) {
		n.doubts(overlayAddress, stuckReason)
		time.Sleep(2 * maxClockSkew)
		n.pods.put(newPod("team", "later"))
		n.report(first, podAddress)
		n.trusts(overlayAddress)
	}, first)
}

func TestAPodCannotLeaveAClearedAddressToTheNext(t *testing.T) {
	first := newPod("team", "stuck")
	onNetwork(t, func(n network) {
		n.doubts(podAddress, stuckReason)
		time.Sleep(2 * maxClockSkew)
		n.pods.delete(first)
		n.pods.put(newPod("team", "next"))
		n.doubts(podAddress, "pod team/next has not reported its address")
	}, first)
}

func TestAReusedAddressBelongsToTheNewestPod(t *testing.T) {
	onNetwork(t, func(n network) {
		n.pods.put(newPod("team", "lost", podAddress))
		time.Sleep(time.Minute)
		tunnel := newPod("kube-system", "tunnel", podAddress)
		n.pods.put(tunnel)
		n.trusts(podAddress)
		time.Sleep(time.Minute)
		n.pods.put(newPod("team", "new", podAddress))
		n.findsPod(podAddress, "team/new")
	})
	tunnel := newPod("kube-system", "tunnel", podAddress)
	onNetwork(t, func(n network) {
		n.trusts(podAddress)
		n.pods.delete(tunnel)
		n.doubts(podAddress, stuckReason)
	}, tunnel, newPod("team", "stuck"))
}

func TestAPodThatIsDeletedByForceMayStillCall(t *testing.T) {
	worker := newNode("worker")
	running := newPod("team", "running", podAddress)
	onNetwork(t, func(n network) {
		n.deleteByForce(running)
		n.doubts(podAddress, ghostReason)
		n.trusts(overlayAddress)

		n.deleteByForce(newPod("team", "stuck"))
		time.Sleep(24 * time.Hour)
		n.doubts("10.244.1.8", ghostReason)
		n.trusts(overlayAddress, apiServerAddress)

		n.nodes.delete(worker)
		n.trusts(podAddress, "10.244.1.8")
	}, worker, running)
}

func TestAWatchThatIsBehindClearsNoAddress(t *testing.T) {
	for _, addresses := range [][]string{nil, {"fd00::7", podAddress}} {
		onNetwork(t, func(n network) {
			n.pods.store(newPod("team", "unseen", addresses...))
			for range clearingBurst {
				n.doubts(podAddress, "reading the pods again: "+errWatchBehind.Error())
			}
			n.doubts(podAddress, "the API server has yet to confirm that no pod has the address")
		})
	}
}

func TestWithoutTheRightToListPodsOnlyHostsAreTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t)
		n.pods.forbidden = true
		n.nodes.forbidden = true
		start(t, n.callers)
		if err := n.callers.Ready(); err != nil {
			t.Error(err)
		}
		n.trusts(apiServerAddress)
		n.doubts(overlayAddress, "vmcp-guard cannot list pods yet")

		n.pods.mu.Lock()
		n.pods.forbidden = false
		n.pods.mu.Unlock()
		time.Sleep(forbiddenRetry + 2*reconnectBackoff.Cap)
		n.trusts(overlayAddress)
	})
}

func TestTheLargestClustersPodsFitInLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	callers := newNetwork(t).callers
	before := heap()
	for i := range 150_000 {
		address := netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)})
		if err := callers.pods.Add(newPod(fmt.Sprint("namespace-", i/100), fmt.Sprintf("some-deployment-7d9f8c6b5d-%06d", i), address.String())); err != nil {
			t.Fatal(err)
		}
	}
	used := (heap() - before) >> 20
	t.Logf("150,000 pods take %d MiB", used)
	if used > 32 || !callers.Identify(t.Context(), netip.MustParseAddr("10.0.0.7")).IsPod {
		t.Error("want at most 32 MiB, and every pod found")
	}
}
