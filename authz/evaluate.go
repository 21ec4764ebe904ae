package authz

import (
	"errors"
	"slices"

	"github.com/cedar-policy/cedar-go"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

const (
	// maxSteps bounds the work of one analysis, or of one caller's list. A step takes some 50 ns.
	maxSteps = 3_000_000
	// stepsPerTerm is the cost of asking Cedar at all, and stepsPerTool that of describing a tool to it.
	stepsPerTerm = 4
	stepsPerTool = 40
	// bytesPerStep is how many pairs of bytes a step of matching a pattern compares, at worst.
	bytesPerStep = 256
)

// ErrTooCostly is the error for policies that take too long to evaluate for a vMCP's tools.
var ErrTooCostly = errors.New("evaluating the policies for every tool is over vmcp-guard's limit of work")

// outcomes are the ways in which a condition can end. There is only one if every input is known.
type outcomes uint8

const (
	isTrue outcomes = 1 << iota
	isFalse
	fails
)

// A view says what an evaluation takes as given.
type view struct {
	// open are the inputs that are not known. A term that reads one may be true or false.
	open inputs
	// forgiving makes a term that reads an absent argument false, as if "has" guarded it.
	forgiving bool
	// lacks tells which arguments no call has, so that a term which reads only those is not open. It may be nil.
	lacks func(argument string) bool
}

// An evaluator evaluates one vMCP's policies for tool calls with no arguments. It is not safe for concurrent use.
type evaluator struct {
	*Policies
	view
	*caller
	// applicable are the policies that a verdict rests on. See narrowToCaller.
	applicable []*Policy
	// literals are those in the applicable policies. They are gathered when they are first needed.
	literals map[string]bool
	// current is the tool of the request, and tool its entity. That is made only when Cedar is asked.
	current Tool
	tool    cedar.Entity
	// step is set while a policy is evaluated for a composite's step, and arguments while Cedar is asked about that.
	step      stepArguments
	arguments cedar.RecordMap
	// results holds those of the terms that are the same for every tool.
	results map[*term]result
	// assumed holds values for terms that are open. Undecided is the first open term that was met and has none.
	assumed   map[*term]outcomes
	undecided *term
	// metOpenTerm is set by any open term.
	metOpenTerm bool
	// failure is Cedar's message for the last term that failed, and failedTerm is that term.
	failure    string
	failedTerm *term
	stepsLeft  int
}

type result struct {
	outcome outcomes
	failure string
}

// newEvaluator takes nil for a caller who is not known. It ignores claims where every caller is anonymous.
func (p *Policies) newEvaluator(claims Claims) *evaluator {
	e := &evaluator{Policies: p, results: map[*term]result{}, assumed: map[*term]outcomes{}, stepsLeft: maxSteps}
	e.applicable = p.Statements
	if p.Anonymous {
		claims = anonymousClaims()
	}
	e.caller = newCaller(claims, &p.Source, p.nestedClaims)
	return e
}

// everyCaller returns the view of any caller that the vMCP can have, with further inputs open.
func (e *evaluator) everyCaller(open inputs) view {
	if !e.Anonymous {
		open |= theCaller
	}
	return view{open: open}
}

// exhausted reports whether the limit of work is reached. Outcomes mean nothing from then on.
func (e *evaluator) exhausted() bool { return e.stepsLeft < 0 }

// Get implements cedar.EntityGetter. The request's own entities replace those that are declared.
func (e *evaluator) Get(uid cedar.EntityUID) (cedar.Entity, bool) {
	switch uid {
	case e.tool.UID:
		tool := e.tool
		tool.Attributes = e.withArguments(tool.Attributes)
		return tool, true
	case e.principal.UID:
		return e.principal, true
	case callAction.UID:
		return callAction, true
	}
	e.stepsLeft -= e.entities.weights[uid]
	entity, declared := e.entities.byUID[uid]
	return entity, declared && !e.exhausted()
}

// setTool makes the request one for a tool.
func (e *evaluator) setTool(tool Tool) {
	if tool == e.current {
		return
	}
	e.stepsLeft -= stepsPerTool + len(tool.Name)/16
	e.current = tool
	e.tool.UID = cedar.EntityUID{}
}

var callAction = cedar.Entity{
	UID:        cedar.NewEntityUID(actionType, CallTool),
	Attributes: cedar.NewRecord(cedar.RecordMap{"operation": cedar.String(CallTool)}),
}

// request describes the current tool to Cedar, and returns a call of it.
func (e *evaluator) request() cedar.Request {
	if e.tool.UID.IsZero() {
		parents := []cedar.EntityUID{cedar.NewEntityUID(serverType, cedar.String(e.server))}
		if e.current.Backend != "" {
			parents = append(parents, cedar.NewEntityUID(backendType, cedar.String(e.current.Backend)))
		}
		e.tool.Parents = cedar.NewEntityUIDSet(parents...)
		e.tool.UID = cedar.NewEntityUID(toolType, cedar.String(e.current.Name))
		e.tool.Attributes = attributesOf(e.current)
	}
	return cedar.Request{Principal: e.principal.UID, Action: callAction.UID, Resource: e.tool.UID, Context: e.withArguments(e.principal.Attributes)}
}

func attributesOf(tool Tool) cedar.Record {
	attributes := cedar.RecordMap{"name": cedar.String(tool.Name), "operation": cedar.String("call"), "feature": cedar.String("tool")}
	for _, aspect := range catalog.Aspects {
		if hint := tool.Hints.Get(aspect); hint != catalog.Unset {
			attributes[cedar.String(aspect.String())] = cedar.Boolean(hint == catalog.True)
		}
	}
	return cedar.NewRecord(attributes)
}

// policy returns how one policy can end for a tool.
func (e *evaluator) policy(p *Policy, tool Tool) outcomes {
	e.stepsLeft--
	if p.onlyTool != "" && p.onlyTool != tool.Name && e.open&theTool == 0 {
		return isFalse
	}
	e.setTool(tool)
	return e.evaluate(p.condition)
}

func (e *evaluator) evaluate(c *condition) outcomes {
	e.stepsLeft--
	switch {
	case e.exhausted():
		return isFalse
	case c.constant != 0:
		return c.constant
	case c.term != nil:
		return e.term(c.term)
	}
	undecided := e.undecided
	test := e.evaluate(c.test)
	possible := test & fails
	if test&isTrue != 0 {
		possible |= e.evaluate(c.ifTrue)
	}
	if test&isFalse != 0 {
		possible |= e.evaluate(c.ifFalse)
	}
	if possible == isTrue || possible == isFalse {
		e.undecided = undecided // The open terms in this condition make no difference.
	}
	return possible
}

func (e *evaluator) term(t *term) outcomes {
	if e.step != nil && t.reads&theArguments != 0 {
		return e.stepTerm(t)
	}
	open := t.reads & e.open
	if e.lacks != nil && !t.readsWholeContext && !slices.ContainsFunc(t.arguments, func(name string) bool { return !e.lacks(name) }) {
		open &^= theArguments
	}
	if open != 0 {
		return e.openTerm(t)
	}
	r, known := e.results[t]
	if !known {
		r = e.askCedar(t)
		if t.reads&theTool == 0 {
			e.results[t] = r
		}
	}
	if r.outcome != fails {
		return r.outcome
	}
	if e.forgiving && t.reads&theArguments != 0 {
		return isFalse
	}
	e.failure = r.failure
	e.failedTerm = t
	return fails
}

func (e *evaluator) openTerm(t *term) outcomes {
	e.metOpenTerm = true
	if assumed := e.assumed[t]; assumed != 0 {
		return assumed
	}
	// A term that reads the tool too cannot be given one value for two tools.
	if e.undecided == nil && t.reads&theTool == 0 {
		e.undecided = t
	}
	return isTrue | isFalse
}

func (e *evaluator) askCedar(t *term) result {
	e.stepsLeft -= stepsPerTerm + t.work + t.patternBytes*len(e.current.Name)/bytesPerStep
	if e.exhausted() {
		return result{outcome: isFalse}
	}
	decision, diagnostic := cedar.Authorize(t, e, e.request())
	switch {
	case len(diagnostic.Errors) > 0:
		return result{outcome: fails, failure: diagnostic.Errors[0].Message}
	case decision == cedar.Allow:
		return result{outcome: isTrue}
	default:
		return result{outcome: isFalse}
	}
}

// A verdict is what all the policies together can make of a call. Unlike plain
// Cedar, ToolHive denies it if any policy fails.
type verdict struct {
	mayAllow bool
	// mustPermit is set if some permit is sure to apply, whatever the other policies do.
	mustPermit bool
	// mayRefuse is set if some forbid may apply, or some policy may fail.
	mayRefuse bool
}

func (e *evaluator) verdict(tool Tool) verdict {
	var mayPermit, mustPermit, mayRefuse, mustRefuse bool
	for _, p := range e.applicable {
		possible := e.policy(p, tool)
		refusing := fails
		if p.Forbids {
			refusing |= isTrue
		} else {
			mayPermit = mayPermit || possible&isTrue != 0
			mustPermit = mustPermit || possible == isTrue
		}
		mayRefuse = mayRefuse || possible&refusing != 0
		mustRefuse = mustRefuse || possible&^refusing == 0
	}
	return verdict{mayAllow: mayPermit && !mustRefuse, mustPermit: mustPermit, mayRefuse: mayRefuse}
}
