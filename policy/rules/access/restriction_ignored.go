package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

var configAuthPath = toolhive.ConfigPath.Child("incomingAuth")

// RestrictionIgnored is the rule restriction-ignored. It guards against authorization, or a limit,
// that the author believes in and that provably does not apply.
func RestrictionIgnored(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	if !facts.Config.VMCP.Standalone {
		checkOverwrittenAuthentication(facts, &r)
		checkOverwrittenPolicies(facts, &r)
		checkUnreadAuthzConfigRef(facts, &r)
		checkServiceAccount(facts, &r)
	}
	return r.Findings()
}

// overwrittenAuth starts a finding about a field of spec.config.incomingAuth.
func overwrittenAuth(facts *facts.Facts, field string) finding.Finding {
	section := facts.Config.In(configAuthPath)
	return finding.Finding{Place: section.Child(field), Key: finding.Key("config.incomingAuth", field), Topics: []string{finding.PlaceTopic(section)}, Cure: finding.InPlace}
}

func checkOverwrittenAuthentication(facts *facts.Facts, r *finding.Report) {
	spec := &facts.Config.VMCP.Spec
	if spec.Config.IncomingAuth.Type != toolhive.AuthOIDC || spec.IncomingAuth.Type != toolhive.AuthAnonymous {
		return
	}
	f := overwrittenAuth(facts, "type")
	f.Message = "this will not apply: the operator overwrites spec.config.incomingAuth with spec.incomingAuth, which is anonymous. Callers would need no token."
	f.Remedy = "Set spec.incomingAuth.type to oidc, with an oidcConfigRef."
	r.Add(f)
}

func checkOverwrittenPolicies(facts *facts.Facts, r *finding.Report) {
	spec := &facts.Config.VMCP.Spec
	written := &spec.Config.IncomingAuth.Authz
	applied, known := appliedPolicies(facts)
	if len(written.Policies) == 0 || written.Type == "none" || !known {
		return
	}
	// A policy that permits everything is no restriction.
	inForce := sets.New("permit(principal,action,resource);")
	for _, policy := range applied {
		inForce.Insert(withoutSpaces(policy))
	}
	if !slices.ContainsFunc(written.Policies, func(policy string) bool { return !inForce.Has(withoutSpaces(policy)) }) {
		return
	}
	f := overwrittenAuth(facts, "authz")
	f.Message = "these policies will not apply: the operator overwrites spec.config.incomingAuth. Every caller could call every tool."
	f.Remedy = "Move them to spec.incomingAuth.authzConfig."
	if spec.IncomingAuth.Authorizes() {
		f.Message = "some of these policies will not apply: the operator overwrites spec.config.incomingAuth with spec.incomingAuth, which lacks them."
		f.Remedy = "Add them to the policies of spec.incomingAuth, and remove this section."
	}
	if config := facts.Config.AuthzConfig; config != nil {
		f.Related = []toolhive.Ref{toolhive.RefTo(config)}
		f.Cure = finding.InAnyObject
	}
	r.Add(f)
}

// appliedPolicies returns the policies of spec.incomingAuth. It is false if they are in an object that is not at hand.
func appliedPolicies(facts *facts.Facts) ([]string, bool) {
	switch auth := &facts.Config.VMCP.Spec.IncomingAuth; {
	case auth.AuthzConfig != nil && auth.AuthzConfig.Inline != nil:
		return auth.AuthzConfig.Inline.Policies, true
	case facts.Config.AuthzConfig != nil:
		options, bad := facts.Config.AuthzConfig.Spec.Cedar()
		return options.Policies, bad == nil
	default:
		return nil, !auth.Authorizes()
	}
}

func withoutSpaces(policy string) string { return strings.Join(strings.Fields(policy), "") }

func checkUnreadAuthzConfigRef(facts *facts.Facts, r *finding.Report) {
	installed := facts.Config.Release
	if facts.Config.VMCP.Spec.IncomingAuth.AuthzConfigRef == nil || installed.Has(release.AuthzConfigRef) {
		return
	}
	r.Add(finding.Finding{
		Place: facts.Config.In(toolhive.AuthzConfigRefPath), Key: "authzConfigRef", Cure: finding.InPlace,
		Message: fmt.Sprintf("ToolHive %s does not read authzConfigRef. Every caller could call every tool.", installed.Version()),
		Remedy:  fmt.Sprintf("Upgrade ToolHive to %s or later, or put the policies in authzConfig.", release.AuthzConfigRef.Since()),
	})
}

// checkServiceAccount reports the fields of an MCPOIDCConfig that seem to admit only one ServiceAccount.
func checkServiceAccount(facts *facts.Facts, r *finding.Report) {
	config := facts.Config.OIDCConfig
	if config == nil || config.Spec.KubernetesServiceAccount == nil || facts.Config.VMCP.Spec.IncomingAuth.Type != toolhive.AuthOIDC {
		return
	}
	account := config.Spec.KubernetesServiceAccount
	if account.ServiceAccount == "" && account.Namespace == "" || facts.Config.Release.Has(release.ServiceAccountIsEnforced) {
		return
	}
	subject := "system:serviceaccount:" + cmp.Or(account.Namespace, facts.Config.Namespace.Name) + ":" + cmp.Or(account.ServiceAccount, "NAME")
	r.Add(finding.Finding{
		Place: facts.Config.In(toolhive.IncomingAuthPath.Child("oidcConfigRef")), Key: "serviceAccount", Related: []toolhive.Ref{toolhive.RefTo(config)},
		Message: fmt.Sprintf("ToolHive does not enforce the serviceAccount and namespace of %s. Any ServiceAccount of the cluster could log in, with a token for the audience.", toolhive.RefTo(config)),
		Remedy:  fmt.Sprintf("Have a Cedar policy permit only Client::%s, and remove the two fields.", text.Quote(subject)),
		// Policies that tell callers apart do the job, and ones that cannot be read may.
		Advisory: facts.Policies != nil && (facts.Policies.Err() != nil || facts.Policies.ReadsCaller()),
	})
}
