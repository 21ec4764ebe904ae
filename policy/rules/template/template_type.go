package template

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// maxTemplateSteps is the budget of one run of the rule. A usual template takes about ten.
const maxTemplateSteps = 4_000_000

// A conversion is the type to which the runtime converts an argument, and the tool that asks for it.
type conversion struct {
	schema *catalog.Node
	tool   *surface.Tool
	doubt  *finding.Doubt
}

// A typeCheck is template-type at work on one workflow.
type typeCheck struct {
	*dataTypes
	found       *finding.Report
	checker     *tmpltype.Checker
	conversions map[*tree.Value]conversion
}

// Type is the rule template-type. It guards against a template whose value cannot suit its place, so
// that calls of the composite fail. Package tmpltype does the reasoning.
func Type(facts *facts.Facts) []finding.Finding {
	var found finding.Report
	c := typeCheck{found: &found, checker: &tmpltype.Checker{Budget: maxTemplateSteps}, conversions: findConversions(facts)}
	for _, w := range facts.Workflows {
		if len(w.Steps) > workflow.MaxSteps {
			continue
		}
		c.dataTypes = &dataTypes{facts: facts, Workflow: w}
		for i := range w.Templates {
			t := &w.Templates[i]
			if c.checker.Budget <= 0 {
				c.reportUnchecked(t, "this template and those after it are not type-checked.", "the vMCP's templates are too much work to check")
				return found.Findings()
			}
			if t.Err == nil && !t.Unused {
				c.checkTemplate(t)
			}
		}
		for i := range w.Literals {
			c.checkLiteral(&w.Literals[i])
		}
	}
	return found.Findings()
}

func findConversions(facts *facts.Facts) map[*tree.Value]conversion {
	conversions := map[*tree.Value]conversion{}
	for _, b := range facts.Bindings() {
		if !b.Converts || b.Call.Target.Collision() != nil {
			continue
		}
		b.Walk(func(v *tree.Value, schema *catalog.Node) {
			if v.Templated && isConvertible(schema.Type) {
				conversions[v] = conversion{schema, b.Tool, b.Doubt}
			}
		})
	}
	return conversions
}

func isConvertible(jsonType string) bool {
	return jsonType == "integer" || jsonType == "number" || jsonType == "boolean"
}

// want returns what the runtime reads a template's text as.
func (c typeCheck) want(t *workflow.Template) tmpltype.Want {
	switch t.Site {
	case workflow.InCondition:
		return tmpltype.WantCondition
	case workflow.InCollection:
		return tmpltype.WantArray
	case workflow.InOutput:
		return tmpltype.WantOf(t.OutputType)
	default:
		if to, converted := c.conversions[t.Argument]; converted {
			return tmpltype.WantOf(to.schema.Type)
		}
		return tmpltype.WantText
	}
}

// query asks about a template, or a rewriting of it, in the template's place.
func (c typeCheck) query(t *workflow.Template, parsed *tmpl.Template) tmpltype.Query {
	q := tmpltype.Query{Template: parsed, Data: c.dot(t), Want: c.want(t), KeepItems: t.Site == workflow.InCollection}
	if condition := c.Conditions[t.StepIndex]; c.IsGuarded(t) && condition != nil && condition.Err == nil {
		q.Guard = condition
	}
	return q
}

