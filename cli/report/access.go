package report

import (
	"cmp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// An Authorization says whose list a vMCP with Cedar policies is shown with.
type Authorization string

// The values of Authorization.
const (
	ForAnonymous Authorization = "anonymous"
	ForClaims    Authorization = "claims"
	// NotApplied is for the list before authorization.
	NotApplied Authorization = "not-applied"
)

// access is what decides who gets a vMCP's tools.
type access struct {
	// policies and claims may each be nil.
	policies *authz.Policies
	claims   authz.Claims
	// note says whose list it is, as a sentence, if there are policies.
	note string
}

// Authorize leaves only what one caller gets: the anonymous one where the vMCP has no
// other, and else the one with claims, if they are not nil. WithAbsent adds the rest to Absent.
func (s *Served) Authorize(policies *authz.Policies, claims authz.Claims, withAbsent bool) {
	s.access = access{policies: policies, claims: claims}
	if policies == nil || s.Outcome != Serves {
		return
	}
	s.Authorization = NotApplied
	if !s.knowsCaller() {
		s.access.note = "These are the tools before authorization. Pass --claims to see what one caller gets."
		return
	}
	refusals, err := s.refusals(s.Surface)
	if err != nil {
		s.access.note = "These are the tools before authorization, since " + err.Error() + "."
		return
	}
	s.Authorization = ForClaims
	s.access.note = "These are the tools that the policies give a caller with those claims."
	if policies.Anonymous {
		s.Authorization = ForAnonymous
		s.access.note = "These are the tools that the policies give the anonymous caller, whom the vMCP takes everyone for."
	}
	for _, tool := range slices.Concat(s.Tools, s.BehindOptimizer) {
		tool.Reason = refusals[tool.Name]
		if withAbsent && tool.Reason != "" {
			s.Absent = append(s.Absent, tool)
		}
	}
	slices.SortStableFunc(s.Absent, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	refused := func(t Tool) bool { return refusals[t.Name] != "" }
	s.Tools = slices.DeleteFunc(s.Tools, refused)
	s.BehindOptimizer = slices.DeleteFunc(s.BehindOptimizer, refused)
	s.count()
}

func (s *Served) knowsCaller() bool {
	return s.access.claims != nil || cmp.Or(tooldiff.IncomingAuthOf(s.Surface.Config.VMCP).Type, toolhive.AuthAnonymous) == toolhive.AuthAnonymous
}

// refusals returns why the caller does not get each tool of a surface that it does not, by name.
func (s *Served) refusals(of *surface.Surface) (map[string]string, error) {
	if s.access.policies == nil {
		return map[string]string{}, nil
	}
	tools := of.Reachable()
	grants, err := s.access.policies.Grants(s.access.claims, tools)
	refusals := map[string]string{}
	for i, grant := range grants {
		if !grant.Listed {
			refusals[tools[i].Name] = grant.Refusal
		}
	}
	return refusals, err
}

func (s *Served) accessNotes() []string {
	if s.access.note == "" {
		return nil
	}
	return []string{s.access.note}
}
