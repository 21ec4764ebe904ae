// The part of tool-dropped that reports a whole backend which the vMCP leaves
// out while it stays Ready.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// reportDroppedBackends reports each member of the group that the vMCP leaves out.
func reportDroppedBackends(facts *Facts, r *report) {
	for _, l := range facts.Config.LeftOut {
		r.add(Finding{
			Place: toolhive.Place{Object: l.Ref, Path: toolhive.SpecPath.Child("externalAuthConfigRef")}, Key: key("left out", l.Ref.Name),
			Message: fmt.Sprintf("the operator leaves %s out of the vMCP, because its own MCPExternalAuthConfig has type %s. Clients would get none of its tools.", l.Ref, l.AuthType),
			Remedy:  "Give it an MCPExternalAuthConfig that a vMCP can use, such as headerInjection, or take it out of the group.",
		})
	}
}
