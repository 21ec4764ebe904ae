package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// addressReportTime is how long after its first call a pod's address may take to be reported.
	addressReportTime = 2 * time.Second
	// maxPodSyncTime bounds how long a start waits for the first list of pods.
	maxPodSyncTime = time.Minute
	// forbiddenRetry is the pause before pods are listed again, after that was forbidden.
	forbiddenRetry = 30 * time.Second
	// maxCallers bounds the addresses whose pod is remembered.
	maxCallers = 4096
)

// Pods tells which pod a caller's address belongs to. It watches every pod,
// because a field selector finds neither a pod's second address nor the pods
// whose address is not reported yet.
type Pods struct {
	controlPlane []string
	source       source
	mirror       *mirror[pod]
	ready        chan struct{}
	markReady    func()

	mu sync.Mutex
	// callers spares a search of all pods at each review. A change to a pod drops its addresses.
	callers *simplelru.LRU[netip.Addr, caller]
	// unaddressed counts the pods that have no address yet.
	unaddressed int
	// addressed is closed, and replaced, when one of those gets an address or goes away.
	addressed chan struct{}
}

// A pod is all that is kept of an unfinished pod that is not on its host's network.
type pod struct {
	// addresses has at most one of each family. It is zero until they are reported.
	addresses [2][16]byte
	// created is in seconds since the Unix epoch.
	created int64
}

type caller struct {
	// pod is "" if no pod holds the address, or one of the control plane does.
	pod string
	// knownAt is when a pod that is calling would have had its address reported.
	knownAt time.Time
}

// NewPods makes no request until Start. Pods of the control plane's namespaces
// are never reported, since an API server's calls may come through them.
func NewPods(reader *Reader, controlPlaneNamespaces []string) *Pods {
	unfinished := selector{fields: "status.phase!=Succeeded,status.phase!=Failed"}
	return newPods(sourceOf(reader.core.Pods(metav1.NamespaceAll), unfinished), controlPlaneNamespaces)
}

func newPods(from source, controlPlane []string) *Pods {
	p := &Pods{controlPlane: controlPlane, source: from, ready: make(chan struct{}), addressed: make(chan struct{})}
	p.markReady = sync.OnceFunc(func() { close(p.ready) })
	p.mirror = newMirror(shrinkPod, p.podChanged)
	p.callers, _ = simplelru.NewLRU[netip.Addr, caller](maxCallers, nil) // It fails only for a size below one.
	return p
}

func shrinkPod(obj runtime.Object) (pod, error) {
	whole, ok := obj.(*corev1.Pod)
	if !ok {
		return pod{}, fmt.Errorf("unexpected %T among pods", obj)
	}
	if whole.Spec.HostNetwork || whole.Status.Phase == corev1.PodSucceeded || whole.Status.Phase == corev1.PodFailed {
		return pod{}, nil
	}
	small := pod{created: whole.CreationTimestamp.Unix()}
	for i, ip := range whole.Status.PodIPs[:min(len(whole.Status.PodIPs), len(small.addresses))] {
		if address, err := netip.ParseAddr(ip.IP); err == nil {
			small.addresses[i] = address.As16()
		}
	}
	return small, nil
}

func (p pod) lacksAddress() bool { return p != pod{} && p.addresses == pod{}.addresses }

func (p *Pods) podChanged(old, updated pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, address := range slices.Concat(old.addresses[:], updated.addresses[:]) {
		p.callers.Remove(netip.AddrFrom16(address).Unmap())
	}
	if updated.lacksAddress() {
		p.unaddressed++
	}
	if old.lacksAddress() {
		p.unaddressed--
		close(p.addressed)
		p.addressed = make(chan struct{})
	}
}

// NeedLeaderElection is false: every replica has callers.
func (p *Pods) NeedLeaderElection() bool { return false }

// Known reports whether the pods have been listed, or it is clear that they will
// not be soon. In that case no address is a pod's until they are.
func (p *Pods) Known() bool { return isClosed(p.ready) }

// Start watches until ctx ends.
func (p *Pods) Start(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, maxPodSyncTime)
		defer cancel()
		await(ctx, p.mirror.synced)
		p.markReady()
	})
	p.mirror.run(ctx, "Pod", source{list: p.list, watch: p.watch})
	return nil
}

func (p *Pods) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	page, err := p.source.list(ctx, options)
	p.pauseIfForbidden(ctx, err)
	return page, err
}

func (p *Pods) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	w, err := p.source.watch(ctx, options)
	// A streamed list that is refused is followed at once by a plain one.
	if options.SendInitialEvents == nil {
		p.pauseIfForbidden(ctx, err)
	}
	return w, err
}

// pauseIfForbidden lets the webhook start without the right to read pods, as
// under an older chart's roles, and keeps it from asking again and again.
func (p *Pods) pauseIfForbidden(ctx context.Context, err error) {
	if !apierrors.IsForbidden(err) {
		return
	}
	logr.FromContextOrDiscard(ctx).Info("Pods can get verdicts until vmcp-guard may list and watch pods")
	p.markReady()
	select {
	case <-time.After(forbiddenRetry):
	case <-ctx.Done():
	}
}

// HolderOf returns the pod outside the control plane that holds an address, as
// "namespace/name", or "" if there is none.
func (p *Pods) HolderOf(address netip.Addr) string {
	c, _ := p.lookUp(address)
	return c.pod
}

// AwaitHolderOf is HolderOf for a pod that may be calling before its address is
// reported. It waits only in the first moments after an address is first asked
// about, only while some pod lacks its address, and no longer than ctx.
func (p *Pods) AwaitHolderOf(ctx context.Context, address netip.Addr) string {
	await(ctx, p.ready)
	for {
		c, addressed := p.lookUp(address)
		if addressed == nil || ctx.Err() != nil {
			return c.pod
		}
		select {
		case <-addressed:
		case <-time.After(time.Until(c.knownAt)):
		case <-ctx.Done():
		}
	}
}

// lookUp also returns what to wait for, or nil if the answer is final.
func (p *Pods) lookUp(address netip.Addr) (caller, <-chan struct{}) {
	address = address.WithZone("").Unmap()
	p.mu.Lock()
	defer p.mu.Unlock()
	c, ok := p.callers.Get(address)
	if !ok {
		c = p.search(address)
		p.callers.Add(address, c)
	}
	if p.unaddressed > 0 && time.Now().Before(c.knownAt) {
		return c, p.addressed
	}
	return c, nil
}

// search finds the holder of an address. A pod on a lost node keeps its address
// in the API after that is reused, so the newest pod counts, and in a tie the control plane's.
func (p *Pods) search(address netip.Addr) caller {
	var holder cache.ObjectName
	var created int64
	wanted := address.As16()
	p.mirror.each(func(name cache.ObjectName, candidate pod) {
		if !address.IsValid() || candidate.addresses[0] != wanted && candidate.addresses[1] != wanted {
			return
		}
		if holder.Name == "" || candidate.created > created || candidate.created == created && p.inControlPlane(name) {
			holder = name
			created = candidate.created
		}
	})
	switch {
	case holder.Name == "":
		return caller{knownAt: time.Now().Add(addressReportTime)}
	case p.inControlPlane(holder):
		return caller{}
	default:
		return caller{pod: holder.String()}
	}
}

func (p *Pods) inControlPlane(name cache.ObjectName) bool {
	return slices.Contains(p.controlPlane, name.Namespace)
}
