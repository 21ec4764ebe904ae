package template

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// What the runtime puts in a template's data.
var (
	dataKeys        = []string{"params", "steps", "forEach", "workflow", "vars"}
	stepKeys        = []string{"output", "status", "content", "error"}
	elicitationKeys = []string{"action", "content", "skipped"}
	loopKeys        = []string{"iterations", "count", "completed", "failed"}
	// contentKey matches the keys of the output of a tool that gives no structured content.
	contentKey = regexp.MustCompile(`^((text|resource)(_\d+)?|image_\d+)$`)
)

// A referenceCheck finds the wrong references of one workflow.
type referenceCheck struct {
	facts *facts.Facts
	*workflow.Workflow
	found *finding.Report
	// counting is set while faults are only counted, in count.
	counting bool
	count    int
	// upstream holds, for each step asked about, the steps that it waits for.
	upstream map[int][]bool
	// conditionGuards holds what the conditions of steps test.
	conditionGuards map[int]*tmpl.Guards
	// types checks the templates that fixes would write.
	types typeCheck
}

// A use is one reference in one template.
type use struct {
	*workflow.Template
	tmpl.Ref
}

// A misread says what is wrong with a reference.
type misread struct {
	// problem is a clause that follows "but".
	problem string
	// effect replaces the usual sentence about "<no value>".
	effect string
	remedy string
	// candidates are the keys of which the wrong one may be a misspelling.
	candidates iter.Seq[string]
	fixes      []finding.Fix
	doubt      *finding.Doubt
}

func newReferenceCheck(facts *facts.Facts, w *workflow.Workflow, found *finding.Report) *referenceCheck {
	return &referenceCheck{facts: facts, Workflow: w, found: found}
}

// Reference is the rule template-reference. It guards against a template that reads a value which is
// not there. The runtime renders it as "<no value>", and sends that.
func Reference(facts *facts.Facts) []finding.Finding {
	var found finding.Report
	checker := &tmpltype.Checker{Budget: maxTemplateSteps}
	for _, w := range facts.Workflows {
		if len(w.Templates) == 0 || len(w.Steps) > workflow.MaxSteps {
			continue
		}
		c := newReferenceCheck(facts, w, &found)
		c.types = typeCheck{dataTypes: &dataTypes{facts: facts, Workflow: w}, checker: checker}
		for i := range w.Templates {
			c.checkTemplate(&w.Templates[i])
		}
	}
	return found.Findings()
}

// faults counts the wrong references of a template, and reports none.
func (c *referenceCheck) faults(t *workflow.Template) int {
	c.counting = true
	c.count = 0
	c.checkTemplate(t)
	return c.count
}

func (c *referenceCheck) checkTemplate(t *workflow.Template) {
	for _, ref := range t.Refs {
		c.check(use{t, ref})
	}
}

// report is about the first n keys of a reference. It calls describe only for a fault that is new.
func (c *referenceCheck) report(u use, n int, describe func() misread) {
	c.count++
	if c.counting || c.found.Full() {
		return
	}
	read := "." + strings.Join(u.Keys[:n], ".")
	if !c.found.First(finding.PlaceTopic(u.Place), read) {
		return
	}
	m := describe()
	if m.candidates != nil {
		near := c.found.Suggest(u.Keys[n-1], m.candidates)
		m.remedy = near.Or(m.remedy)
		if near.Name != "" {
			m.fixes = c.rewrite(u, near.Certain, func() string { return u.RenameKey(u.Keys[:n], near.Name) })
		}
	}
	f := finding.Finding{
		Place: u.Place, Key: finding.Key(c.Address(u.Place), read), Remedy: m.remedy, Fixes: m.fixes, Doubt: m.doubt,
		Message: fmt.Sprintf("the template reads %s, but %s. %s", text.Quote(read), m.problem, cmp.Or(m.effect, u.effect())),
	}
	// The keys up to a step's output are the composite's own. The fields of the output are a tool's.
	if n < 4 || u.Keys[0] == "params" {
		f.Cure = finding.InPlace
	}
	c.found.Add(f)
}

func (u use) effect() string {
	switch {
	case !u.Unguarded:
		return "It would always be empty."
	case u.Argument != nil:
		return `The step would send "<no value>".`
	default:
		return `It would render as "<no value>".`
	}
}

