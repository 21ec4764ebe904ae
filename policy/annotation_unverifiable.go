// annotation-unverifiable guards against a safety claim that slips through
// unchecked because a backend that says it is ready does not answer.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func annotationUnverifiable(c *check) {
	for cl := range c.claims() {
		for i := range cl.Calls {
			call := &cl.Calls[i]
			// If a pending member could supply the step too, the claim may not rest on the silent one.
			if len(call.Suppliers) == 0 || slices.ContainsFunc(call.Suppliers, func(m *surface.Backend) bool {
				return m.Catalog.Evidence != catalog.Unreachable
			}) {
				continue
			}
			m := call.Suppliers[0]
			identity := key(cl.Identity, cl.aspect.String(), m.Name)
			if c.reported(identity) {
				continue
			}
			c.silent = append(c.silent, m)
			c.report(Finding{
				Place: cl.place(), Key: identity,
				Message: fmt.Sprintf("%s, but step %s calls %s, and backend %s reports ready yet cannot be listed: %s. Clients and policies would trust a claim that nobody has checked.",
					cl, text.Quote(call.ID), text.Quote(call.Tool), text.Quote(m.Name), m.Catalog.Reason),
				Remedy: fmt.Sprintf("Retry, let vmcp-guard through the backend's NetworkPolicy, declare its tools in the annotation %s, or remove the hint.", toolhive.DeclaredAnnotation),
			})
		}
	}
}
