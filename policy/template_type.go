// template-type guards against a template whose value cannot suit its place, so
// that calls of the composite fail. Package tmpltype does the reasoning.

package policy

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxTemplateSteps is the budget of one run of the rule. A usual template takes about ten.
const maxTemplateSteps = 4_000_000

var wantOfType = map[string]tmpltype.Want{
	"boolean": tmpltype.WantBoolean, "integer": tmpltype.WantInteger, "number": tmpltype.WantNumber,
	"array": tmpltype.WantArray, "object": tmpltype.WantObject,
}

// A conversion is the type to which the runtime converts an argument, and the tool that asks for it.
type conversion struct {
	schema *catalog.Node
	tool   *surface.Tool
	doubt  *Doubt
}

// A typeCheck is template-type at work on one workflow.
type typeCheck struct {
	*dataTypes
	found       *report
	checker     *tmpltype.Checker
	conversions map[*value]conversion
}

func templateType(facts *Facts) []Finding {
	var found report
	c := typeCheck{found: &found, checker: &tmpltype.Checker{Budget: maxTemplateSteps}, conversions: findConversions(facts)}
	for _, w := range facts.workflows {
		if len(w.Steps) > maxSteps {
			continue
		}
		c.dataTypes = &dataTypes{facts: facts, workflow: w}
		for i := range w.templates {
			t := &w.templates[i]
			if c.checker.Budget <= 0 {
				c.reportUnchecked(t, "this template and those after it are not type-checked.", "the vMCP's templates are too much work to check")
				return found.findings
			}
			if t.Err == nil && !t.unused {
				c.checkTemplate(t)
			}
		}
		for i := range w.literals {
			c.checkLiteral(&w.literals[i])
		}
	}
	return found.findings
}

func findConversions(facts *Facts) map[*value]conversion {
	conversions := map[*value]conversion{}
	for _, b := range facts.bindings() {
		if !b.converts || b.call.Target.Collision() != nil {
			continue
		}
		b.walk(func(v *value, schema *catalog.Node) {
			if v.templated && isConvertible(schema.Type) {
				conversions[v] = conversion{schema, b.tool, b.doubt}
			}
		})
	}
	return conversions
}

func isConvertible(jsonType string) bool {
	return jsonType == "integer" || jsonType == "number" || jsonType == "boolean"
}

// want returns what the runtime reads a template's text as.
func (c typeCheck) want(t *template) tmpltype.Want {
	switch t.site {
	case inCondition:
		return tmpltype.WantCondition
	case inCollection:
		return tmpltype.WantArray
	case inOutput:
		return wantOfType[t.outputType]
	default:
		if to, converted := c.conversions[t.argument]; converted {
			return wantOfType[to.schema.Type]
		}
		return tmpltype.WantText
	}
}

// query asks about a template, or a rewriting of it, in the template's place.
func (c typeCheck) query(t *template, parsed *tmpl.Template) tmpltype.Query {
	q := tmpltype.Query{Template: parsed, Data: c.dot(t), Want: c.want(t), KeepItems: t.site == inCollection}
	if condition := c.conditions[t.step]; c.isGuarded(t) && condition != nil && condition.Err == nil {
		q.Guard = condition
	}
	return q
}

func (c typeCheck) checkTemplate(t *template) {
	result := c.checker.Check(c.query(t, t.Template))
	if result.Items != nil {
		if c.items == nil {
			c.items = map[int]tmpltype.Type{}
		}
		c.items[t.step] = result.Items
	}
	switch {
	case result.Unfinished:
		c.reportUnchecked(t, "the template is not type-checked.", "it has too many branches to follow, and none of those that were followed works")
	case c.failureMatters(t, result):
		c.reportFailure(t, result)
	default:
		c.reportSlips(t, result.Slips)
	}
	c.checkBraces(t)
}

// failureMatters reports whether a result has a failure to report.
func (c typeCheck) failureMatters(t *template, result tmpltype.Result) bool {
	switch {
	case result.AlwaysFails:
		return true
	case result.Failure == nil:
		return false
	case result.Failure.Missing != nil:
		// A default is there to stand in for a missing value.
		return !t.fallback && !c.misreads(t)
	default:
		return !t.fallback || result.Failure.MixesNumbers
	}
}

// misreads reports whether a template has a wrong reference. What follows from the
// missing value is then no second fault.
func (c typeCheck) misreads(t *template) bool {
	if c.references == nil {
		c.references = newReferenceCheck(c.facts, c.workflow, &report{comparisons: maxComparisons})
	}
	return c.references.faults(t) > 0
}

func (c typeCheck) reportUnchecked(t *template, message, reason string) {
	c.add(t, "unchecked", Finding{Message: message, Remedy: "Simplify it.", Doubt: &Doubt{Reason: reason, NoEvidence: true}})
}

// add reports a finding about a template. F needs no place or key.
func (c typeCheck) add(t *template, detail string, f Finding) {
	f.Place = t.place
	f.Key = key(c.address(t.place), detail)
	c.found.add(f)
}

