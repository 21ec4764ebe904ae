package cluster

import (
	"net/netip"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
)

// unfinishedPods selects the pods that can still make a call.
var unfinishedPods = selector{fields: "status.phase!=Succeeded,status.phase!=Failed"}

// A pod is all that is kept of a pod that has, or may have, an address of its own.
type pod struct {
	// addresses has at most one of each family. A netip.Addr would take half as much again.
	addresses [2][16]byte
	node      unique.Handle[string]
	// created is in seconds since the Unix epoch.
	created uint32
	// unreported is set if it may be running with an address that its status does not show.
	// A kubelet reports an address only once it has tried to start every container.
	unreported bool
	// forced is set if it is being deleted without waiting for its containers to stop.
	forced bool
	// controlPlane is set if it may carry the API server's calls.
	controlPlane bool
}

// shrinkPod returns the zero pod for one that has no address of its own.
func (c ControlPlane) shrinkPod(whole *corev1.Pod) pod {
	scheduled := whole.Spec.NodeName != ""
	finished := whole.Status.Phase == corev1.PodSucceeded || whole.Status.Phase == corev1.PodFailed
	reported := whole.Status.PodIPs
	if whole.Spec.HostNetwork || finished || !scheduled && len(reported) == 0 {
		return pod{}
	}
	grace := whole.DeletionGracePeriodSeconds
	small := pod{
		node:         unique.Make(whole.Spec.NodeName),
		created:      uint32(whole.CreationTimestamp.Unix()), //nolint:gosec // It fits until 2106.
		unreported:   len(reported) == 0 || slices.ContainsFunc(whole.Status.Conditions, awaitsSandbox),
		forced:       scheduled && grace != nil && *grace == 0,
		controlPlane: slices.Contains(c.Namespaces, whole.Namespace),
	}
	for i, ip := range reported[:min(len(reported), len(small.addresses))] {
		if address, err := netip.ParseAddr(ip.IP); err == nil {
			small.addresses[i] = address.As16()
		}
	}
	return small
}

// awaitsSandbox reports whether a pod is to get a new network namespace, and so a new address.
func awaitsSandbox(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodReadyToStartContainers && condition.Status == corev1.ConditionFalse
}

// reported yields the addresses in the pod's status.
func (p pod) reported(yield func(netip.Addr) bool) {
	for _, address := range p.addresses {
		if address != [16]byte{} && !yield(netip.AddrFrom16(address).Unmap()) {
			return
		}
	}
}

func (p pod) reports(address netip.Addr) bool {
	return slices.Contains(p.addresses[:], address.As16())
}

// outranks reports whether p, and not other, holds an address that both report. A pod on
// a lost node still reports its address after that is reused, so the newer pod counts.
func (p pod) outranks(other pod) bool {
	if p.created == other.created {
		return other.controlPlane
	}
	return p.created > other.created
}
