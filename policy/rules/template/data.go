// The type of the data that a vMCP gives to a composite's templates.

package template

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// firstWithExponent is the least whole float64 that a template prints with an exponent.
const firstWithExponent = 1e6

var (
	anyString = tmpltype.Type{{Kind: tmpltype.String}}
	anyInt    = tmpltype.Type{{Kind: tmpltype.Int}}
	anyMap    = tmpltype.Type{{Kind: tmpltype.Map}}
	nilMap    = tmpltype.Variant{Kind: tmpltype.Map, Size: tmpltype.NilMap}

	// textOutput is the output of a tool with no output schema. It may yet be structured.
	textOutput = tmpltype.Type{tmpltype.Record(map[string]tmpltype.Type{
		"text": {{Kind: tmpltype.String}, {Kind: tmpltype.Any, Unlikely: true}},
	}, nil)}
	loopOutput = record(map[string]tmpltype.Type{
		"count": anyInt, "completed": anyInt, "failed": anyInt,
		"iterations": {{Kind: tmpltype.List, Items: func() tmpltype.Type {
			return record(map[string]tmpltype.Type{"index": anyInt, "status": anyString, "item": nil, "output": nil, "error": nil})
		}}},
	})
	workflowMetadata = record(map[string]tmpltype.Type{
		"id": anyString, "status": anyString, "start_time": anyString, "duration_ms": anyInt, "step_count": anyInt,
	})
)

// record returns the type of a map of the runtime's. Another key is not taken to be
// surely missing, since a misspelt reference is a fault of its own, and only a warning.
func record(fields map[string]tmpltype.Type) tmpltype.Type {
	fixed := tmpltype.Record(fields, tmpltype.Undeclared)
	fixed.Size = tmpltype.NotEmpty
	return tmpltype.Type{fixed}
}

// dataTypes works out the types of one workflow's data, each when it is first read.
type dataTypes struct {
	facts *facts.Facts
	*workflow.Workflow
	// withoutTools leaves tools' output schemas out of account.
	withoutTools bool
	// callsRead are the calls whose output some template has read.
	callsRead []*surface.Call

	// references is made when it is first needed.
	references *referenceCheck

	// params is the type of .params, once it has been read.
	params  tmpltype.Type
	results map[resultKey]tmpltype.Type
	// items holds the type of each loop's items, by the loop's position.
	items map[int]tmpltype.Type
}

type resultKey struct {
	step int
	// guarded is set for a reader that has a condition, which may rule out that step's being skipped.
	guarded bool
}

// dot returns the type of a template's data.
func (d *dataTypes) dot(t *workflow.Template) tmpltype.Variant {
	return tmpltype.Variant{Kind: tmpltype.Map, Size: tmpltype.NotEmpty, Field: func(key string) tmpltype.Type {
		switch {
		case key == "params":
			if d.params == nil {
				d.params = parameterTypes(d.Params)
			}
			return d.params
		case key == "steps":
			return tmpltype.Type{{Kind: tmpltype.Map, Field: func(id string) tmpltype.Type { return d.result(t, id) }}}
		case key == "workflow":
			return workflowMetadata
		case key == "vars":
			return anyMap
		case key == "forEach" && t.Inner:
			return record(map[string]tmpltype.Type{cmp.Or(d.Steps[t.StepIndex].ItemVar, "item"): d.items[t.StepIndex], "index": anyInt})
		default:
			return tmpltype.Undeclared
		}
	}}
}

func parameterTypes(p *workflow.Parameters) tmpltype.Type {
	schema := *p.Node
	if schema.Properties == nil {
		schema.Properties = []catalog.Property{}
	}
	params := objectType(&schema, false)
	given := params.Field
	params.Field = memo.Func(func(name string) tmpltype.Type {
		property := schema.Property(name)
		if property == nil || !property.Default || p.IsRequired[name] {
			return given(name)
		}
		// An author who gives an integer a default expects numbers like it.
		fromCaller := schemaVariant(property, false)
		fallback := tmpltype.Of(configValue(p.Defaults[name]))
		fromCaller.Small = fromCaller.Small || fallback.Kind == tmpltype.Int
		return tmpltype.Type{fromCaller, fallback}
	})
	return tmpltype.Type{params}
}

