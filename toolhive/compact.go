package toolhive

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/deflate"
)

// Compact makes an object take less memory, for a caller that will keep it. The object must not be shared yet.
func Compact(obj Object) {
	if m := obj.Manifest(); m.spec != nil {
		m.compressedSpec = deflate.Compress(m.spec)
		m.spec = nil
	}
	// A clone has no spare capacity.
	if v, ok := obj.(*VirtualMCPServer); ok {
		v.Spec.Config.CompositeTools = slices.Clone(v.Spec.Config.CompositeTools)
	}
	schemas := map[string]JSON{}
	for _, c := range compositesOf(obj) {
		c.Steps = slices.Clone(c.Steps)
		if same, seen := schemas[string(c.Parameters.Raw)]; seen {
			c.Parameters = same
		}
		schemas[string(c.Parameters.Raw)] = c.Parameters
	}
}
