// The part of invalid-config that reads a composite's templates.

package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

func (w compositeCheck) checkTemplates() {
	for i := range w.templates {
		t := &w.templates[i]
		if t.Err != nil && !errors.Is(t.Err, tmpl.ErrTooLong) {
			w.reportUnparsed(t)
		}
		for _, ref := range t.Refs {
			if t.needsDefaultResults() && w.lacksDefaultResult(ref) {
				w.reportMissingDefault(t, ref.Keys[1], ref.Keys[3])
			}
		}
	}
}

// isReadAtStart reports whether the runtime looks at the template as it starts.
func (t *template) isReadAtStart() bool { return !t.inner && t.site != inNestedArgument }

// needsDefaultResults reports whether the runtime refuses to start if the template lacks a default.
func (t *template) needsDefaultResults() bool { return t.isReadAtStart() && t.site != inCollection }

// lacksDefaultResult reports whether a reference reads an output field that a skipped step would not have.
func (w *workflow) lacksDefaultResult(ref tmpl.Ref) bool {
	if !ref.Plain || len(ref.Keys) < 4 || ref.Keys[0] != "steps" || ref.Keys[2] != "output" {
		return false
	}
	i, known := w.ids[ref.Keys[1]]
	return known && w.Steps[i].Skippable() && !w.defaults(i)[ref.Keys[3]]
}

// undotted matches the parser's complaint about a reference that lacks its first dot.
var undotted = regexp.MustCompile(`function "(params|steps|forEach|workflow)" not defined`)

func (w compositeCheck) reportUnparsed(t *template) {
	complaint := t.Err.Error()
	problem := fmt.Sprintf("the template does not parse (%s).", text.Plain(complaint, 160))
	remedy := `Correct it. To send the characters "{{" as they are, write {{"{{"}}.`
	var fixes []Fix
	switch {
	case undotted.MatchString(complaint):
		remedy = `A reference starts with a dot, as in "{{.params.name}}".`
		if fixed := t.AddDots(); fixed != "" && !w.stopsPod(t, tmpl.Parse(fixed)) {
			remedy = "A reference starts with a dot. " + writeRemedy(fixed)
			fixes = rewriteFix(t, fixed, true)
		}
	case strings.Contains(complaint, "not defined"):
		remedy = "Besides Go's own template functions there are only json, quote and fromJson."
	case strings.Contains(complaint, "U+002D"):
		remedy = `A name with a hyphen needs index, as in {{index .steps "my-step" "output" "text"}}.`
	}
	f := Finding{Place: t.place, Key: w.address(t.place), Message: problem + " Every call that reaches it would fail.", Remedy: remedy, Fixes: fixes}
	switch {
	case t.isReadAtStart() && (t.site != inOutput || !bracesPair(t.source)):
		f = fatal(t.place, f.Key, problem, remedy, fixes...)
	case t.step >= 0 && continuesOnError(&w.Steps[t.step]):
		f.Message = fmt.Sprintf("%s Step %s would always fail, and the composite would go on without it.", problem, text.Quote(w.Steps[t.step].ID))
		f.Advisory = true
	}
	f.Masks = true
	w.found.add(f)
}

func (w compositeCheck) reportMissingDefault(t *template, id, field string) {
	i := w.ids[id]
	place := w.Place.Child("steps").At(i).Child("defaultResults")
	identity := key(w.address(place), field)
	if !w.found.first(placeTopic(place), field) {
		return
	}
	why := "its condition"
	if w.Steps[i].Condition == "" {
		why = "onError.action: continue"
	}
	w.found.add(fatal(place, identity,
		fmt.Sprintf("step %s can be skipped by %s, yet %s reads its output field %s, which has no default.", text.Quote(id), why, t.place.Path, text.Quote(field)),
		fmt.Sprintf(`Add defaultResults: {%s: ""} to step %s.`, text.Quote(field), text.Quote(id)),
		possibleFix(set(place.Child(field), ""))...))
}