// rewrite returns the fix that writes another template, if the budget allows and that one is sound.
func (c *referenceCheck) rewrite(u use, certain bool, source func() string) []finding.Fix {
	if !c.types.affordsRewrite(u.Source) {
		return nil
	}
	fixed := source()
	if !c.types.isSafeRewrite(u.Template, fixed) {
		return nil
	}
	return rewriteFix(u.Template, fixed, certain)
}

// expect reports the nth key unless it is one of known.
func (c *referenceCheck) expect(u use, n int, owner string, known []string) {
	if len(u.Keys) < n || slices.Contains(known, u.Keys[n-1]) {
		return
	}
	c.report(u, n, func() misread {
		return misread{problem: fmt.Sprintf("%s has only %s", owner, text.QuoteChoices(known)), remedy: "Read one of those.", candidates: slices.Values(known)}
	})
}

func (c *referenceCheck) check(u use) {
	c.expect(u, 1, "a template's data", dataKeys)
	if len(u.Keys) < 2 {
		return
	}
	switch {
	case u.Keys[0] == "params":
		c.checkParameter(u)
	case u.Keys[0] == "steps":
		c.checkStep(u)
	case u.Keys[0] == "forEach" && u.Inner:
		c.expect(u, 2, "this loop", []string{cmp.Or(c.Steps[u.StepIndex].ItemVar, "item"), "index"})
	case u.Keys[0] == "forEach":
		c.report(u, 1, func() misread {
			return misread{problem: "that exists only in the inner step of a forEach", remedy: "Move it there."}
		})
	}
}

func (c *referenceCheck) checkParameter(u use) {
	name := u.Keys[1]
	parameters := c.Params.Node
	declared := parameters.Property(name)
	switch {
	case c.Params.IsRequired[name] || parameters.Open:
	case declared == nil:
		c.report(u, 2, func() misread {
			return misread{
				problem: fmt.Sprintf("%s declares no such parameter", text.Quote(c.Name)),
				remedy:  "Declare it under parameters.properties.", candidates: parameters.Keys,
			}
		})
	case !declared.Default && u.Unguarded && u.Site != workflow.InCondition && !u.Fallback && !c.conditionTests(u):
		c.report(u, 2, func() misread {
			return misread{
				problem: "that parameter is optional and has no default, and a caller may leave it out",
				remedy:  "Add it to parameters.required, give it a default, or guard it with {{if}}.",
				fixes:   finding.PossibleFix(finding.Append(c.Place.Child("parameters").Child("required"), name)),
			}
		})
	}
	c.checkFields(u, 3, declared, nil)
}

// conditionTests reports whether the step's condition tests what u reads.
func (c *referenceCheck) conditionTests(u use) bool {
	condition := c.Conditions[u.StepIndex]
	if condition == nil {
		return false
	}
	if c.conditionGuards[u.StepIndex] == nil {
		if c.conditionGuards == nil {
			c.conditionGuards = map[int]*tmpl.Guards{}
		}
		c.conditionGuards[u.StepIndex] = &tmpl.Guards{}
		c.conditionGuards[u.StepIndex].Add(condition.Refs)
	}
	return c.conditionGuards[u.StepIndex].Cover(u.Ref)
}

func (c *referenceCheck) checkStep(u use) {
	i, known := c.IDs[u.Keys[1]]
	switch {
	case !known:
		c.report(u, 2, func() misread {
			return misread{problem: "no step has that id", remedy: "Name a step of this composite.", candidates: maps.Keys(c.IDs)}
		})
		return
	case u.StepIndex == i:
		c.report(u, 2, func() misread {
			return misread{problem: "a step cannot read its own result", remedy: "Name an earlier step."}
		})
		return
	case u.StepIndex >= 0 && !c.waitsFor(u.StepIndex)[i]:
		c.report(u, 2, func() misread { return c.missingDependency(u.StepIndex, i) })
	}
	c.expect(u, 3, "a step's result", stepKeys)
	if len(u.Keys) < 4 || u.Keys[2] != "output" {
		return
	}
	if c.LacksDefaultResult(u.Ref) && !c.IsRefusedAtStart(u.Template, u.Ref) && u.Unguarded && !u.Fallback && !c.IsGuarded(u.Template) && !c.Steps[i].Is(toolhive.StepForEach) {
		c.report(u, 4, func() misread {
			return misread{
				problem: fmt.Sprintf("step %s can be skipped, and its defaultResults lack that field", text.Quote(u.Keys[1])),
				remedy:  "Add it there, or guard the template with {{if}}.",
			}
		})
	}
	c.checkSkippedByAnswer(u, i)
	switch step := &c.Steps[i]; {
	case step.Skippable() && c.DefaultResults(i)[u.Keys[3]] && !u.Unguarded:
		// A field that only a skipped step has is a way to test for the skip.
	case step.Is(toolhive.StepElicitation):
		c.expect(u, 4, "an elicitation's output", elicitationKeys)
	case step.Is(toolhive.StepForEach):
		c.expect(u, 4, "a loop's output", loopKeys)
	default:
		c.checkToolOutput(u, c.CallAt(i))
	}
}

