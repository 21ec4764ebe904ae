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
	c *check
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

func templateReference(c *check) {
	for _, w := range c.workflows {
		if len(w.templates) == 0 || len(w.Steps) > maxSteps {
			continue
		}
		r := referenceCheck{c, w, cmp.Or(catalog.ReadSchema(w.Parameters.Raw), &catalog.Node{}), map[int][]bool{}, map[int][]tmpl.Ref{}}
		for _, t := range w.templates {
			if t.site == inCondition { // it comes before its step's other templates
				r.conditions[t.step] = t.Refs
			}
			for _, ref := range t.Refs {
				r.check(use{t, ref})
			}
		}
	}
}

// report is about the first n keys of a reference.
func (r referenceCheck) report(u use, n int, doubt *surface.Backend, problem, remedy string) {
	read := "." + strings.Join(u.Keys[:n], ".")
	if r.c.room <= 0 || r.c.reported(key(u.place.Object.Name, u.place.Path.String(), read)) {
		return
	}
	effect := `It would render as "<no value>".`
	if u.site == inArgument || u.site == inNestedArgument {
		effect = `The step would send "<no value>".`
	}
	if !u.Unguarded {
		effect = "It would always be empty."
	}
	r.c.reportFrom(doubt, Finding{
		Place: u.place, Key: key(r.address(u.place), read), Remedy: remedy, Local: doubt == nil && n < 4,
		Message: fmt.Sprintf("the template reads %s, but %s. %s", text.Quote(read), problem, effect),
	})
}

// expect reports the nth key unless it is one of known.
func (r referenceCheck) expect(u use, n int, owner string, known []string) {
	if len(u.Keys) >= n && !slices.Contains(known, u.Keys[n-1]) {
		r.report(u, n, nil, fmt.Sprintf("%s has only %s", owner, text.QuoteAll(known)), r.c.suggest(u.Keys[n-1], slices.Values(known), "Read one of those."))
	}
}

func (r referenceCheck) check(u use) {
	r.expect(u, 1, "a template's data", dataKeys)
	if len(u.Keys) < 2 {
		return
	}
	switch u.Keys[0] {
	case "params":
		r.checkParameter(u)
	case "steps":
		r.checkStep(u)
	case "forEach":
		if !u.inner {
			r.report(u, 1, nil, "that exists only in the inner step of a forEach", "Move it there.")
		} else {
			r.expect(u, 2, "this loop", []string{cmp.Or(r.Steps[u.step].ItemVar, "item"), "index"})
		}
	}
}

func (r referenceCheck) checkParameter(u use) {
	name := u.Keys[1]
	required := slices.Contains(r.parameters.Required, name)
	switch declared := r.parameters.Property(name); {
	case required || r.parameters.Open:
	case declared == nil:
		r.report(u, 2, nil, fmt.Sprintf("%s declares no such parameter", text.Quote(r.Name)),
			r.c.suggest(name, maps.Keys(r.parameters.Properties), "Declare it under parameters.properties."))
	case !declared.Default && u.Unguarded && u.site != inCondition && !u.fallback && !r.conditionGuards(u):
		r.report(u, 2, nil, "that parameter is optional and has no default, and a caller may leave it out",
			"Add it to parameters.required, give it a default, or guard it with {{if}}.")
	}
}

// conditionGuards reports whether the step's condition tests what u reads.
func (r referenceCheck) conditionGuards(u use) bool {
	return slices.ContainsFunc(r.conditions[u.step], u.Covers)
}

func (r referenceCheck) checkStep(u use) {
	id := u.Keys[1]
	i, known := r.ids[id]
	switch {
	case !known:
		r.report(u, 2, nil, "no step has that id", r.c.suggest(id, maps.Keys(r.ids), "Name a step of this composite."))
		return
	case u.step == i:
		r.report(u, 2, nil, "a step cannot read its own result", "Name an earlier step.")
		return
	case u.step >= 0 && !r.waitsFor(u.step)[i]:
		r.report(u, 2, nil, fmt.Sprintf("step %s does not depend on %s, and only dependsOn orders steps", text.Quote(r.Steps[u.step].ID), text.Quote(id)),
			fmt.Sprintf("Add %s to its dependsOn.", text.Quote(id)))
	}
	r.expect(u, 3, "a step's result", stepKeys)
	if len(u.Keys) < 4 || u.Keys[2] != "output" {
		return
	}
	switch step := &r.Steps[i]; {
	case step.Skippable() && r.hasDefault(i, u.Keys[3]) && !u.Unguarded:
		// A field that only a skipped step has is a way to test for the skip.
	case step.Is(toolhive.StepElicitation):
		r.expect(u, 4, "an elicitation's output", elicitationKeys)
	case step.Is(toolhive.StepForEach):
		r.expect(u, 4, "a loop's output", loopKeys)
	default:
		r.checkToolOutput(u, i)
	}
}

func (r referenceCheck) checkToolOutput(u use, step int) {
	i := slices.IndexFunc(r.Calls, func(call surface.Call) bool { return call.Index == step })
	if i < 0 || r.Calls[i].Target == nil {
		return
	}
	tool := r.Calls[i].Target
	schema := r.c.unpack(tool.Listed.Output)
	for n := 4; n <= len(u.Keys); n++ {
		field := u.Keys[n-1]
		if schema.Lacks(field) && len(schema.Properties) > 0 {
			fields := slices.Sorted(maps.Keys(schema.Properties))
			r.report(u, n, r.c.Doubt(tool, r.Calls[i].ByName), fmt.Sprintf("the output schema of %s has only %s there", tool, text.QuoteAll(fields)),
				r.c.suggest(field, slices.Values(fields), "Read one of those."))
		}
		schema = schema.Property(field)
	}
}

// waitsFor returns, by position, the steps that a step depends on, directly or not.
func (r referenceCheck) waitsFor(step int) []bool {
	if r.upstream[step] == nil {
		reached := make([]bool, len(r.Steps))
		r.upstream[step] = reached
		for _, id := range r.Steps[step].DependsOn {
			if i, known := r.ids[id]; known && !reached[i] {
				for j, upstream := range r.waitsFor(i) {
					reached[j] = reached[j] || upstream
				}
				reached[i] = true
			}
		}
	}
	return r.upstream[step]
}
