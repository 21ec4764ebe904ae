package deploy

import (
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// OptimizerWithAuthz is the rule optimizer-with-authz. It guards against a pairing that stops the pod
// today. ToolHive calls the restriction temporary, so it is no invalid-config.
func OptimizerWithAuthz(facts *facts.Facts) []finding.Finding {
	v := facts.Config.VMCP
	authz := v.Spec.IncomingAuth.Authorizes() || v.Standalone && v.Spec.Config.IncomingAuth.Authz.Type == "cedar"
	if !facts.Config.Optimizer || !authz || !facts.Config.Release.Has(release.OptimizerRefusesCedar) {
		return nil
	}
	path := optimizerPath
	if v.Spec.Config.Optimizer == nil {
		path = toolhive.SpecPath.Child("embeddingServerRef")
	}
	return []finding.Finding{{
		Place:   facts.Config.In(path),
		Message: "the optimizer is on, and incomingAuth configures authorization. With Cedar policies, ToolHive v0.44 refuses to start the vMCP.",
		Remedy:  "Remove one of the two, unless your ToolHive release allows both.",
	}}
}