// missingDependency describes a step that reads another on which it does not depend.
func (c *referenceCheck) missingDependency(reader, read int) misread {
	readerID := text.Quote(c.Steps[reader].ID)
	readID := text.Quote(c.Steps[read].ID)
	m := misread{
		problem: fmt.Sprintf("step %s does not depend on %s, and only dependsOn orders steps", readerID, readID),
		remedy:  fmt.Sprintf("Add %s to its dependsOn.", readID),
	}
	earlier := c.Level(read) < c.Level(reader)
	if earlier {
		m.problem = fmt.Sprintf("step %s does not depend on %s", readerID, readID)
		m.effect = fmt.Sprintf("It works today, but only because %s happens to run a level earlier, which an edit to other steps could change.", readID)
	}
	if c.waitsFor(read)[reader] {
		m.remedy = fmt.Sprintf("Reorder the two: %s waits for %s.", readID, readerID)
		return m
	}
	dependsOn := c.Place.Child("steps").At(reader).Child("dependsOn")
	m.fixes = finding.CertainFix(finding.Append(dependsOn, c.Steps[read].ID))
	return m
}

func (c *referenceCheck) checkToolOutput(u use, call *surface.Call) {
	if call == nil || call.Target == nil {
		return
	}
	listed := call.Target.Listed
	if listed.Output != "" {
		c.checkFields(u, 4, c.facts.Schema(listed.Output), call)
		return
	}
	// A tool with no schemas at all was most likely declared without them.
	if listed.Input == "" || u.Keys[3] == "text" || contentKey.MatchString(u.Keys[3]) {
		return
	}
	c.report(u, 4, func() misread {
		parsed := "(fromJson " + tmpl.Path(append(slices.Clip(u.Keys[:3]), "text")) + ")"
		return misread{
			problem: fmt.Sprintf(`%s has no output schema, so it most likely answers in text, and its output then has only "text"`, call.Target),
			remedy:  fmt.Sprintf("If that text is JSON, read %s.", text.Quote(parsed+"."+u.Keys[3])),
			fixes:   c.rewrite(u, false, func() string { return u.ReplacePath(u.Keys[:4], parsed+"."+u.Keys[3]) }),
			doubt:   c.facts.DoubtOfTool(call.Target, call.ByName),
		}
	})
}

// checkFields checks a reference's keys from the nth on against a schema: that of a
// call's output or, if call is nil, of a parameter.
func (c *referenceCheck) checkFields(u use, n int, schema *catalog.Node, call *surface.Call) {
	for n <= len(u.Keys) && schema.Property(u.Keys[n-1]) != nil {
		schema = schema.Property(u.Keys[n-1])
		n++
	}
	if n > len(u.Keys) || !schema.Lacks(u.Keys[n-1]) || len(schema.Properties) == 0 {
		return
	}
	c.report(u, n, func() misread {
		m := misread{remedy: "Read one of those.", candidates: schema.Keys}
		owner := "the schema of that parameter"
		if call != nil {
			owner = "the output schema of " + call.Target.String()
			m.doubt = c.facts.DoubtOfTool(call.Target, call.ByName)
		}
		m.problem = owner + " has no such field"
		if c.found.CanCompare(len(schema.Properties)) {
			m.problem = fmt.Sprintf("%s has only %s there", owner, text.QuoteChoices(slices.Collect(schema.Keys)))
		}
		return m
	})
}

// waitsFor returns, by position, the steps that a step depends on, directly or not.
func (c *referenceCheck) waitsFor(step int) []bool {
	if c.upstream[step] != nil {
		return c.upstream[step]
	}
	if c.upstream == nil {
		c.upstream = map[int][]bool{}
	}
	reached := make([]bool, len(c.Steps))
	c.upstream[step] = reached
	for _, id := range c.Steps[step].DependsOn {
		i, known := c.IDs[id]
		if !known || reached[i] {
			continue
		}
		for j, upstream := range c.waitsFor(i) {
			reached[j] = reached[j] || upstream
		}
		reached[i] = true
	}
	return reached
}
