// restriction-ignored guards against authorization, or a limit, that the author
// believes in and that provably does not apply.

package policy

import "vmcp-guard.dev/vmcp-guard/toolhive"

func restrictionIgnored(facts *Facts) []Finding {
	v := facts.Config.VMCP
	authorized := v.Spec.IncomingAuth.AuthzConfig != nil || v.Spec.IncomingAuth.AuthzConfigRef != nil
	if v.Standalone || v.Spec.Config.IncomingAuth.Authz.Type == "" || authorized {
		return nil
	}
	return []Finding{{
		Place: facts.Config.In(toolhive.ConfigPath.Child("incomingAuth").Child("authz")), Key: "config.incomingAuth", Cure: InPlace,
		Message: "these policies will not apply: the operator overwrites spec.config.incomingAuth. Every caller could call every tool.",
		Remedy:  "Move them to spec.incomingAuth.authzConfig.",
	}}
}
