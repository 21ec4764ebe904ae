package toolhive

import "slices"

// Group returns the name of the vMCP's group, from wherever the manifest has it.
func (v *VirtualMCPServer) Group() string {
	if v.Spec.GroupRef.Name == "" && !v.Standalone {
		return v.Spec.Config.GroupRef
	}
	return v.Spec.GroupRef.Name
}

// Refers reports whether the vMCP's own fields name that group, definition,
// tool config or auth config.
func (v *VirtualMCPServer) Refers(ref Ref) bool {
	switch ref.Kind {
	case KindGroup:
		return v.Group() == ref.Name
	case KindDefinition:
		return slices.Contains(v.Spec.Config.CompositeToolRefs, NameRef{ref.Name})
	case KindToolConfig:
		return slices.ContainsFunc(v.Spec.Config.Aggregation.Tools, func(t WorkloadTools) bool {
			return t.ToolConfigRef.Name == ref.Name
		})
	case KindAuthConfig:
		for _, auth := range v.Spec.OutgoingAuth.Backends {
			if auth.ExternalAuthConfigRef.Name == ref.Name {
				return true
			}
		}
		return v.Spec.OutgoingAuth.Default.ExternalAuthConfigRef.Name == ref.Name
	default:
		return false
	}
}
