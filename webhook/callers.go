package webhook

import (
	"context"
	"net/http"
	"net/netip"

	"vmcp-guard.dev/vmcp-guard/metrics"
)

// untrustedShare is the one share of the gate that all untrusted callers draw on, so
// that a pod cannot use up the share of a namespace that it names. No namespace has this name.
const untrustedShare = "(untrusted)"

// A caller is the sender of one review.
type caller struct {
	// trusted is false if it may be a tenant's pod.
	trusted bool
	// gone is closed once it no longer waits for the answer.
	gone <-chan struct{}
}

// callerOf goes by the address of the connection. No header is believed.
func (h *Handler) callerOf(ctx context.Context, r *http.Request) caller {
	if h.Identify == nil {
		return caller{trusted: true, gone: r.Context().Done()}
	}
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // An invalid address is not trusted.
	known := h.Identify(ctx, remote.Addr())
	if known.IsPod {
		metrics.PodReviews.Inc()
	}
	if !known.Trusted {
		h.callerLog.Do(func() {
			h.Log.Info("Leaving the details out of an answer; if the API server calls from this address, "+
				"add it to --control-plane-namespaces or --control-plane-cidrs", "address", remote.Addr().String(), "reason", known.Reason)
		})
	}
	return caller{trusted: known.Trusted, gone: r.Context().Done()}
}
