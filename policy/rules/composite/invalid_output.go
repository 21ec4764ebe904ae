// The part of invalid-config that reads a composite's output.

package composite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// outputKinds holds, for each type of output property, the JSON kinds that its
// default may have besides a string.
var outputKinds = map[string]string{
	"string": `0tf{[`, "integer": "0", "number": "0", "boolean": "tf", "object": "{", "array": "[",
}

func (w compositeCheck) checkOutput() {
	if w.Output == nil {
		return
	}
	place := w.Place.Child("output")
	if len(w.Output.Properties) == 0 {
		w.fatal(place, "the output has no properties.", "Add one, or remove output to return the last step's result.")
	}
	for i, name := range w.Output.Required {
		if _, ok := w.Output.Properties[name]; !ok {
			at := place.Child("required").At(i)
			near := w.found.Suggest(name, maps.Keys(w.Output.Properties))
			w.fatal(at, text.Quote(name)+" is required, but is not among the output's properties.",
				near.Or("Add the property, or remove the name."), near.AsValue(at)...)
		}
	}
	w.checkProperties(w.Output.Properties, place)
}

func (w compositeCheck) checkProperties(properties map[string]toolhive.OutputProperty, parent toolhive.Place) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		p := properties[name]
		place := parent.Child("properties").Child(name)
		kinds, known := outputKinds[p.Type]
		if !known {
			w.fatal(place.Child("type"), "the property has no valid type.", "Use string, integer, number, boolean, object or array.")
		} else if kind := p.Default.Raw.Kind(); kind != jsontext.KindInvalid && kind != '"' && !strings.ContainsRune(kinds, rune(kind)) {
			w.fatal(place.Child("default"), fmt.Sprintf("the default is not of type %s.", p.Type), "Change the default, or the type.")
		} else if !workflow.DefaultFits(p) {
			w.found.Add(finding.Finding{
				Place: place.Child("default"), Key: w.Address(place.Child("default")), Advisory: true,
				Message: fmt.Sprintf("the default cannot be read as type %s, so every call that needs it would fail.", p.Type),
				Remedy:  "Change the default, or the type.",
			})
		}
		if p.Description == "" {
			w.fatal(place.Child("description"), "the property has no description.", "Add one.")
		}
		switch nested := len(p.Properties) > 0; {
		case p.Value == "" && !nested:
			w.fatal(place, "the property has no value.", "Add a value or, for an object, nested properties.")
		case p.Value != "" && nested:
			w.fatal(place, "the property has both a value and nested properties.", "Keep one of the two.")
		case nested && p.Type != "object":
			w.fatal(place, "the property has nested properties, but is not an object.", "Set type: object.")
		}
		if !workflow.BracesPair(p.Value) {
			if t := tmpl.Parse(p.Value); t == nil || t.Err == nil { // otherwise the check of templates has said so
				w.fatal(place.Child("value"), `"{{" and "}}" do not pair up in this value.`, `Put a space between braces that are meant as text, as in {"a":{"b":1} }.`)
			}
		}
		w.checkProperties(p.Properties, place)
	}
}
