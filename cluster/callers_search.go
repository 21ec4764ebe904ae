package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// maxClockSkew is how far the API server's clock may be ahead of ours.
const maxClockSkew = time.Minute

// A search looks for a tenant's pod that has, or may have, one address.
type search struct {
	*Callers
	address netip.Addr
	// calledAt is when the address made a call. A pod that was created later did not make it.
	calledAt    time.Time
	nodesByName map[string]*node
	// rangesHeeded is set if the network plugin seems to take each pod's address from its node's podCIDRs.
	rangesHeeded bool
}

func (c *Callers) newSearch(address netip.Addr, calledAt time.Time) *search {
	s := &search{Callers: c, address: address, calledAt: calledAt, nodesByName: map[string]*node{}, rangesHeeded: true}
	c.nodes.each(func(_ cache.ObjectName, n *node) { s.nodesByName[n.name] = n })
	c.pods.each(func(_ cache.ObjectName, p pod) {
		for reported := range p.reported {
			s.rangesHeeded = s.rangesHeeded && !s.nodesByName[p.node.Value()].rulesOut(reported)
		}
	})
	return s
}

// inWatches returns what the watches tell of the address. It returns false if they show no
// owner and no pod that may have it, so that it is ready to be cleared. The caller holds Callers.mu.
func (s *search) inWatches(apiServer []netip.AddrPort) (Caller, bool) {
	if !s.address.IsGlobalUnicast() && !s.address.IsLoopback() {
		return Caller{Reason: "a pod never reports an address of this kind, such as its link-local one"}, true
	}
	var holder pod
	var holderName, suspect cache.ObjectName
	s.pods.each(func(name cache.ObjectName, p pod) {
		if p.reports(s.address) && p.outranks(holder) {
			holder, holderName = p, name
		}
		if s.mayHaveItUnreported(p) {
			suspect = name
		}
	})
	if holder != (pod{}) {
		s.cleared.remove(s.address) // It may have been reported while no replica ran.
	}
	switch {
	case holder.controlPlane:
		return Caller{Trusted: true}, true
	case holder != pod{}:
		return Caller{IsPod: true, Reason: fmt.Sprintf("pod %s has the address", holderName)}, true
	case s.isHost(apiServer):
		return Caller{Trusted: true}, true
	case !isClosed(s.pods.synced) || s.pods.forbidden.Load():
		return Caller{Reason: "vmcp-guard cannot list pods yet"}, true
	case s.cleared.has(s.address):
		return Caller{Trusted: true}, true
	case suspect.Name != "":
		return Caller{Reason: fmt.Sprintf("pod %s has not reported its address", suspect)}, true
	}
	for ghost := range s.ghosts {
		if ghost.reports(s.address) || s.mayHaveItUnreported(ghost) {
			return Caller{Reason: fmt.Sprintf("a pod that was deleted by force may still run on node %s", ghost.node.Value())}, true
		}
	}
	return Caller{}, false
}

// isHost reports whether the address is an API server's, a node's, or one that the administrator vouches for.
func (s *search) isHost(apiServer []netip.AddrPort) bool {
	for _, n := range s.nodesByName {
		if slices.Contains(n.addresses, s.address) {
			return true
		}
	}
	return slices.ContainsFunc(apiServer, func(endpoint netip.AddrPort) bool { return endpoint.Addr() == s.address }) ||
		slices.ContainsFunc(s.controlPlane.Ranges, func(r netip.Prefix) bool { return r.Contains(s.address) })
}

func (s *search) mayHaveItUnreported(p pod) bool {
	if !p.unreported || p.controlPlane || int64(p.created) > s.calledAt.Add(maxClockSkew).Unix() {
		return false
	}
	return !s.rangesHeeded || !s.nodesByName[p.node.Value()].rulesOut(s.address)
}

var errWatchBehind = errors.New("a pod that the watch has yet to show may have the address")

// inAPIServer trusts the address unless a pod that is stored now has it, or may have it.
func (s *search) inAPIServer(ctx context.Context) Caller {
	_, err := s.podSource.each(ctx, func(obj runtime.Object) error {
		p, err := s.pods.shrink(obj)
		if p.reports(s.address) || s.mayHaveItUnreported(p) {
			return errWatchBehind
		}
		return err
	})
	if err != nil {
		return Caller{Reason: "reading the pods again: " + err.Error()}
	}
	return Caller{Trusted: true}
}
