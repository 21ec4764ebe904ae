package composite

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
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
)

const refusedAlways = " The tool would refuse every call of this step."

// StepArguments is the rule step-arguments. It guards against a step that its tool's input schema
// refuses at every call. It stays silent wherever a template or the schema leaves room.
func StepArguments(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	var checker limits.Checker
	for _, b := range facts.Bindings() {
		b.Walk(func(v *tree.Value, schema *catalog.Node) {
			if v.Templated || r.Full() {
				return
			}
			instance, jsonType := literal(v, schema.Type, b.Converts)
			if !hasType(jsonType, schema.Type) {
				reportRefusal(&r, b, v, "", wrongTypeFinding(b, v, schema.Type))
				return
			}
			if v.IsObject() {
				if !checker.Spend(len(schema.Required) * (len(v.Children) + 10)) {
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
	return r.Findings()
}

func wrongTypeFinding(b facts.Binding, v *tree.Value, want string) finding.Finding {
	f := finding.Finding{
		Message: fmt.Sprintf("%s wants %s here, but gets %s.%s", b.Tool, withArticle(want), v, refusedAlways),
		Remedy:  "Give it " + withArticle(want) + ".",
	}
	converted, convertedType := literal(v, want, true)
	switch {
	case hasType(convertedType, want):
		f.Remedy = "The tool is hidden, so the vMCP converts nothing for it: remove the quotes."
		f.Fixes = finding.CertainFix(finding.Set(v.Place, converted))
	case want == "string" && v.IsScalar():
		f.Remedy = "Put it in quotes."
		// YAML has already turned 1.10 into 1.1, and no into false, so only the author knows the text.
		f.Fixes = finding.PossibleFix(finding.Set(v.Place, v.Text))
	}
	return f
}

func checkRequired(facts *facts.Facts, r *finding.Report, b facts.Binding, arguments *tree.Value, schema *catalog.Node) {
	for _, name := range schema.Required {
		// Some SDKs list a property as required though they fill in its default.
		property := schema.Property(name)
		if r.Full() || arguments.Member(name) != nil || property != nil && property.Default {
			continue
		}
		f := finding.Finding{
			Message: fmt.Sprintf("%s requires %s, which step %s does not send.%s", b.Tool, text.Quote(name), text.Quote(b.Call.ID), refusedAlways),
			Remedy:  "Add it.",
		}
		if near := r.Suggest(name, undescribedKeys(arguments, schema)); near.Name != "" {
			f.Remedy = "Add it, or respell " + text.Quote(near.Name) + "."
			f.Fixes = facts.Specs.MoveFix(arguments.Place.Child(near.Name), arguments.Place.Path.Child(name), near.ForTool(b.Tool).Certain)
		}
		reportRefusal(r, b, arguments, name, f)
	}
}

// undescribedKeys yields the arguments that the schema does not have.
func undescribedKeys(arguments *tree.Value, schema *catalog.Node) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range arguments.Children {
			if name := arguments.Children[i].Key(); schema.Property(name) == nil && !yield(name) {
				return
			}
		}
	}
}

// reportUncheckedArgument says that an argument was skipped. A spent budget is reported only once.
func reportUncheckedArgument(r *finding.Report, b facts.Binding, v *tree.Value, why error) {
	f := finding.Finding{
		Place: v.Place, Key: finding.Key(b.Address(v.Place), "unchecked"), Doubt: &finding.Doubt{Reason: why.Error(), NoEvidence: true},
		Message: fmt.Sprintf("this argument is not checked against the schema of %s.", b.Tool),
	}
	if errors.Is(why, limits.ErrBudget) {
		if !r.First("budget") {
			return
		}
		f.Message = fmt.Sprintf("this argument is not checked against the schema of %s, and later ones may not be.", b.Tool)
	}
	r.Add(f)
}

func reportViolations(r *finding.Report, b facts.Binding, v *tree.Value, violations []*jsonschema.ValidationError) {
	for _, err := range violations {
		if certain(err, v) {
			reportRefusal(r, b, v, "", finding.Finding{
				Message: fmt.Sprintf("%s does not accept %s (%s).%s", b.Tool, v, limits.Describe(err), refusedAlways),
				Remedy:  "Change the value.",
			})
		}
	}
}

// literal returns a value as the tool would get it, and its JSON type.
// Of an array or object it gives only the size.
func literal(v *tree.Value, want string, convert bool) (instance any, jsonType string) {
	switch v.Kind {
	case '{':
		return nil, "object"
	case '[':
		return make([]any, len(v.Children)), "array"
	case 'n':
		return nil, "null"
	case 't', 'f':
		return v.Kind == 't', "boolean"
	case '0':
		return number(v.Text)
	default:
		return fromString(v.Text, want, convert)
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
func certain(err *jsonschema.ValidationError, v *tree.Value) bool {
	switch err.ErrorKind.(type) {
	case *kind.MinItems, *kind.MaxItems:
		return true
	case *kind.Pattern, *kind.MinLength, *kind.MaxLength:
		// Regular expression engines and string lengths agree on printable ASCII.
		return !slices.ContainsFunc([]rune(v.Text), func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII })
	default:
		return v.Kind != '{' && v.Kind != '['
	}
}

// reportRefusal reports an argument for which the tool refuses the step.
func reportRefusal(r *finding.Report, b facts.Binding, v *tree.Value, detail string, f finding.Finding) {
	b.ShieldOfCall(b.Call).Soften(&f)
	reportArgument(r, b, v, detail, f)
}
