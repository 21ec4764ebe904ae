package cluster

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxStartTime bounds how long a start waits for the first lists of pods and nodes.
	maxStartTime = time.Minute
	// maxCallers bounds the addresses that are remembered.
	maxCallers = 4096
	// maxGhosts bounds the addresses that are kept for pods that were deleted by force.
	maxGhosts = 16384
	// searchInterval is the least time between two searches of all pods for one address.
	searchInterval = 250 * time.Millisecond
	// To clear an address is to confirm, on a new list of all pods, that none of them has it.
	// A review waits for that for at most clearingWait. The clearing itself may go on for clearingTimeout.
	clearingWait    = time.Second
	clearingTimeout = 2 * time.Minute
	// A clearing reads every pod, so after a burst there is only one in each interval.
	clearingBurst    = 10
	clearingInterval = 10 * time.Second
)

// ControlPlane is what an administrator says of where the API server's calls come from.
type ControlPlane struct {
	// Namespaces are those whose pods may carry the calls.
	Namespaces []string
	// Ranges hold further addresses that no other pod has.
	Ranges []netip.Prefix
}

// A Caller is what is known of an address.
type Caller struct {
	// Trusted is set if no pod outside the control plane has the address.
	Trusted bool
	// IsPod is set if such a pod is known to have it.
	IsPod bool
	// Reason is a clause for the log, which says why it is not trusted. It may name a pod.
	Reason string
}

// Callers tells the addresses that API servers may call from apart from those that
// tenants' pods may have. An address that is trusted stays so until a pod reports it,
// or until the pod or node that it belongs to goes away.
//
// It watches every pod, because a field selector finds neither a pod's second
// address nor the pods whose address is not reported yet.
type Callers struct {
	controlPlane          ControlPlane
	apiServer             func(context.Context) []netip.AddrPort
	podSource, nodeSource source
	pods                  *mirror[pod]
	nodes                 *mirror[*node]
	ready                 chan struct{}
	clearings             *rate.Limiter
	cleared               *clearedAddresses

	mu      sync.Mutex
	records *simplelru.LRU[netip.Addr, *record]
	// ghosts are the pods that were deleted by force. They may run for as long as their node does.
	ghosts map[pod]bool
	// lastUnreportedEnd is when a pod last went away without reporting its address.
	lastUnreportedEnd time.Time
}

// A record is what is remembered of one address. Callers.mu guards it.
type record struct {
	Caller
	// calledAt is when the address made a call. A pod that was created later cannot be that caller.
	// It moves on to a newer call whenever a pod ends without having reported its address.
	calledAt   time.Time
	searchedAt time.Time
	// clearing is closed when the clearing that is under way ends. It is nil if none is.
	clearing chan struct{}
}

// NewCallers makes no request until Start.
func NewCallers(reader *Reader, controlPlane ControlPlane) *Callers {
	pods := sourceOf(reader.core.Pods(metav1.NamespaceAll), unfinishedPods)
	nodes := sourceOf(reader.core.Nodes(), selector{})
	return newCallers(pods, nodes, reader.APIServer, controlPlane)
}

func newCallers(pods, nodes source, apiServer func(context.Context) []netip.AddrPort, controlPlane ControlPlane) *Callers {
	c := &Callers{
		controlPlane: controlPlane, apiServer: apiServer, podSource: pods, nodeSource: nodes,
		ready: make(chan struct{}), clearings: rate.NewLimiter(rate.Every(clearingInterval), clearingBurst), ghosts: map[pod]bool{},
	}
	c.pods = newMirror(typed(controlPlane.shrinkPod), c.podChanged)
	c.nodes = newMirror(typed(shrinkNode), c.nodeChanged)
	c.records, _ = simplelru.NewLRU[netip.Addr, *record](maxCallers, nil) // It fails only for a size below one.
	return c
}

// NeedLeaderElection is false: every replica has callers.
func (c *Callers) NeedLeaderElection() bool { return false }

// Ready returns nil once pods and nodes have been listed, or it is clear that they will not be soon.
func (c *Callers) Ready() error {
	if !isClosed(c.ready) {
		return errors.New("still listing pods and nodes")
	}
	return nil
}

