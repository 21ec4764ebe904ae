// Policies that several vMCPs share name the tools of all of them.

package policy

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// maxSharers bounds the vMCPs that are looked at for each one that is judged.
const maxSharers = 25

func (facts *Facts) findSharers() []*resolve.Config {
	policies, ns := facts.access.policies, facts.Config.Namespace
	if policies.Holder == facts.Config.Root {
		return nil
	}
	var sharers []*resolve.Config
	for _, obj := range ns.All(toolhive.KindVMCP) {
		v, _ := obj.(*toolhive.VirtualMCPServer)
		configMap := authz.ConfigMapOf(v)
		shares := v.Refers(policies.Holder) || configMap != nil && policies.ConfigMap != nil && *configMap == *policies.ConfigMap
		if shares && v.Name != facts.Config.Root.Name && len(sharers) < maxSharers {
			sharers = append(sharers, resolve.VMCP(ns, v))
		}
	}
	return sharers
}

// sharerWithOtherTool returns a vMCP with the same policies that may serve, under a
// name, a composite or the tool of a backend which this vMCP lacks. It may return nil.
func (facts *Facts) sharerWithOtherTool(name string) *resolve.Config {
	for _, other := range facts.access.sharers() {
		isComposite := func(c resolve.Composite) bool { return c.Name == name }
		mayList := func(b resolve.Backend) bool {
			return facts.Backend(b.Name) == nil && strings.HasPrefix(name, leadingText(other, b.Name))
		}
		if slices.ContainsFunc(other.Composites, isComposite) || slices.ContainsFunc(other.Backends, mayList) {
			return other
		}
	}
	return nil
}

// sharerMayServe reports whether a vMCP with the same policies may serve any tool under a name.
func (facts *Facts) sharerMayServe(name string) bool {
	renamesOwnWay := func(other *resolve.Config) bool {
		otherPrefix := func(b resolve.Backend) bool {
			prefix := leadingText(other, b.Name)
			return prefix != leadingText(facts.Config, b.Name) && strings.HasPrefix(name, prefix)
		}
		overridden := func(entry resolve.ToolsEntry) bool {
			for _, override := range entry.Overrides {
				if name == leadingText(other, entry.Workload)+override.Name {
					return true
				}
			}
			return false
		}
		return slices.ContainsFunc(other.Backends, otherPrefix) || slices.ContainsFunc(other.Entries, overridden)
	}
	return facts.sharerWithOtherTool(name) != nil || slices.ContainsFunc(facts.access.sharers(), renamesOwnWay)
}

// leadingText returns what every final name of a backend's tools starts with.
func leadingText(config *resolve.Config, backend string) string {
	if config.Strategy != toolhive.Prefix {
		return ""
	}
	return (&surface.Surface{Config: config}).PrefixOf(backend)
}
