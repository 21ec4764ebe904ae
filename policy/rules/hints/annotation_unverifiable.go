package hints

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// AnnotationUnverifiable is the rule annotation-unverifiable. It guards against a safety claim that
// goes unchecked because a backend that says it is ready does not answer.
func AnnotationUnverifiable(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, c := range findClaims(facts) {
		for i := range c.Calls {
			call := &c.Calls[i]
			b := unreachableSupplier(facts, call)
			if b == nil || !r.First(c.key(), b.Name) {
				continue
			}
			r.Add(finding.Finding{
				Place: c.place(), Key: finding.Key(c.Identity, c.aspect.String(), b.Name), Topics: []string{finding.UnlistedTopic(b)},
				Message: fmt.Sprintf("%s, but step %s calls %s, and backend %s reports ready yet cannot be listed: %s. If the claim is false, the vMCP will drop %s.",
					c, text.Quote(call.ID), text.Quote(call.Tool), text.Quote(b.Name), b.Catalog.Reason, text.Quote(c.Name)),
				Remedy: fmt.Sprintf("To have it checked, let vmcp-guard reach the backend, or declare its tools in the annotation %s.", toolhive.DeclaredAnnotation),
			})
		}
	}
	return r.Findings()
}

// unreachableSupplier returns the backend that a step most likely calls, if every
// backend that could supply the step is unreachable.
func unreachableSupplier(facts *facts.Facts, call *surface.Call) *surface.Backend {
	answers := func(b *surface.Backend) bool { return b.Catalog.Evidence != catalog.Unreachable }
	if call.Awaits == nil || slices.ContainsFunc(facts.Suppliers(call.Tool), answers) {
		return nil
	}
	return call.Awaits
}
