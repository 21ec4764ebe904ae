// template-type guards against a template whose value cannot suit its place, so
// that calls of the composite fail.

package policy

import (
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

func templateType(facts *Facts) []Finding {
	var r report
	for _, w := range facts.workflows {
		for i := range w.Steps {
			condition := w.Steps[i].Condition
			if condition == "" || condition == "true" || condition == "false" || strings.Contains(condition, "{{") {
				continue
			}
			place := w.Place.Child("steps").At(i).Child("condition")
			r.add(Finding{
				Place: place, Key: w.address(place), Cure: InPlace,
				Message: fmt.Sprintf("a condition must render as true or false, and this one is always %s. Every call of %s would fail.", text.Quote(condition), text.Quote(w.Name)),
				Remedy:  `Write it as a template, such as "{{.params.enabled}}".`,
			})
		}
	}
	return r.findings
}
