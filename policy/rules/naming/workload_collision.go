package naming

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// WorkloadCollision is the rule workload-collision. It guards against names that Kubernetes keeps
// apart by kind and ToolHive does not.
func WorkloadCollision(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, b := range facts.Backends {
		if b.Namesake != nil && r.First(b.Name) {
			r.Add(finding.Finding{
				Place: b.Place, Key: b.Name, Topics: []string{finding.NamesakeTopic(b)},
				Related: []toolhive.Ref{b.Namesake.Place.Object}, Remedy: "Rename one of them.",
				Message: fmt.Sprintf("%s and %s are both named %s. The vMCP tells backends apart by name alone, so one would stand in for the other.",
					kindOf(b), kindOf(b.Namesake), text.Quote(b.Name)),
			})
		}
	}
	for _, kind := range []toolhive.Kind{toolhive.KindMCPServer, toolhive.KindRemoteProxy} {
		namesake := toolhive.Ref{Kind: kind, Name: facts.Config.Root.Name}
		if facts.Config.Namespace.Get(namesake) != nil && !facts.Config.VMCP.Standalone {
			r.Add(finding.Finding{
				Place: facts.Config.In(toolhive.NamePath), Key: finding.Key("Deployment", string(kind)), Related: []toolhive.Ref{namesake}, Remedy: "Rename one of them.",
				Message: fmt.Sprintf("the vMCP has the name of %s. Each owns a Deployment of that name, and the operator would fight over it.", namesake),
			})
		}
	}
	return r.Findings()
}

func kindOf(b *surface.Backend) string {
	if b.Workload == nil {
		return "a static backend"
	}
	return "an " + string(b.Workload.Manifest().Kind)
}
