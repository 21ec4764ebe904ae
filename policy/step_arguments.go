// step-arguments guards against a step that its tool's input schema refuses at
// every call. It stays silent wherever a template or the schema leaves room.

package policy

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/limits"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

const refusedAlways = " The tool would refuse every call of this step."

func stepArguments(facts *Facts) []Finding {
	var r report
	var checker limits.Checker
	for _, b := range facts.bindings() {
		b.walk(func(v *value, schema *catalog.Node) {
			if v.templated || r.full() {
				return
			}
			instance, jsonType := literal(v, schema.Type, b.converts)
			if !hasType(jsonType, schema.Type) {
				b.report(&r, v, "", wrongTypeFinding(facts, b, v, schema.Type))
				return
			}
			if v.isObject() {
				if !checker.Spend(len(schema.Required) * (len(v.children) + 10)) {
					reportUncheckedArgument(&r, b, v, limits.ErrBudget)
					return
				}
				checkRequired(facts, &r, b, v, schema)
			}
			violations, err := checker.Violations(schema.Limits, instance)
			if err != nil {
				reportUncheckedArgument(&r, b, v, err)
			}
			reportViolations(&r, b, v, violations)
		})
	}
	return r.findings
}

func wrongTypeFinding(facts *Facts, b binding, v *value, want string) Finding {
	f := Finding{
		Message: fmt.Sprintf("%s wants %s here, but gets %s.%s", b.tool, withArticle(want), v, refusedAlways),
		Remedy:  "Give it " + withArticle(want) + ".",
	}
	converted, convertedType := literal(v, want, true)
	switch {
	case hasType(convertedType, want):
		f.Remedy = "The tool is hidden, so the vMCP converts nothing for it: remove the quotes."
		f.Fixes = certainFix(set(v.place, converted))
		f.Doubt = facts.doubtOfDefect(release.HiddenStepsGetNoConversion)
	case want == "string" && v.isScalar():
		f.Remedy = "Put it in quotes."
		// YAML has already turned 1.10 into 1.1, and no into false, so only the author knows the text.
		f.Fixes = possibleFix(set(v.place, v.text))
	}
	return f
}

func checkRequired(facts *Facts, r *report, b binding, arguments *value, schema *catalog.Node) {
	for _, name := range schema.Required {
		// Some SDKs list a property as required though they fill in its default.
		property := schema.Property(name)
		if r.full() || arguments.member(name) != nil || property != nil && property.Default {
			continue
		}
		f := Finding{
			Message: fmt.Sprintf("%s requires %s, which step %s does not send.%s", b.tool, text.Quote(name), text.Quote(b.call.ID), refusedAlways),
			Remedy:  "Add it.",
		}
		if near := r.suggest(name, undescribedKeys(arguments, schema)); near.name != "" {
			f.Remedy = "Add it, or respell " + text.Quote(near.name) + "."
			f.Fixes = facts.moveFix(arguments.place.Child(near.name), arguments.place.Path.Child(name), near.sole)
		}
		b.report(r, arguments, name, f)
	}
}

// undescribedKeys yields the arguments that the schema does not have.
func undescribedKeys(arguments *value, schema *catalog.Node) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range arguments.children {
			if name := arguments.children[i].key(); schema.Property(name) == nil && !yield(name) {
				return
			}
		}
	}
}

// reportUncheckedArgument says that an argument was skipped. A spent budget is reported only once.
func reportUncheckedArgument(r *report, b binding, v *value, why error) {
	f := Finding{
		Place: v.place, Key: key(b.address(v.place), "unchecked"), Doubt: &Doubt{Reason: why.Error(), NoEvidence: true},
		Message: fmt.Sprintf("this argument is not checked against the schema of %s.", b.tool),
	}
	if errors.Is(why, limits.ErrBudget) {
		if !r.first("budget") {
			return
		}
		f.Message = fmt.Sprintf("this argument is not checked against the schema of %s, and later ones may not be.", b.tool)
	}
	r.add(f)
}

func reportViolations(r *report, b binding, v *value, violations []*jsonschema.ValidationError) {
	for _, err := range violations {
		if certain(err, v) {
			b.report(r, v, "", Finding{
				Message: fmt.Sprintf("%s does not accept %s (%s).%s", b.tool, v, limits.Describe(err), refusedAlways),
				Remedy:  "Change the value.",
			})
		}
	}
}

// literal returns a value as the tool would get it, and its JSON type.
// Of an array or object it gives only the size.
func literal(v *value, want string, convert bool) (instance any, jsonType string) {
	switch v.kind {
	case '{':
		return nil, "object"
	case '[':
		return make([]any, len(v.children)), "array"
	case 'n':
		return nil, "null"
	case 't', 'f':
		return v.kind == 't', "boolean"
	case '0':
		return number(v.text)
	default:
		return fromString(v.text, want, convert)
	}
}

func fromString(s, want string, convert bool) (instance any, jsonType string) {
	if convert {
		if n, err := strconv.ParseInt(s, 10, 64); want == "integer" && err == nil {
			return n, want
		}
		if f, err := strconv.ParseFloat(s, 64); want == "number" && err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			return f, want
		}
		if b, err := strconv.ParseBool(s); want == "boolean" && err == nil {
			return b, want
		}
	}
	return s, "string"
}

func number(digits string) (instance any, jsonType string) {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n, "integer"
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return 0, "number"
	}
	if f == math.Trunc(f) {
		return f, "integer"
	}
	return f, "number"
}

func hasType(have, want string) bool {
	return have == want || have == "integer" && want == "number" || want == ""
}

// certain reports whether any validator would agree with a violation.
func certain(err *jsonschema.ValidationError, v *value) bool {
	switch err.ErrorKind.(type) {
	case *kind.MinItems, *kind.MaxItems:
		return true
	case *kind.Pattern, *kind.MinLength, *kind.MaxLength:
		// Regular expression engines and string lengths agree on printable ASCII.
		return !slices.ContainsFunc([]rune(v.text), func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII })
	default:
		return v.kind != '{' && v.kind != '['
	}
}

func withArticle(jsonType string) string {
	if jsonType == "integer" || jsonType == "object" || jsonType == "array" {
		return "an " + jsonType
	}
	return "a " + jsonType
}