func (c typeCheck) checkTemplate(t *workflow.Template) {
	result := c.checker.Check(c.query(t, t.Template))
	if result.Items != nil {
		if c.items == nil {
			c.items = map[int]tmpltype.Type{}
		}
		c.items[t.StepIndex] = result.Items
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
func (c typeCheck) failureMatters(t *workflow.Template, result tmpltype.Result) bool {
	switch {
	case result.AlwaysFails:
		return true
	case result.Failure == nil:
		return false
	case result.Failure.Missing != nil:
		// A default is there to stand in for a missing value.
		return !t.Fallback && !c.misreads(t)
	default:
		return !t.Fallback || result.Failure.MixesNumbers
	}
}

// misreads reports whether a template has a wrong reference. What follows from the
// missing value is then no second fault.
func (c typeCheck) misreads(t *workflow.Template) bool {
	if c.references == nil {
		c.references = newReferenceCheck(c.facts, c.Workflow, &finding.Report{})
	}
	return c.references.faults(t) > 0
}

func (c typeCheck) reportUnchecked(t *workflow.Template, message, reason string) {
	c.add(t, "unchecked", finding.Finding{Message: message, Remedy: "Simplify it.", Doubt: &finding.Doubt{Reason: reason, NoEvidence: true}})
}

// add reports a finding about a template. F needs no place or key.
func (c typeCheck) add(t *workflow.Template, detail string, f finding.Finding) {
	f.Place = t.Place
	f.Key = finding.Key(c.Address(t.Place), detail)
	c.found.Add(f)
}

func (c typeCheck) reportFailure(t *workflow.Template, result tmpltype.Result) {
	failure := result.Failure
	fixed := c.repair(t, t.Template)
	f := finding.Finding{Remedy: remedyFor(failure, c.want(t), fixed), Fixes: rewriteFix(t, fixed, failure.MixesNumbers)}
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
func (c typeCheck) demand(t *workflow.Template) string {
	switch t.Site {
	case workflow.InCondition:
		return "a condition must render as true or false"
	case workflow.InCollection:
		return "a collection must render as a JSON array"
	case workflow.InOutput:
		return fmt.Sprintf("this output must render as %s", c.want(t))
	default:
		return fmt.Sprintf("%s wants %s here", c.conversions[t.Argument].tool, c.want(t))
	}
}

// effect says what follows from a failure, and whether that is sure to end every call.
// Rendered is set if the template runs, and its text is wrong.
func (c typeCheck) effect(t *workflow.Template, always, rendered bool) (sentence string, sure bool) {
	calls := either(always, "Every call", "Some calls")
	fails := either(rendered && t.Argument != nil, "send a string, which the tool would refuse", "fail")
	switch shield := c.ShieldOf(t); {
	case shield == workflow.Default:
		return calls + " would get the default in its place.", false
	case shield == workflow.GoesOn:
		return fmt.Sprintf("Step %s would %s %s, and the composite would go on without it.", text.Quote(c.Steps[t.StepIndex].ID), either(always, "always", "sometimes"), fails), false
	case shield == workflow.Condition && always:
		return fmt.Sprintf("Whenever its condition holds, step %s would %s.", text.Quote(c.Steps[t.StepIndex].ID), fails), false
	case shield == workflow.Loop && always:
		return fmt.Sprintf("Unless its collection is empty, step %s would %s.", text.Quote(c.Steps[t.StepIndex].ID), fails), false
	default:
		return fmt.Sprintf("%s of %s would %s.", calls, text.Quote(c.Name), fails), always
	}
}

// groundsOfFailure works out whether a sure failure rests on what backends list.
func (c typeCheck) groundsOfFailure(t *workflow.Template) (finding.Cure, *finding.Doubt) {
	failsWith := func(types *dataTypes, want tmpltype.Want) bool {
		return c.checker.Check(tmpltype.Query{Template: t.Template, Data: types.dot(t), Want: want}).AlwaysFails
	}
	ownWant := c.want(t)
	if t.Argument != nil {
		ownWant = tmpltype.WantText
	}
	if failsWith(&dataTypes{facts: c.facts, Workflow: c.Workflow, withoutTools: true}, ownWant) {
		return finding.InPlace, nil
	}
	var doubt *finding.Doubt
	types := &dataTypes{facts: c.facts, Workflow: c.Workflow}
	if !failsWith(types, ownWant) {
		doubt = c.conversions[t.Argument].doubt
	}
	for _, call := range types.callsRead {
		doubt = cmp.Or(doubt, c.facts.DoubtOfTool(call.Target, call.ByName))
	}
	if c.checker.Budget <= 0 {
		doubt = &finding.Doubt{Reason: "the vMCP's templates are too much work to check", NoEvidence: true}
	}
	return finding.InAnyObject, doubt
}

// checkLiteral checks a string that has no action, in a place where a template may stand.
func (c typeCheck) checkLiteral(t *workflow.Template) {
	if t.Unused {
		return
	}
	// An argument has no conversion here: a literal is checked against the whole of its schema elsewhere.
	want := c.want(t)
	if want.Accepts(t.Source) {
		c.checkBraces(t)
		return
	}
	effect, sure := c.effect(t, true, true)
	fixed := c.repair(t, tmpl.Parse(c.braced(t)))
	f := finding.Finding{
		Message: fmt.Sprintf("%s, and this one is always %s. %s", c.demand(t), text.Quote(t.Source), effect),
		Remedy:  "Write it as a template, such as " + text.Quote(exampleOf(want)) + ".",
		Fixes:   rewriteFix(t, fixed, true), Advisory: !sure, Cure: finding.InPlace,
	}
	if fixed != "" {
		f.Remedy = writeRemedy(fixed)
	}
	c.add(t, "", f)
}
