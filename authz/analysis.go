package authz

import (
	"iter"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

const (
	// maxExamples is how many of the tools that a policy fails for are named.
	maxExamples = 3
	// maxReported bounds each list in an Analysis.
	maxReported = 100
)

// An Analysis is what the policies do to a vMCP's tools, whoever the caller is.
type Analysis struct {
	// Err is ErrTooCostly or nil. If it is set, nothing else is.
	Err error
	// Tools counts those that are served, and Uncallable those of them that nobody can call with any arguments.
	Tools, Uncallable int
	// Scopes are in the order of the policies.
	Scopes []Scope
	// Unmatched holds the text of each pattern that no served name is like.
	Unmatched map[string]bool
	Failures  []Failure
	Bypasses  []Bypass
}

// A Scope says whether a policy can apply to any tool call at all.
type Scope int8

// The scopes.
const (
	// NoTools is for a policy about prompts, resources or another server.
	NoTools Scope = iota
	// OtherCallers is for one that could apply, but never to the anonymous caller, who is the only one.
	OtherCallers
	SomeTools
)

// A Failure is a policy that ends in an error for some tools, which ToolHive then does not list.
type Failure struct {
	Position int
	// Absent is the attribute that it reads and does not find, if that is the error.
	// Predicate says what the policy does in any case, as in "fails (...)".
	Absent, Predicate string
	Tools             int
	Examples          []string
	// EveryCaller is set unless it fails only for some callers.
	EveryCaller bool
}

// A Bypass is a step that runs a tool for callers whom a policy keeps from that tool, or with arguments that it forbids.
type Bypass struct {
	// These are positions: in the policies, in the surface's composites, and in that composite's calls.
	Policy, Composite, Call int
	// Arguments are those by which a forbid limits the tool, if it reads any.
	Arguments []string
}

// Analyze needs policies that can be evaluated: see Err.
func (p *Policies) Analyze(s *surface.Surface) *Analysis {
	e := p.newEvaluator(nil)
	a := &Analysis{}
	a.findScopes(e)
	a.evaluateClasses(e, a.classify(e, s))
	a.findBypasses(e, s)
	if e.exhausted() {
		return &Analysis{Err: ErrTooCostly}
	}
	return a
}

// servedTools yields the tools that policies apply to.
func (p *Policies) servedTools(s *surface.Surface) iter.Seq[Tool] {
	return func(yield func(Tool) bool) {
		for served := range s.EachReachable {
			if !isBuiltIn(served) && !yield(p.ToolOf(served)) {
				return
			}
		}
	}
}

func (a *Analysis) findScopes(e *evaluator) {
	for _, p := range e.Statements {
		scope := NoTools
		e.view = view{open: theCaller | theArguments | theTool}
		if e.policy(p, Tool{}) != isFalse {
			scope = OtherCallers
		}
		e.view = e.everyCaller(theArguments | theTool)
		if e.policy(p, Tool{}) != isFalse {
			scope = SomeTools
		}
		a.Scopes = append(a.Scopes, scope)
	}
}

// members are the served tools of one class.
type members struct {
	first    Tool
	count    int
	examples []string
}

// classify counts the served tools, and returns their classes in the order in which they are met.
func (a *Analysis) classify(e *evaluator, s *surface.Surface) []*members {
	a.Unmatched = map[string]bool{}
	for _, pattern := range e.patterns {
		a.Unmatched[pattern.Text] = true
	}
	var classes []*members
	byClass := map[class]*members{}
	for tool := range e.servedTools(s) {
		if e.exhausted() {
			return nil
		}
		c := e.classOf(tool)
		m := byClass[c]
		if m == nil {
			m = &members{first: tool}
			byClass[c] = m
			classes = append(classes, m)
			for i, pattern := range e.patterns {
				if c.matches[i] != 0 {
					delete(a.Unmatched, pattern.Text)
				}
			}
		}
		a.Tools++
		m.count++
		if len(m.examples) < text.Room(maxExamples) {
			m.examples = append(m.examples, tool.Name)
		}
	}
	return classes
}

func (a *Analysis) evaluateClasses(e *evaluator, classes []*members) {
	for _, m := range classes {
		if e.exhausted() {
			return
		}
		e.view = e.everyCaller(theArguments)
		if !e.verdict(m.first).mayAllow {
			a.Uncallable += m.count
		}
		for _, p := range e.Statements {
			e.view = e.everyCaller(0)
			possible := e.policy(p, m.first)
			failure := e.failure
			if possible&fails != 0 && (e.failedTerm.reads&theArguments == 0 || e.hidesForWantOfArguments(p, m.first, possible)) {
				a.addFailure(p, m, failure, possible == fails)
			}
		}
	}
	slices.SortFunc(a.Failures, func(x, y Failure) int { return x.Position - y.Position })
}

// hidesForWantOfArguments reports whether a policy that fails on an absent argument takes
// a tool off a list. A permit that needs an argument would not list the tool in any case.
func (e *evaluator) hidesForWantOfArguments(p *Policy, tool Tool, possible outcomes) bool {
	e.forgiving = true
	guarded := e.verdict(tool)
	return guarded.mayAllow && (p.Forbids || possible == fails || guarded.mustPermit || e.policy(p, tool)&isTrue != 0)
}

func (a *Analysis) addFailure(p *Policy, m *members, message string, everyCaller bool) {
	i := slices.IndexFunc(a.Failures, func(f Failure) bool { return f.Position == p.Position })
	if i < 0 && len(a.Failures) == maxReported {
		return
	}
	if i < 0 {
		i = len(a.Failures)
		a.Failures = append(a.Failures, Failure{
			Position: p.Position, Absent: absentIn(message), Predicate: describeFailure(message), EveryCaller: true,
		})
	}
	f := &a.Failures[i]
	f.Tools += m.count
	f.EveryCaller = f.EveryCaller && everyCaller
	f.Examples = append(f.Examples, m.examples[:min(len(m.examples), text.Room(maxExamples)-len(f.Examples))]...)
}

// findBypasses reports each tool of a composite once.
func (a *Analysis) findBypasses(e *evaluator, s *surface.Surface) {
	e.view = e.everyCaller(theArguments)
	readsArguments := e.reads(theArguments)
	for i, c := range s.Composites {
		if c.Dropped != surface.Kept {
			continue
		}
		settled := map[string]bool{}
		for j := range c.Calls {
			name := c.Calls[j].Target.Name
			if settled[name] || e.exhausted() || len(a.Bypasses) == maxReported {
				continue
			}
			p := e.bypassedBy(c, &c.Calls[j])
			// Another step may call the same tool with other arguments.
			settled[name] = p != nil || !readsArguments
			if p == nil {
				continue
			}
			bypass := Bypass{Policy: p.Position, Composite: i, Call: j}
			if p.Forbids {
				bypass.Arguments = text.Distinct(p.Arguments)
			}
			a.Bypasses = append(a.Bypasses, bypass)
		}
	}
}

// bypassedBy returns the first policy that a step gets past, or nil. It looks
// at every forbid, and at each permit that leaves the step's tool out by name.
func (e *evaluator) bypassedBy(c *surface.Composite, call *surface.Call) *Policy {
	covered, composite := e.backendTool(call.Target), Tool{Name: c.Name, Hints: c.Hints}
	arguments := sync.OnceValue(func() stepArguments { return argumentsOf(call) })
	for _, p := range e.Statements {
		e.stepsLeft -= 1 + len(p.Tools)/8
		var step stepArguments
		if p.Forbids && len(p.Arguments) > 0 {
			step = arguments()
		}
		if (p.Forbids || slices.Contains(p.Tools, covered.Name)) && e.escapes(p, covered, step, composite) {
			return p
		}
	}
	return nil
}
