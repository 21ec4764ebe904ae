package resolve

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// Account accounts for the fields of the vMCP, of what it refers to, and of its backends and their credentials.
func (e *Config) Account() *crd.Account {
	if e.VMCP == nil {
		return e.Namespace.Account(e.Objects...)
	}
	objects := slices.Grow(slices.Clone(e.Objects), len(e.Backends)+1)
	seen := map[toolhive.Ref]bool{}
	add := func(ref toolhive.Ref) {
		// Objects has those that shape tools.
		if ref.Name == "" || ref.Kind.ShapesTools() || seen[ref] {
			return
		}
		seen[ref] = true
		if obj := e.Namespace.Get(ref); obj != nil {
			objects = append(objects, obj)
		}
	}
	add(toolhive.Ref{Kind: toolhive.KindGroup, Name: e.VMCP.Group()})
	for _, reference := range e.VMCP.SettingReferences() {
		add(reference.Ref)
	}
	for i := range e.Backends {
		if w := e.Backends[i].Workload; w != nil {
			objects = append(objects, w)
			add(toolhive.Ref{Kind: toolhive.KindAuthConfig, Name: w.Body().Spec.ExternalAuthConfigRef.Name})
		}
	}
	return e.Namespace.Account(objects...)
}
