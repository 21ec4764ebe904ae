// Fixes that rewrite a template. Each is checked as the template itself is before it is offered.

package template

import (
	"strings"
	tmplparse "text/template/parse"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
)

// maxRepairs is how many rewrites one fix may combine.
const maxRepairs = 4

const guardRemedy = "Guard it with {{if}} or {{with}}, or give it a default."

// rewriteFix returns the fix that writes source in place of a template, or none if source is "".
func rewriteFix(t *workflow.Template, source string, certain bool) []finding.Fix {
	if source == "" {
		return nil
	}
	return []finding.Fix{{Edits: []finding.Edit{finding.Set(t.Place, source)}, Certain: certain}}
}

// writeRemedy offers a template. It is shown as YAML, since escaped quotes would be hard to copy.
func writeRemedy(source string) string {
	if strings.Contains(source, `"`) && !strings.Contains(source, "'") && text.Plain(source, 160) == source {
		return "Write '" + source + "'."
	}
	return "Write " + text.Quote(source) + "."
}

// affordsRewrite charges the budget for searching and parsing a source a few times.
func (c typeCheck) affordsRewrite(source string) bool {
	c.checker.Budget -= 4 * len(source)
	return c.checker.Budget > 0
}

// repair returns the source of a candidate for a template's place once it does not
// fail, after rewrites if need be. It returns "" if there is no such source, or it is t's own.
func (c typeCheck) repair(t *workflow.Template, candidate *tmpl.Template) string {
	for range maxRepairs {
		if candidate == nil || !c.affordsRewrite(candidate.Source) || c.StopsPod(t, candidate) {
			return ""
		}
		result := c.checker.Check(c.query(t, candidate))
		failure := result.Failure
		switch {
		case result.Unfinished:
			return ""
		case failure == nil || !result.AlwaysFails && failure.Missing != nil && t.Template == nil:
			return either(candidate.Source == t.Source, "", candidate.Source)
		}
		candidate = tmpl.Parse(withoutFailure(candidate, failure))
	}
	return ""
}

// withoutFailure returns a source that may not have a failure, or "".
func withoutFailure(t *tmpl.Template, failure *tmpltype.Failure) string {
	if call, isCall := failure.Node.(*tmplparse.CommandNode); isCall && failure.MixesNumbers {
		return t.SwapNumberKinds(call)
	}
	if failure.Node != nil {
		return ""
	}
	if trimmed := strings.TrimSpace(t.Source); trimmed != t.Source {
		return trimmed // A YAML block leaves a newline at the end.
	}
	if len(t.Root.Nodes) == 1 && failure.Missing == nil {
		if action, isAction := t.Root.Nodes[0].(*tmplparse.ActionNode); isAction && !strings.Contains(t.Source, "json") {
			return t.ThroughJSON(action)
		}
	}
	return ""
}

// isSafeRewrite reports whether a source could stand in a template's place without being denied.
func (c typeCheck) isSafeRewrite(t *workflow.Template, source string) bool {
	parsed := tmpl.Parse(source)
	if parsed == nil || parsed.Err != nil || c.StopsPod(t, parsed) {
		return false
	}
	result := c.checker.Check(c.query(t, parsed))
	return !result.AlwaysFails && !result.Unfinished
}

func remedyFor(failure *tmpltype.Failure, want tmpltype.Want, fixed string) string {
	const floats = "Numbers from callers and tools are float64, and a constant such as 3 is an int."
	switch {
	case failure.MixesNumbers && fixed != "":
		return floats + " " + writeRemedy(fixed)
	case failure.MixesNumbers:
		return floats + " So are lengths and whole defaults. (fromJson (json X)) makes any number a float64, to compare with 3.0."
	case fixed != "":
		return writeRemedy(fixed)
	case failure.Missing != nil:
		return guardRemedy
	case failure.Node == nil:
		return "Have it render " + want.String() + ", as " + text.Quote(exampleOf(want)) + " does."
	default:
		return "Correct the expression, or the type that the schema declares."
	}
}

// exampleOf returns a template that renders what is wanted.
func exampleOf(want tmpltype.Want) string {
	switch want {
	case tmpltype.WantCondition, tmpltype.WantBoolean:
		return "{{if .params.name}}true{{else}}false{{end}}"
	case tmpltype.WantArray:
		return "{{json .params.list}}"
	case tmpltype.WantObject:
		return "{{json .params.object}}"
	default:
		return "{{json .params.count}}"
	}
}
