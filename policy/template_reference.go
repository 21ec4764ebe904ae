// template-reference guards against a template that reads a value which is not
// there. The runtime renders it as "<no value>", and sends that.

package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// What the runtime puts in a template's data.
var (
	dataKeys        = []string{"params", "steps", "forEach", "workflow", "vars"}
	stepKeys        = []string{"output", "status", "content", "error"}
	elicitationKeys = []string{"action", "content", "skipped"}
	loopKeys        = []string{"iterations", "count", "completed", "failed"}
)

// A referenceCheck is template-reference at work on one workflow.
type referenceCheck struct {
	facts *Facts
	found *report
	*workflow
	parameters *catalog.Node
	// upstream holds, for each step asked about, the steps that it waits for.
	upstream map[int][]bool
	// conditions holds what each step's condition reads.
	conditions map[int][]tmpl.Ref
}

// A use is one reference in one template.
type use struct {
	template
	tmpl.Ref
}

func templateReference(facts *Facts) []Finding {
	var found report
	for _, w := range facts.workflows {
		if len(w.templates) == 0 || len(w.Steps) > maxSteps {
			continue
		}
		c := referenceCheck{
			facts: facts, found: &found, workflow: w,
			parameters: cmp.Or(catalog.ReadSchema(w.Parameters.Raw), &catalog.Node{}),
			upstream:   map[int][]bool{}, conditions: map[int][]tmpl.Ref{},
		}
		for _, t := range w.templates {
			if t.site == inCondition { // it comes before its step's other templates
				c.conditions[t.step] = t.Refs
			}
			for _, ref := range t.Refs {
				c.check(use{t, ref})
			}
		}
	}
	return found.findings
}

// report is about the first n keys of a reference.
func (c referenceCheck) report(u use, n int, doubt *Doubt, problem, remedy string) {
	read := "." + strings.Join(u.Keys[:n], ".")
	if c.found.full() || !c.found.first(placeTopic(u.place), read) {
		return
	}
	effect := `It would render as "<no value>".`
	if u.site == inArgument || u.site == inNestedArgument {
		effect = `The step would send "<no value>".`
	}
	if !u.Unguarded {
		effect = "It would always be empty."
	}
	f := Finding{
		Place: u.place, Key: key(c.address(u.place), read), Remedy: remedy, Doubt: doubt,
		Message: fmt.Sprintf("the template reads %s, but %s. %s", text.Quote(read), problem, effect),
	}
	// The keys up to a step's output are the composite's own. The fields of the output are a tool's.
	if n < 4 {
		f.Cure = InPlace
	}
	c.found.add(f)
}

// expect reports the nth key unless it is one of known.
func (c referenceCheck) expect(u use, n int, owner string, known []string) {
	if len(u.Keys) >= n && !slices.Contains(known, u.Keys[n-1]) {
		c.report(u, n, nil, fmt.Sprintf("%s has only %s", owner, text.QuoteAll(known)), c.found.suggest(u.Keys[n-1], slices.Values(known)).or("Read one of those."))
	}
}

func (c referenceCheck) check(u use) {
	c.expect(u, 1, "a template's data", dataKeys)
	if len(u.Keys) < 2 {
		return
	}
	switch u.Keys[0] {
	case "params":
		c.checkParameter(u)
	case "steps":
		c.checkStep(u)
	case "forEach":
		if !u.inner {
			c.report(u, 1, nil, "that exists only in the inner step of a forEach", "Move it there.")
		} else {
			c.expect(u, 2, "this loop", []string{cmp.Or(c.Steps[u.step].ItemVar, "item"), "index"})
		}
	}
}

func (c referenceCheck) checkParameter(u use) {
	name := u.Keys[1]
	required := slices.Contains(c.parameters.Required, name)
	switch declared := c.parameters.Property(name); {
	case required || c.parameters.Open:
	case declared == nil:
		c.report(u, 2, nil, fmt.Sprintf("%s declares no such parameter", text.Quote(c.Name)),
			c.found.suggest(name, maps.Keys(c.parameters.Properties)).or("Declare it under parameters.properties."))
	case !declared.Default && u.Unguarded && u.site != inCondition && !u.fallback && !c.conditionGuards(u):
		c.report(u, 2, nil, "that parameter is optional and has no default, and a caller may leave it out",
			"Add it to parameters.required, give it a default, or guard it with {{if}}.")
	}
}

// conditionGuards reports whether the step's condition tests what u reads.
func (c referenceCheck) conditionGuards(u use) bool {
	return slices.ContainsFunc(c.conditions[u.step], u.Covers)
}

func (c referenceCheck) checkStep(u use) {
	id := u.Keys[1]
	i, known := c.ids[id]
	switch {
	case !known:
		c.report(u, 2, nil, "no step has that id", c.found.suggest(id, maps.Keys(c.ids)).or("Name a step of this composite."))
		return
	case u.step == i:
		c.report(u, 2, nil, "a step cannot read its own result", "Name an earlier step.")
		return
	case u.step >= 0 && !c.waitsFor(u.step)[i]:
		c.report(u, 2, nil, fmt.Sprintf("step %s does not depend on %s, and only dependsOn orders steps", text.Quote(c.Steps[u.step].ID), text.Quote(id)),
			fmt.Sprintf("Add %s to its dependsOn.", text.Quote(id)))
	}
	c.expect(u, 3, "a step's result", stepKeys)
	if len(u.Keys) < 4 || u.Keys[2] != "output" {
		return
	}
	switch step := &c.Steps[i]; {
	case step.Skippable() && c.defaults(i)[u.Keys[3]] && !u.Unguarded:
		// A field that only a skipped step has is a way to test for the skip.
	case step.Is(toolhive.StepElicitation):
		c.expect(u, 4, "an elicitation's output", elicitationKeys)
	case step.Is(toolhive.StepForEach):
		c.expect(u, 4, "a loop's output", loopKeys)
	default:
		c.checkToolOutput(u, i)
	}
}

func (c referenceCheck) checkToolOutput(u use, step int) {
	i := slices.IndexFunc(c.Calls, func(call surface.Call) bool { return call.Index == step })
	if i < 0 || c.Calls[i].Target == nil {
		return
	}
	tool := c.Calls[i].Target
	schema := c.facts.schema(tool.Listed.Output)
	for n := 4; n <= len(u.Keys); n++ {
		field := u.Keys[n-1]
		if schema.Lacks(field) && len(schema.Properties) > 0 {
			fields := slices.Sorted(maps.Keys(schema.Properties))
			c.report(u, n, c.facts.doubtOfTool(tool, c.Calls[i].ByName), fmt.Sprintf("the output schema of %s has only %s there", tool, text.QuoteAll(fields)),
				c.found.suggest(field, slices.Values(fields)).or("Read one of those."))
		}
		schema = schema.Property(field)
	}
}

// waitsFor returns, by position, the steps that a step depends on, directly or not.
func (c referenceCheck) waitsFor(step int) []bool {
	if c.upstream[step] == nil {
		reached := make([]bool, len(c.Steps))
		c.upstream[step] = reached
		for _, id := range c.Steps[step].DependsOn {
			if i, known := c.ids[id]; known && !reached[i] {
				for j, upstream := range c.waitsFor(i) {
					reached[j] = reached[j] || upstream
				}
				reached[i] = true
			}
		}
	}
	return c.upstream[step]
}