// result returns the type of .steps.ID, as one template sees it.
func (d *dataTypes) result(t *workflow.Template, id string) tmpltype.Type {
	step, known := d.IDs[id]
	if !known || t.StepIndex >= 0 && d.Level(step) >= d.Level(t.StepIndex) {
		return tmpltype.Undeclared
	}
	key := resultKey{step, d.IsGuarded(t)}
	if d.results[key] == nil {
		if d.results == nil {
			d.results = map[resultKey]tmpltype.Type{}
		}
		d.results[key] = d.readResult(key)
	}
	return d.results[key]
}

var stepStatuses = []string{"completed", "failed", "skipped"}

func (d *dataTypes) readResult(key resultKey) tmpltype.Type {
	step := &d.Steps[key.step]
	statuses := &tmpltype.Vocabulary{Name: "status", Words: []string{"completed"}, Others: stepStatuses}
	ending := func(status string, output func() tmpltype.Type) tmpltype.Variant {
		return tmpltype.Variant{Kind: tmpltype.Map, Size: tmpltype.NotEmpty, Field: func(field string) tmpltype.Type {
			switch {
			case field == "output":
				return output()
			case field == "status":
				return tmpltype.Type{{Kind: tmpltype.String, Constant: status, Vocabulary: statuses}}
			case field == "content":
				return anyMap
			case field == "error" && status == "failed":
				return anyString
			default:
				return tmpltype.Undeclared
			}
		}}
	}
	endings := tmpltype.Type{ending("completed", sync.OnceValue(func() tmpltype.Type { return d.output(key.step) }))}
	if !step.Skippable() {
		return endings
	}
	defaults := nilMap
	if len(step.DefaultResults.Raw) > 0 {
		defaults = tmpltype.Of(configValue(tree.Read(step.DefaultResults, d.Place)))
	}
	// A step that fails before its tool is called gets no defaultResults.
	unlikelyNil := nilMap
	unlikelyNil.Unlikely = true
	standIn := func() tmpltype.Type { return tmpltype.Type{defaults, unlikelyNil} }
	if step.Condition != "" {
		statuses.Words = append(statuses.Words, "skipped")
		skipped := ending("skipped", standIn)
		skipped.Unlikely = key.guarded
		endings = append(endings, skipped)
	}
	if step.ContinuesOnError() {
		statuses.Words = append(statuses.Words, "failed")
		failed := ending("failed", standIn)
		// A loop that goes on after errors is completed, whatever its iterations do.
		failed.Unlikely = step.Is(toolhive.StepForEach)
		endings = append(endings, failed)
	}
	return endings
}

// output returns the type of a completed step's output.
func (d *dataTypes) output(position int) tmpltype.Type {
	switch step := &d.Steps[position]; {
	case step.Is(toolhive.StepForEach):
		return loopOutput
	case step.Is(toolhive.StepElicitation):
		return elicitationOutput(step)
	}
	call := d.CallAt(position)
	if d.withoutTools || call == nil || len(call.Targets()) != 1 {
		return anyMap
	}
	d.callsRead = append(d.callsRead, call)
	switch schema := d.facts.Schema(call.Target.Listed.Output); {
	case schema == nil:
		return textOutput
	case len(schema.Properties) == 0:
		return anyMap
	default:
		return tmpltype.Type{objectType(schema, true)}
	}
}

var elicitationActions = &tmpltype.Vocabulary{Name: "action", Words: []string{"accept", "decline", "cancel", "timeout"}}

func elicitationOutput(step *toolhive.Step) tmpltype.Type {
	action := func(word string) tmpltype.Type {
		return tmpltype.Type{{Kind: tmpltype.String, Constant: word, Vocabulary: elicitationActions}}
	}
	noContent := nilMap
	noContent.Unlikely = true
	form := objectType(cmp.Or(catalog.ReadSchema(step.Schema.Raw), &catalog.Node{}), true)
	outputs := record(map[string]tmpltype.Type{"action": action("accept"), "content": {form, noContent}})
	goesOn := func(word string, on toolhive.OnAnswer) {
		fields := map[string]tmpltype.Type{"action": action(word)}
		switch on.Action {
		case "skip_remaining":
			fields["skipped"] = tmpltype.Type{tmpltype.Of(true)}
		case "continue":
		default:
			return
		}
		output := record(fields)[0]
		// With skip_remaining, later steps are not meant to run, so they need not expect this answer.
		output.Unlikely = on.Action == "skip_remaining"
		outputs = append(outputs, output)
	}
	goesOn("decline", step.OnDecline)
	goesOn("cancel", step.OnCancel)
	goesOn("timeout", step.OnCancel)
	return outputs
}