// Start watches until ctx ends. It goes on without the right to list pods or
// nodes, as under an older chart's roles, and then trusts fewer addresses.
func (c *Callers) Start(ctx context.Context) error {
	log := logr.FromContextOrDiscard(ctx)
	c.pods.onForbidden = func() { log.Info("The right to list pods has changed", "allowed", !c.pods.forbidden.Load()) }
	c.nodes.onForbidden = func() { log.Info("The right to list nodes has changed", "allowed", !c.nodes.forbidden.Load()) }

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.pods.run(ctx, "Pod", c.podSource) })
	running.Go(func() { c.nodes.run(ctx, "Node", c.nodeSource) })

	starting, cancel := context.WithTimeout(ctx, maxStartTime)
	defer cancel()
	await(starting, c.pods.synced)
	await(starting, c.nodes.synced)
	if c.cleared != nil {
		running.Go(func() { c.cleared.stored.run(ctx, "ConfigMap", c.cleared.source) })
		await(starting, c.cleared.stored.synced)
	}
	close(c.ready)
	return nil
}

func (c *Callers) podChanged(old, updated pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for address := range old.reported {
		c.records.Remove(address)
	}
	for address := range updated.reported {
		c.records.Remove(address)
		c.cleared.remove(address)
	}
	// After a broken watch, a new pod of the same name can take an old one's place in one step.
	gone := old.created != updated.created
	if !gone || old.controlPlane {
		return
	}
	if old.unreported {
		c.lastUnreportedEnd = time.Now()
	}
	if old.forced {
		ghost := pod{node: old.node, unreported: true}
		if !old.unreported && len(c.ghosts) < maxGhosts {
			ghost = pod{node: old.node, addresses: old.addresses}
		}
		c.ghosts[ghost] = true
	}
}

func (c *Callers) nodeChanged(old, updated *node) {
	if old == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, address := range old.addresses {
		c.records.Remove(address)
	}
	if updated != nil {
		return
	}
	for ghost := range c.ghosts {
		if ghost.node.Value() == old.name {
			delete(c.ghosts, ghost)
		}
	}
}

// Identify returns what is known of an address. It waits only while a new address is being cleared.
func (c *Callers) Identify(ctx context.Context, address netip.Addr) Caller {
	address = address.WithZone("").Unmap()
	r := c.recordOf(address)
	if caller := c.read(r); caller.Trusted {
		return caller
	}
	if clearing := c.update(ctx, address, r, c.apiServer(ctx)); clearing != nil {
		ctx, cancel := context.WithTimeout(ctx, clearingWait)
		defer cancel()
		await(ctx, clearing)
	}
	return c.read(r)
}

func (c *Callers) recordOf(address netip.Addr) *record {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, ok := c.records.Get(address)
	if !ok {
		r = &record{calledAt: time.Now()}
		c.records.Add(address, r)
	}
	return r
}

func (c *Callers) read(r *record) Caller {
	c.mu.Lock()
	defer c.mu.Unlock()
	return r.Caller
}

// update searches the watches for an address. If they show that no pod can have it, it
// starts to clear the address, and returns what is closed when that has ended.
func (c *Callers) update(ctx context.Context, address netip.Addr, r *record, apiServer []netip.AddrPort) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Trusted || r.clearing != nil || time.Since(r.searchedAt) < searchInterval {
		return r.clearing
	}
	r.searchedAt = time.Now()
	if !r.calledAt.After(c.lastUnreportedEnd) {
		// The pod that ended may have been the caller, and a newer pod may have its address by now.
		r.calledAt = time.Now()
	}

	s := c.newSearch(address, r.calledAt)
	if caller, found := s.inWatches(apiServer); found {
		r.Caller = caller
		return nil
	}
	r.Caller = Caller{Reason: "the API server has yet to confirm that no pod has the address"}
	if c.clearings.Allow() {
		r.clearing = make(chan struct{})
		go c.clear(context.WithoutCancel(ctx), s, r)
	}
	return r.clearing
}

// clear repeats a search on the pods that the API server has now, since a watch can be far behind.
func (c *Callers) clear(ctx context.Context, s *search, r *record) {
	ctx, cancel := context.WithTimeout(ctx, clearingTimeout)
	defer cancel()
	caller := s.inAPIServer(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	// A pod may have taken or left the address meanwhile.
	if current, _ := c.records.Peek(s.address); current == r && !c.lastUnreportedEnd.After(r.calledAt) {
		r.Caller = caller
		if caller.Trusted {
			c.cleared.add(s.address)
		}
	}
	close(r.clearing)
	r.clearing = nil
}
