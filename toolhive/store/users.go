package store

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Users returns the vMCPs that rest on an object, sorted by name. A vMCP rests on itself.
func (n *Namespace) Users(ref toolhive.Ref) []*toolhive.VirtualMCPServer {
	if ref.Kind == toolhive.KindVMCP {
		if v, ok := n.Get(ref).(*toolhive.VirtualMCPServer); ok {
			return []*toolhive.VirtualMCPServer{v}
		}
		return nil
	}
	servers := n.All(toolhive.KindVMCP)
	if len(servers) == 0 {
		return nil
	}
	groups := map[string]bool{}
	for _, w := range n.WorkloadsOn(ref) {
		groups[w.Body().Spec.GroupRef.Name] = true
	}
	var users []*toolhive.VirtualMCPServer
	for _, obj := range servers {
		if v, ok := obj.(*toolhive.VirtualMCPServer); ok && (v.Refers(ref) || groups[v.Group()]) {
			users = append(users, v)
		}
	}
	return users
}

// WorkloadsOn returns the workloads that are the object, or rest on it.
func (n *Namespace) WorkloadsOn(ref toolhive.Ref) []toolhive.Workload {
	var candidates []toolhive.Object
	switch ref.Kind {
	case toolhive.KindToolConfig, toolhive.KindAuthConfig:
		candidates = slices.Concat(n.All(toolhive.KindMCPServer), n.All(toolhive.KindRemoteProxy), n.All(toolhive.KindServerEntry))
	case toolhive.KindDeployment, toolhive.KindStatefulSet:
		candidates = []toolhive.Object{n.Get(toolhive.Ref{Kind: toolhive.KindMCPServer, Name: ref.Name}), n.Get(toolhive.Ref{Kind: toolhive.KindRemoteProxy, Name: ref.Name})}
	default:
		candidates = []toolhive.Object{n.Get(ref)}
	}
	var workloads []toolhive.Workload
	for _, obj := range candidates {
		w, ok := obj.(toolhive.Workload)
		if !ok || ref.Kind == toolhive.KindToolConfig && w.Body().Spec.ToolConfigRef.Name != ref.Name ||
			ref.Kind == toolhive.KindAuthConfig && w.Body().Spec.ExternalAuthConfigRef.Name != ref.Name {
			continue
		}
		workloads = append(workloads, w)
	}
	return workloads
}