// schemaVariant returns the type of JSON that a schema allows, once Go has decoded it.
// MostlyThere is set where a property that is not required is still expected, as
// in a tool's output: many schemas of those require nothing.
func schemaVariant(schema *catalog.Node, mostlyThere bool) tmpltype.Variant {
	if schema == nil {
		return tmpltype.Variant{}
	}
	switch schema.Type {
	case "string":
		return tmpltype.Variant{Kind: tmpltype.String}
	case "boolean":
		return tmpltype.Variant{Kind: tmpltype.Bool}
	case "number":
		return tmpltype.Variant{Kind: tmpltype.Float}
	case "integer":
		return tmpltype.Variant{Kind: tmpltype.Float, Whole: true, Small: staysSmall(schema)}
	case "array":
		return tmpltype.Variant{Kind: tmpltype.List, Items: sync.OnceValue(func() tmpltype.Type {
			return tmpltype.Type{schemaVariant(schema.Items, mostlyThere)}
		})}
	case "object":
		return objectType(schema, mostlyThere)
	default:
		return tmpltype.Variant{}
	}
}

func objectType(schema *catalog.Node, mostlyThere bool) tmpltype.Variant {
	object := tmpltype.Variant{Kind: tmpltype.Map}
	if len(schema.Required) > 0 {
		object.Size = tmpltype.NotEmpty
	}
	required := sync.OnceValue(func() []string { return slices.Sorted(slices.Values(schema.Required)) })
	object.Field = memo.Func(func(key string) tmpltype.Type {
		property := schema.Property(key)
		_, isRequired := slices.BinarySearch(required(), key)
		switch {
		case isRequired:
			return tmpltype.Type{schemaVariant(property, mostlyThere)}
		case schema.Lacks(key):
			return tmpltype.Undeclared
		case property == nil:
			return nil
		default:
			return tmpltype.Type{schemaVariant(property, mostlyThere), {Kind: tmpltype.Missing, Unlikely: mostlyThere}}
		}
	})
	return object
}

// staysSmall reports whether a schema keeps an integer below firstWithExponent, or to a few values.
func staysSmall(schema *catalog.Node) bool {
	if schema == nil || schema.Limits == "" {
		return false
	}
	if len(schema.Limits) > 256 {
		return true // Only an enum is so long.
	}
	limits := struct {
		Maximum          float64   `json:"maximum"`
		ExclusiveMaximum float64   `json:"exclusiveMaximum"`
		Enum             []float64 `json:"enum"`
	}{Maximum: math.Inf(1), ExclusiveMaximum: math.Inf(1)}
	_ = json.Unmarshal([]byte(schema.Limits), &limits) // What is not read bounds nothing.
	return limits.Maximum < firstWithExponent || limits.ExclusiveMaximum <= firstWithExponent ||
		len(limits.Enum) > 0 && slices.Max(limits.Enum) < firstWithExponent
}

// ofUnknownType stands for a value whose Go type in the runtime is not known.
type ofUnknownType struct{}

// configValue returns a value of the configuration as the runtime holds it. It gets
// there as YAML, so a whole number is an int, unless it was written with an exponent.
func configValue(v *tree.Value) any {
	if v == nil {
		return ofUnknownType{}
	}
	switch v.Kind {
	case jsontext.KindBeginObject:
		members := make(map[string]any, len(v.Children))
		for i := range v.Children {
			members[v.Children[i].Key()] = configValue(&v.Children[i])
		}
		return members
	case jsontext.KindBeginArray:
		items := make([]any, len(v.Children))
		for i := range items {
			items[i] = configValue(&v.Children[i])
		}
		return items
	case jsontext.KindNumber:
		n, _ := strconv.ParseFloat(v.Text, 64)
		if math.Abs(n) >= firstWithExponent {
			return ofUnknownType{}
		}
		if n == math.Trunc(n) {
			return int(n)
		}
		return n
	case jsontext.KindString:
		return v.Text
	case jsontext.KindNull:
		return nil
	default:
		return v.Kind == jsontext.KindTrue
	}
}