func (c typeCheck) reportFailure(t *template, result tmpltype.Result) {
	failure := result.Failure
	fixed := c.repair(t, t.Template)
	f := Finding{Remedy: remedyFor(failure, c.want(t), fixed), Fixes: rewriteFix(t, fixed, failure.MixesNumbers)}
	if failure.Node != nil {
		f.Message = fmt.Sprintf("in %s, %s", text.Quote(failure.Node.String()), failure.Reason)
	} else {
		f.Message = fmt.Sprintf("%s, and the template %s %s", c.demand(t), either(result.AlwaysFails, "always renders something else, such as", "can render"), failure.Reason)
	}
	if failure.Missing != nil {
		f.Message += fmt.Sprintf(" when %s is absent", text.Quote(describePath(failure.Missing)))
	}
	effect, sure := c.effect(t, result.AlwaysFails, failure.Node == nil)
	f.Message += ". " + effect
	f.Advisory = !sure
	if sure {
		f.Cure, f.Doubt = c.groundsOfFailure(t)
	}
	c.add(t, "", f)
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// demand says what a template's place needs, as a clause.
func (c typeCheck) demand(t *template) string {
	switch t.site {
	case inCondition:
		return "a condition must render as true or false"
	case inCollection:
		return "a collection must render as a JSON array"
	case inOutput:
		return fmt.Sprintf("this output must render as %s", c.want(t))
	default:
		return fmt.Sprintf("%s wants %s here", c.conversions[t.argument].tool, c.want(t))
	}
}

// effect says what follows from a failure, and whether that is sure to end every call.
// Rendered is set if the template runs, and its text is wrong.
func (c typeCheck) effect(t *template, always, rendered bool) (sentence string, sure bool) {
	calls := either(always, "Every call", "Some calls")
	if t.step < 0 {
		if t.fallback {
			return calls + " would get the default in its place.", false
		}
		return fmt.Sprintf("%s of %s would fail.", calls, text.Quote(c.Name)), always
	}
	step := &c.Steps[t.step]
	fails := either(rendered && t.argument != nil, "send a string, which the tool would refuse", "fail")
	switch {
	case continuesOnError(step):
		return fmt.Sprintf("Step %s would %s %s, and the composite would go on without it.", text.Quote(step.ID), either(always, "always", "sometimes"), fails), false
	case always && c.isGuarded(t):
		return fmt.Sprintf("Whenever its condition holds, step %s would %s.", text.Quote(step.ID), fails), false
	case always && t.inner:
		return fmt.Sprintf("Unless its collection is empty, step %s would %s.", text.Quote(step.ID), fails), false
	default:
		return fmt.Sprintf("%s of %s would %s.", calls, text.Quote(c.Name), fails), always
	}
}

// groundsOfFailure works out whether a sure failure rests on what backends list.
func (c typeCheck) groundsOfFailure(t *template) (Cure, *Doubt) {
	failsWith := func(types *dataTypes, want tmpltype.Want) bool {
		return c.checker.Check(tmpltype.Query{Template: t.Template, Data: types.dot(t), Want: want}).AlwaysFails
	}
	ownWant := c.want(t)
	if t.argument != nil {
		ownWant = tmpltype.WantText
	}
	if failsWith(&dataTypes{facts: c.facts, workflow: c.workflow, withoutTools: true}, ownWant) {
		return InPlace, nil
	}
	var doubt *Doubt
	types := &dataTypes{facts: c.facts, workflow: c.workflow}
	if !failsWith(types, ownWant) {
		doubt = c.conversions[t.argument].doubt
	}
	for _, call := range types.callsRead {
		doubt = cmp.Or(doubt, c.facts.doubtOfTool(call.Target, call.ByName))
	}
	if c.checker.Budget <= 0 {
		doubt = &Doubt{Reason: "the vMCP's templates are too much work to check", NoEvidence: true}
	}
	return InAnyObject, doubt
}

// checkLiteral checks a string that has no action, in a place where a template may stand.
func (c typeCheck) checkLiteral(t *template) {
	if t.unused {
		return
	}
	// An argument has no conversion here: a literal is checked against the whole of its schema elsewhere.
	want := c.want(t)
	if want.Accepts(t.source) {
		c.checkBraces(t)
		return
	}
	effect, sure := c.effect(t, true, true)
	fixed := c.repair(t, tmpl.Parse(c.braced(t)))
	f := Finding{
		Message: fmt.Sprintf("%s, and this one is always %s. %s", c.demand(t), text.Quote(t.source), effect),
		Remedy:  "Write it as a template, such as " + text.Quote(exampleOf(want)) + ".",
		Fixes:   rewriteFix(t, fixed, true), Advisory: !sure, Cure: InPlace,
	}
	if fixed != "" {
		f.Remedy = writeRemedy(fixed)
	}
	c.add(t, "", f)
}

func continuesOnError(step *toolhive.Step) bool { return step.OnError.Action == "continue" }
