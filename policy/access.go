// What the rules about Cedar policies and rate limits share.

package policy

import (
	"slices"
	"strconv"
	"sync"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// access is the part of Facts about who may call what.
type access struct {
	// policies is nil if there are none.
	policies *authz.Policies
	// analysis returns nil if there are no policies that can be evaluated.
	analysis func() *authz.Analysis
	// formerNames returns the served tools by each other name that someone may know them by.
	formerNames func() map[string][]surface.Served
	// renames returns the served tools that the change under review renames, by the name that they had.
	renames func() map[string][]surface.Served
	// misnamings returns the restrictions that miss a tool for its name. Complete is false past the limit of work.
	misnamings func() (found []misnaming, complete bool)
	// sharers returns the other vMCPs that use the same policies.
	sharers func() []*resolve.Config
}

func newAccess(facts *Facts, in Input) access {
	return access{
		policies: in.Policies,
		analysis: sync.OnceValue(func() *authz.Analysis {
			if in.Policies == nil || in.Policies.Err() != nil {
				return nil
			}
			return in.Policies.Analyze(in.Surface)
		}),
		formerNames: once(facts.indexFormerNames),
		renames:     once(func() map[string][]surface.Served { return indexRenames(in.Renamed, in.Surface) }),
		misnamings:  sync.OnceValues(facts.findMisnamings),
		sharers:     once(facts.findSharers),
	}
}

// analyzed returns the analysis of the policies, or nil if there is none to go by.
func (facts *Facts) analyzed() *authz.Analysis {
	if a := facts.access.analysis(); a != nil && a.Err == nil {
		return a
	}
	return nil
}

// inPolicy returns a finding about the text of one policy string.
func (facts *Facts) inPolicy(position int, identity, message string) Finding {
	policies := facts.access.policies
	f := Finding{Place: policies.At(position), Key: identity, Message: message}
	if policies.ConfigMap != nil {
		f.Message = "in " + policies.Label(position) + ", " + message
		f.Related = []toolhive.Ref{policies.Holder}
	}
	return f
}

// ofPolicy is inPolicy for a fault that the vMCP takes part in.
func (facts *Facts) ofPolicy(p *authz.Policy, identity, message string) Finding {
	f := facts.inPolicy(p.Position, identity, message)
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
	return key("policy", strconv.Itoa(p.Position), name)
}

var rateLimitsPath = toolhive.ConfigPath.Child("rateLimiting").Child("tools")

// rateLimits returns the vMCP's limits on single tools.
func (facts *Facts) rateLimits() []toolhive.ToolRateLimit {
	if limiting := facts.Config.VMCP.Spec.Config.RateLimiting; limiting != nil {
		return limiting.Tools
	}
	return nil
}

// limitedTools returns the position of the rate limit for each name that has one.
func (facts *Facts) limitedTools() map[string]int {
	positions := map[string]int{}
	for i, limit := range facts.rateLimits() {
		positions[limit.Name] = i
	}
	return positions
}

// holdsName reports whether a backend tool or a composite has that final name, served or not.
func (facts *Facts) holdsName(name string) bool {
	return facts.Named(name) != nil || facts.compositeNamed(name) != nil
}

func (facts *Facts) compositeNamed(name string) *surface.Composite {
	i := slices.IndexFunc(facts.Composites, func(c *surface.Composite) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return facts.Composites[i]
}

// awaitsDefinition reports whether a composite is still to come, which could have any name.
func (facts *Facts) awaitsDefinition() bool {
	return slices.ContainsFunc(facts.Config.Missing, func(m resolve.Missing) bool { return m.Ref.Kind == toolhive.KindDefinition })
}
