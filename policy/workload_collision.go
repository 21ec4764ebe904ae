// workload-collision guards against names that Kubernetes keeps apart by kind
// and ToolHive does not.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func workloadCollision(c *check) {
	name := toolhive.AnnotationsPath.Parent().Child("name")
	for _, m := range c.Backends {
		if m.Twin != nil && !c.reported(m.Name) {
			c.report(Finding{
				Place: m.Place, Key: m.Name, Also: []toolhive.Ref{m.Twin.Place.Object}, Remedy: "Rename one of them.",
				Message: fmt.Sprintf("%s and %s are both named %s. The vMCP tells backends apart by name alone, so one would stand in for the other.",
					kindOf(m), kindOf(m.Twin), text.Quote(m.Name)),
			})
		}
	}
	server := toolhive.Ref{Kind: toolhive.KindMCPServer, Name: c.Config.Root.Name}
	if c.Config.Namespace.Get(server) != nil {
		c.report(Finding{
			Place: c.Config.In(name), Also: []toolhive.Ref{server}, Remedy: "Rename one of them.",
			Message: fmt.Sprintf("the vMCP has the name of %s. Each owns a Deployment of that name, and the operator would fight over it.", server),
		})
	}
}

func kindOf(m *surface.Backend) string {
	if m.Workload == nil {
		return "a static backend"
	}
	return "an " + string(m.Workload.Manifest().Kind)
}
