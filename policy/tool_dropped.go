// tool-dropped guards against a tool, or a whole backend, that the vMCP loses
// while it stays Ready.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func toolDropped(facts *Facts) []Finding {
	var r report
	for _, l := range facts.Config.LeftOut {
		r.add(Finding{
			Place: toolhive.Place{Object: l.Ref, Path: toolhive.SpecPath.Child("externalAuthConfigRef")}, Key: key("left out", l.Ref.Name),
			Message: fmt.Sprintf("the operator leaves %s out of the vMCP, because its own MCPExternalAuthConfig has type %s. Clients would get none of its tools.", l.Ref, l.AuthType),
			Remedy:  "Give it an MCPExternalAuthConfig that a vMCP can use, such as headerInjection, or take it out of the group.",
		})
	}
	return r.findings
}
