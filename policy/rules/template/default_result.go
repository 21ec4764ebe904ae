// What to advise for a field that a step's defaultResults lack.

package template

import (
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
)

// A defaultAdvisor chooses default results for one vMCP, within one budget of work.
type defaultAdvisor struct {
	facts *facts.Facts
	// check is made when it is first needed.
	check func() typeCheck
}

func newDefaultAdvisor(facts *facts.Facts) defaultAdvisor {
	return defaultAdvisor{facts, sync.OnceValue(func() typeCheck {
		return typeCheck{checker: &tmpltype.Checker{Budget: maxTemplateSteps}, conversions: findConversions(facts)}
	})}
}

// emptyValues returns the empty JSON value of each kind, in the order in which they are tried. A template can range over 0 too.
func emptyValues() []any { return []any{"", false, []any{}, 0, map[string]any{}} }

// advise returns an empty value for the output field of a step that a template reads by some keys, of which that field is
// the first. It has the type that the step declares. If there is none, it is the first with which the template works.
func (a defaultAdvisor) advise(w *workflow.Workflow, t *workflow.Template, step int, keys []string) any {
	declared := (&dataTypes{facts: a.facts, Workflow: w}).output(step)
	for _, key := range keys {
		declared = fieldOf(declared, key)
	}
	candidates := emptyValues()
	if i := slices.IndexFunc(candidates, func(value any) bool { return isOfType(value, declared) }); i >= 0 {
		return nested(keys[1:], candidates[i])
	}
	for _, candidate := range candidates {
		if a.works(w, t, step, nested(keys, candidate)) {
			return nested(keys[1:], candidate)
		}
	}
	return nested(keys[1:], "")
}

// fieldOf returns the type of a key in the most usual variant of a map, or nil.
func fieldOf(of tmpltype.Type, key string) tmpltype.Type {
	if len(of) == 0 || of[0].Field == nil {
		return nil
	}
	return of[0].Field(key)
}

// isOfType goes by the most usual variant. A configuration's 0 is always an int.
func isOfType(value any, of tmpltype.Type) bool {
	kind := tmpltype.Of(value).Kind
	return len(of) > 0 && (of[0].Kind == kind || of[0].Kind == tmpltype.Float && kind == tmpltype.Int)
}

// nested returns a value inside one mapping for each key.
func nested(keys []string, value any) any {
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	return value
}

// works reports whether a template may give what its place needs, if a step was skipped with that output.
func (a defaultAdvisor) works(w *workflow.Workflow, t *workflow.Template, step int, output any) bool {
	c := a.check()
	if c.checker.Budget <= 0 {
		return false
	}
	skipped := tmpltype.Type{tmpltype.Of(map[string]any{"status": "skipped", "output": output})}
	c.dataTypes = &dataTypes{facts: a.facts, Workflow: w, results: map[resultKey]tmpltype.Type{{step, false}: skipped, {step, true}: skipped}}
	query := c.query(t, t.Template)
	query.Guard = nil // It may read other fields of that output.
	return !c.checker.Check(query).AlwaysFails
}
