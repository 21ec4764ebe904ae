// The part of invalid-config that reads a composite's templates.

package policy

import (
	"errors"
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

func (w compositeCheck) checkTemplates() {
	for _, t := range w.templates {
		atStart := !t.inner && t.site != inNestedArgument
		if t.Err != nil && !errors.Is(t.Err, tmpl.ErrTooLong) {
			w.reportUnparsed(t, atStart && (t.site != inOutput || !bracesPair(t.source)))
		}
		if t.site == inCollection || !atStart {
			continue
		}
		for _, ref := range t.Refs {
			if ref.Plain && len(ref.Keys) >= 4 && ref.Keys[0] == "steps" && ref.Keys[2] == "output" {
				w.checkDefaultResult(t, ref.Keys[1], ref.Keys[3])
			}
		}
	}
}

func (w compositeCheck) reportUnparsed(t template, stopsPod bool) {
	problem := fmt.Sprintf("the template does not parse (%s).", text.Plain(t.Err.Error(), 160))
	remedy := `Correct it. To send the characters "{{" as they are, write {{"{{"}}.`
	if strings.Contains(t.Err.Error(), "not defined") {
		remedy = "Besides Go's own template functions there are only json, quote and fromJson."
	} else if strings.Contains(t.Err.Error(), "U+002D") {
		remedy = `A name with a hyphen needs index, as in {{index .steps "my-step" "output" "text"}}.`
	}
	if stopsPod {
		w.fatalAndMasking(t.place, problem, remedy)
		return
	}
	w.found.add(Finding{Place: t.place, Key: w.address(t.place), Masks: true, Message: problem + " Every call that reaches it would fail.", Remedy: remedy})
}

func (w compositeCheck) checkDefaultResult(t template, id, field string) {
	i, known := w.ids[id]
	if !known || !w.Steps[i].Skippable() || w.defaults(i)[field] {
		return
	}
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
