package webhook

import (
	"context"
	"net/http"
	"net/netip"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"vmcp-guard.dev/vmcp-guard/metrics"
)

// Pods tells which pod outside the control plane holds an address, or "" if none does.
type Pods interface {
	// Known is false at the start, while the other methods cannot tell yet.
	Known() bool
	HolderOf(address netip.Addr) string
	// AwaitHolderOf allows for a pod whose address is about to be reported.
	AwaitHolderOf(ctx context.Context, address netip.Addr) string
}

// noPods serves every caller.
type noPods struct{}

func (noPods) Known() bool                                      { return true }
func (noPods) HolderOf(netip.Addr) string                       { return "" }
func (noPods) AwaitHolderOf(context.Context, netip.Addr) string { return "" }

const podWarning = "vmcp-guard did not check this request, because it came from a pod. If the API server calls through that pod, " +
	"add its namespace to the chart value controlPlaneNamespaces (--control-plane-namespaces)."

// callerOf returns the address of the connection. No header is believed.
func callerOf(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return address.Addr()
}

// answerPod tells a pod nothing about the cluster. It allows the request, so an
// API server whose tunnel ends in an unexpected namespace is not blocked.
func (h *Handler) answerPod(pod string, uid types.UID) *admissionv1.AdmissionResponse {
	metrics.PodReviews.Inc()
	h.podLog.Do(func() {
		h.Log.Info("A pod sent a review, which was allowed unchecked; if the API server calls through it, add its namespace to --control-plane-namespaces",
			"pod", pod)
	})
	return &admissionv1.AdmissionResponse{UID: uid, Allowed: true, Warnings: []string{podWarning}}
}
