// The part of invalid-config that reads a composite's templates.

package template

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
)

// Invalid reports the templates that do not parse, or that lack a default which the vMCP needs to start.
func Invalid(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	defaults := newDefaultAdvisor(facts)
	for _, w := range facts.Workflows {
		syntaxCheck{w, &r, defaults}.checkTemplates()
	}
	return r.Findings()
}

// A syntaxCheck is invalid-config at work on the templates of one composite.
type syntaxCheck struct {
	*workflow.Workflow
	found    *finding.Report
	defaults defaultAdvisor
}

func (w syntaxCheck) checkTemplates() {
	for i := range w.Templates {
		t := &w.Templates[i]
		if t.Err != nil && !errors.Is(t.Err, tmpl.ErrTooLong) {
			w.reportUnparsed(t)
		}
		for _, ref := range t.Refs {
			if w.IsRefusedAtStart(t, ref) {
				w.reportMissingDefault(t, ref.Keys[1], ref.Keys[3:])
			}
		}
	}
}

// undotted matches the parser's complaint about a reference that lacks its first dot.
var undotted = regexp.MustCompile(`function "(params|steps|forEach|workflow)" not defined`)

func (w syntaxCheck) reportUnparsed(t *workflow.Template) {
	complaint := t.Err.Error()
	problem := fmt.Sprintf("the template does not parse (%s).", text.Plain(complaint, 160))
	remedy := `Correct it. To send the characters "{{" as they are, write {{"{{"}}.`
	var fixes []finding.Fix
	switch {
	case undotted.MatchString(complaint):
		remedy = `A reference starts with a dot, as in "{{.params.name}}".`
		if fixed := t.AddDots(); fixed != "" && !w.StopsPod(t, tmpl.Parse(fixed)) {
			remedy = "A reference starts with a dot. " + writeRemedy(fixed)
			fixes = rewriteFix(t, fixed, true)
		}
	case strings.Contains(complaint, "not defined"):
		remedy = "Besides Go's own template functions there are only json, quote and fromJson."
	case strings.Contains(complaint, "U+002D"):
		remedy = `A name with a hyphen needs index, as in {{index .steps "my-step" "output" "text"}}.`
	}
	f := finding.Fatal(t.Place, w.Address(t.Place), problem, remedy, fixes...)
	if !w.IsParsedAtStart(t) {
		f.Fatal = false
		f.Message = problem + " Every call that reaches it would fail."
		if shield := w.ShieldOf(t); shield != workflow.NoShield {
			f.Message = problem
			shield.Soften(&f)
		}
	}
	f.Masks = true
	w.found.Add(f)
}

// reportMissingDefault takes the keys by which a template reads the output of a step.
func (w syntaxCheck) reportMissingDefault(t *workflow.Template, id string, keys []string) {
	i, field := w.IDs[id], keys[0]
	place := w.Place.Child("steps").At(i).Child("defaultResults")
	identity := finding.Key(w.Address(place), field)
	if !w.found.First(finding.PlaceTopic(place), field) {
		return
	}
	why := "its condition"
	if w.Steps[i].Condition == "" {
		why = "onError.action: continue"
	}
	add := finding.Set(place.Child(field), w.defaults.advise(w.Workflow, t, i, keys))
	w.found.Add(finding.Fatal(place, identity,
		fmt.Sprintf("step %s can be skipped by %s, yet %s reads its output field %s, which has no default.", text.Quote(id), why, t.Place.Path, text.Quote(field)),
		fmt.Sprintf(`Add defaultResults: {%s: %s} to step %s.`, text.Quote(field), text.Plain(string(add.Value), 160), text.Quote(id)),
		finding.PossibleFix(add)...))
}
