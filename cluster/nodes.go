package cluster

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A node is all that is kept of a node.
type node struct {
	name string
	// addresses are the node's own.
	addresses []netip.Addr
	// podRanges are where its pods' addresses come from, if the network plugin heeds them.
	podRanges []netip.Prefix
}

func shrinkNode(whole *corev1.Node) *node {
	small := &node{name: whole.Name}
	// Only the first of each family counts, since some clouds go on to list the pods' addresses.
	for _, listed := range whole.Status.Addresses {
		address, err := netip.ParseAddr(listed.Address)
		sameFamily := func(other netip.Addr) bool { return other.Is4() == address.Is4() }
		if err == nil && listed.Type == corev1.NodeInternalIP && !slices.ContainsFunc(small.addresses, sameFamily) {
			small.addresses = append(small.addresses, address)
		}
	}
	// Network plugins such as Calico write the address of the node's tunnel in an annotation.
	for _, value := range whole.Annotations {
		if address, err := netip.ParseAddr(value); err == nil {
			small.addresses = append(small.addresses, address)
		}
	}
	for _, text := range whole.Spec.PodCIDRs {
		if podRange, err := netip.ParsePrefix(text); err == nil {
			small.podRanges = append(small.podRanges, podRange.Masked())
		}
	}
	return small
}

// rulesOut reports whether the node's ranges say that none of its pods has an address.
// A range's first two addresses are the node's own: its overlay's and its bridge's.
// Nil is a node that is not known.
func (n *node) rulesOut(address netip.Addr) bool {
	if n == nil {
		return false
	}
	for _, podRange := range n.podRanges {
		first := podRange.Addr()
		if first.Is4() == address.Is4() {
			return !podRange.Contains(address) || address == first || address == first.Next()
		}
	}
	return false
}
