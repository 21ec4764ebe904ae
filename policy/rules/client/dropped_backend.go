// The part of tool-dropped that reports a whole backend which the vMCP loses
// while it stays Ready.

package client

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// reportDroppedBackends reports each backend from which the vMCP gets no tools,
// over its credentials, its transport, its name or its address.
func reportDroppedBackends(facts *facts.Facts, r *finding.Report) {
	for i := range facts.Config.LeftOut {
		out := &facts.Config.LeftOut[i]
		r.Add(droppedBackend(out.Ref.Name, out.Ref.String(), &out.Loss))
	}
	for _, b := range facts.Backends {
		if b.Loss != nil && facts.Matters(b) {
			r.Add(droppedBackend(b.Name, "backend "+text.Quote(b.Name), b.Loss))
		}
	}
}

func droppedBackend(name, subject string, loss *resolve.Loss) finding.Finding {
	f := finding.Finding{
		Place: loss.Place, Key: finding.Key("left out", name), Related: slices.Clone(loss.Related), Remedy: loss.Remedy,
		Message: fmt.Sprintf("the vMCP loses %s, because %s. Clients would get none of its tools.", subject, loss.Reason),
	}
	if loss.Correction != "" {
		f.Fixes = finding.CertainFix(finding.Set(loss.Place, loss.Correction))
	}
	return f
}

// reportRefusedCredentials is for a backend that answers 401 to the very credentials that
// the vMCP would send. Its declared tools would otherwise make the vMCP look verified.
func reportRefusedCredentials(facts *facts.Facts, r *finding.Report, b *surface.Backend) {
	asTheVMCPWould := !b.VariesByCaller && !b.Endpoint.ChosenByCaller
	if !b.Catalog.Unauthorized || !b.Catalog.Known() || !asTheVMCPWould || b.Loss != nil || !facts.Matters(b) {
		return
	}
	sent := "the credentials that the vMCP has for it"
	if len(b.Endpoint.Headers) == 0 {
		sent = "a request without credentials, and the vMCP has none for it"
	}
	f := lossFinding(facts, b, "unauthorized")
	f.Message = fmt.Sprintf("backend %s answers HTTP 401 to %s. Clients would get none of the tools that it declares.", text.Quote(b.Name), sent)
	f.Remedy = "Give it an externalAuthConfigRef that it accepts, unless something on the way adds credentials for the vMCP."
	f.Doubt = nil // The refusal was seen, whatever the backend would list.
	r.Add(f)
}
