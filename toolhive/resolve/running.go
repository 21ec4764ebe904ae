package resolve

import (
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// Deployment returns the stored Deployment that runs the vMCP, or nil.
func (e *Config) Deployment() *toolhive.Rollout { return deploymentOf(e.Namespace, e.VMCP) }

func deploymentOf(n *store.Namespace, v *toolhive.VirtualMCPServer) *toolhive.Rollout {
	deployment, exists := n.Stored(toolhive.Ref{Kind: toolhive.KindDeployment, Name: v.Name}).(*toolhive.Rollout)
	if !exists || !deployment.Runs(toolhive.KindVMCP) {
		return nil
	}
	return deployment
}

// Running returns the stored vMCP itself as something to list, or nil if its list
// would say nothing of this configuration. It must take anonymous callers and be
// settled. Under the optimizer a listing is costly, and shows only two built-in tools.
func (e *Config) Running() *Backend {
	v := e.VMCP
	if v == nil || e.Optimizer || len(e.Missing) > 0 || v.Spec.IncomingAuth.Type != toolhive.AuthAnonymous || v.Spec.AuthServerConfig != nil {
		return nil
	}
	for _, obj := range e.Objects {
		if e.Namespace.Stored(toolhive.RefTo(obj)) != obj {
			return nil // It is only proposed.
		}
	}
	if !v.Serving() || v.Status.URL == "" || lags(v, v.Status.ObservedGeneration) {
		return nil
	}
	deployment, deployed := e.Namespace.Stored(toolhive.Ref{Kind: toolhive.KindDeployment, Name: v.Name}).(*toolhive.Rollout)
	if deployed && deployment.Progress() != toolhive.Settled {
		return nil
	}
	url := strings.TrimSuffix(strings.TrimSuffix(v.Status.URL, "/"), "/mcp") + "/mcp"
	return &Backend{
		Namespace: e.Namespace.Name, Name: v.Name, Place: e.In(toolhive.SpecPath),
		// The prediction is of what a client gets after a handshake.
		HandshakeFirst: true,
		// The revision keeps its listing apart from that of a static backend with the same URL.
		Endpoint: Endpoint{URL: url, Transport: StreamableHTTP, Revision: Revision{UID: string(v.UID)}},
	}
}
