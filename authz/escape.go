package authz

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/surface"
)

// A Prober answers questions about single tools, for any caller and any arguments,
// within one limit of work. It is not safe for concurrent use.
type Prober struct {
	e *evaluator
	// byEra holds the answers of DependsOnEra.
	byEra map[class]bool
}

// Prober needs policies that can be evaluated: see Err.
func (p *Policies) Prober() *Prober {
	e := p.newEvaluator(nil)
	e.view = e.everyCaller(theArguments)
	return &Prober{e, map[class]bool{}}
}

// Exhausted reports whether the limit of work is reached. Every answer is false from then on.
func (p *Prober) Exhausted() bool { return p.e.exhausted() }

// Matches reports whether a name is like a pattern.
func (p *Prober) Matches(pattern Pattern, name string) bool { return p.e.matches(pattern, name) }

// Callable reports whether anybody may be able to call a tool.
func (p *Prober) Callable(tool Tool) bool { return p.e.verdict(tool).mayAllow && !p.e.exhausted() }

// DependsOnEra reports whether who may call a tool rests on its backend's era, which is not known.
func (p *Prober) DependsOnEra(t *surface.Tool) bool {
	stateless, differs := p.e.inStatelessEra(t)
	if !differs {
		return false
	}
	c := p.e.classOf(stateless)
	if _, known := p.byEra[c]; !known {
		handshake := p.e.backendTool(t)
		tellsApart := func(policy *Policy) bool { return p.e.policy(policy, stateless) != p.e.policy(policy, handshake) }
		p.byEra[c] = slices.ContainsFunc(p.e.Statements, tellsApart) && (p.Callable(stateless) || p.Callable(handshake))
	}
	return p.byEra[c]
}

// Depends reports whether a policy may or may not apply to a tool, by who calls it and with what.
func (p *Prober) Depends(policy *Policy, tool Tool) bool {
	return p.e.policy(policy, tool)&(isTrue|isFalse) == isTrue|isFalse
}

// NeverRestricts reports whether a policy holds back no call of a tool, given that no call has certain arguments.
func (p *Prober) NeverRestricts(policy *Policy, tool Tool, lacks func(argument string) bool) bool {
	p.e.lacks = lacks
	defer func() { p.e.lacks = nil }()
	lets := isTrue
	if policy.Forbids {
		lets = isFalse
	}
	return p.e.policy(policy, tool) == lets && !p.e.exhausted()
}

// Escapes reports whether some caller whom a policy keeps from the tool covered can call the tool other.
func (p *Prober) Escapes(policy *Policy, covered, other Tool) bool {
	return p.e.escapes(policy, covered, nil, other)
}

// escapes searches the values of the open terms, so that two policies which ask the
// same of a caller get the same answer. It takes different terms to be independent.
// Step is nil, or else the arguments with which the composite other runs the tool covered.
func (e *evaluator) escapes(p *Policy, covered Tool, step stepArguments, other Tool) bool {
	restricts, lets := isFalse, isTrue
	if p.Forbids {
		restricts, lets = isTrue, isFalse
	}
	e.undecided = nil
	onCovered := e.policyOnStep(p, covered, step)
	if onCovered&restricts == 0 {
		return false
	}
	onOther := e.policy(p, other)
	if onOther&lets == 0 || onCovered == onOther && e.undecided == nil {
		return false
	}
	if !e.verdict(other).mayAllow || !p.Forbids && e.verdict(covered).mustPermit || e.exhausted() {
		return false
	}
	next := e.undecided
	if next == nil {
		return true
	}
	defer delete(e.assumed, next)
	for _, value := range []outcomes{isTrue, isFalse} {
		e.assumed[next] = value
		if e.escapes(p, covered, step, other) {
			return true
		}
	}
	return false
}
