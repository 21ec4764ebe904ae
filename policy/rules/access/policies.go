// What the rules about Cedar policies and rate limits share.

package access

import (
	"slices"
	"strconv"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// inPolicy returns a finding about the text of one policy string.
func inPolicy(facts *facts.Facts, position int, identity, message string) finding.Finding {
	policies := facts.Policies
	f := finding.Finding{Place: policies.At(position), Key: identity, Message: message}
	if policies.ConfigMap != nil {
		f.Message = "in " + policies.Label(position) + ", " + message
		f.Related = []toolhive.Ref{policies.Holder}
	}
	return f
}

// ofPolicy is inPolicy for a fault that the vMCP takes part in.
func ofPolicy(facts *facts.Facts, p *authz.Policy, identity, message string) finding.Finding {
	f := inPolicy(facts, p.Position, identity, message)
	f.Related = append(f.Related, facts.Config.Root)
	return f
}

func effectOf(p *authz.Policy) string {
	if p.Forbids {
		return "forbid"
	}
	return "permit"
}

// policyNameTopic is a name or a pattern in one policy.
func policyNameTopic(p *authz.Policy, name string) string {
	return finding.Key("policy", strconv.Itoa(p.Position), name)
}

var rateLimitsPath = toolhive.ConfigPath.Child("rateLimiting").Child("tools")

// awaitsDefinition reports whether a composite is still to come, which could have any name.
func awaitsDefinition(facts *facts.Facts) bool {
	return slices.ContainsFunc(facts.Config.Missing, func(m resolve.Missing) bool { return m.Ref.Kind == toolhive.KindDefinition })
}
