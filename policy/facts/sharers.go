package facts

import (
	"slices"
	"strings"
	"sync"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Sharers are the other vMCPs that use the same policies. Such policies name the tools of all of them.
type Sharers struct {
	vmcp    *surface.Surface
	configs func() []*resolve.Config
}

func newSharers(s *surface.Surface, policies *authz.Policies) *Sharers {
	return &Sharers{s, sync.OnceValue(func() []*resolve.Config { return findSharers(s.Config, policies) })}
}

// Exist reports whether there is any.
func (s *Sharers) Exist() bool { return len(s.configs()) > 0 }

// maxSharers bounds the vMCPs that are looked at for each one that is judged.
const maxSharers = 25

func findSharers(config *resolve.Config, policies *authz.Policies) []*resolve.Config {
	ns := config.Namespace
	if policies.Holder == config.Root {
		return nil
	}
	var sharers []*resolve.Config
	for _, obj := range ns.All(toolhive.KindVMCP) {
		v, _ := obj.(*toolhive.VirtualMCPServer)
		configMap := authz.ConfigMapOf(v)
		shares := v.Refers(policies.Holder) || configMap != nil && policies.ConfigMap != nil && *configMap == *policies.ConfigMap
		if shares && v.Name != config.Root.Name && len(sharers) < maxSharers {
			sharers = append(sharers, resolve.VMCP(ns, v))
		}
	}
	return sharers
}

// WithOtherTool returns a vMCP with the same policies that may serve, under a
// name, a composite or the tool of a backend which this vMCP lacks. It may return nil.
func (s *Sharers) WithOtherTool(name string) *resolve.Config {
	for _, other := range s.configs() {
		isComposite := func(c resolve.Composite) bool { return c.Name == name }
		mayList := func(b resolve.Backend) bool {
			return s.vmcp.Backend(b.Name) == nil && strings.HasPrefix(name, leadingText(other, b.Name))
		}
		if slices.ContainsFunc(other.Composites, isComposite) || slices.ContainsFunc(other.Backends, mayList) {
			return other
		}
	}
	return nil
}

// MayServe reports whether a vMCP with the same policies may serve any tool under a name.
func (s *Sharers) MayServe(name string) bool {
	renamesOwnWay := func(other *resolve.Config) bool {
		otherPrefix := func(b resolve.Backend) bool {
			prefix := leadingText(other, b.Name)
			return prefix != leadingText(s.vmcp.Config, b.Name) && strings.HasPrefix(name, prefix)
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
	return s.WithOtherTool(name) != nil || slices.ContainsFunc(s.configs(), renamesOwnWay)
}

// leadingText returns what every final name of a backend's tools starts with.
func leadingText(config *resolve.Config, backend string) string {
	if config.Strategy != toolhive.Prefix {
		return ""
	}
	return (&surface.Surface{Config: config}).PrefixOf(backend)
}
