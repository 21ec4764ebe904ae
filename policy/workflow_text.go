// Reading a composite's arguments and templates.

package policy

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A workflowText is what a composite's own text says, whichever vMCP has it. It is never modified once it is read.
type workflowText struct {
	// ids holds the position of the first step of each id.
	ids       map[string]int
	arguments map[*toolhive.Step]*value
	templates []template
	// literals are the strings with no action that stand where their text must have
	// some form, or that look like references. They have no Template.
	literals []template
	// conditions holds the steps' conditions that are templates, by position.
	conditions map[int]*tmpl.Template
	parameters *parameters
}

// A site is a kind of place where a template can stand.
type site int

const (
	inCondition site = iota
	inMessage
	inArgument
	inNestedArgument
	inCollection
	inOutput
)

// A template is one templated string of a workflow.
type template struct {
	*tmpl.Template
	source string
	place  toolhive.Place
	site   site
	// step is the position of its step, or -1 in the output.
	step int
	// inner is set within a loop's inner step.
	inner bool
	// fallback is set where a default stands in for a missing value.
	fallback bool
	// unused is set in a field that a step of its type never renders.
	unused bool
	// argument is the value that holds it, in a step's arguments.
	argument *value
	// outputType is the declared type, in the output.
	outputType string
}

// A workflowReader reads each distinct template, and schema of parameters, of a vMCP once. The zero value is ready.
type workflowReader struct {
	*workflowText
	parsed  map[string]*tmpl.Template
	schemas map[string]*parameters
}

func (r *workflowReader) read(c *toolhive.CompositeTool, place toolhive.Place) *workflowText {
	if r.parsed == nil {
		r.parsed = map[string]*tmpl.Template{}
		r.schemas = map[string]*parameters{}
	}
	if r.schemas[string(c.Parameters.Raw)] == nil {
		r.schemas[string(c.Parameters.Raw)] = readParameters(c.Parameters)
	}
	r.workflowText = &workflowText{
		ids: make(map[string]int, len(c.Steps)), arguments: map[*toolhive.Step]*value{},
		templates:  make([]template, 0, min(2*len(c.Steps), maxSteps)),
		parameters: r.schemas[string(c.Parameters.Raw)],
	}
	steps := place.Child("steps")
	for i := range c.Steps {
		step := &c.Steps[i]
		if _, seen := r.ids[step.ID]; !seen {
			r.ids[step.ID] = i
		}
		r.readStep(step, template{step: i, place: steps.At(i)})
		if step.Is(toolhive.StepForEach) && step.Step != nil {
			r.readStep(step.Step, template{step: i, place: steps.At(i).Child("step"), inner: true})
		}
	}
	if c.Output != nil {
		r.readOutput(c.Output.Properties, place.Child("output"))
	}
	return r.workflowText
}

// add records source if it is a template, and reports whether it is.
func (r *workflowReader) add(t template, in site, place toolhive.Place, source string) bool {
	t.source = source
	t.site = in
	t.place = place
	t.Template = r.parsed[source]
	if t.Template == nil {
		t.Template = tmpl.Parse(source)
	}
	if t.Template == nil {
		if source != "" && t.argument == nil || tmpl.MayHaveUnbraced(source) {
			r.literals = append(r.literals, t)
		}
		return false
	}
	r.parsed[source] = t.Template
	r.templates = append(r.templates, t)
	if in == inCondition {
		if r.conditions == nil {
			r.conditions = map[int]*tmpl.Template{}
		}
		r.conditions[t.step] = t.Template
	}
	return true
}

func (r *workflowReader) readStep(step *toolhive.Step, t template) {
	field := func(in site, name, source string, used bool) {
		t.unused = !used
		if source != "" && !t.inner { // a loop runs only its inner step's tool and arguments
			r.add(t, in, t.place.Child(name), source)
		}
	}
	field(inCondition, "condition", step.Condition, true)
	field(inMessage, "message", step.Message, step.Is(toolhive.StepElicitation))
	field(inCollection, "collection", step.Collection, step.Is(toolhive.StepForEach))
	arguments := readValue(step.Arguments, t.place.Child("arguments"))
	r.arguments[step] = arguments
	t.unused = !step.Is(toolhive.StepTool)
	r.readArguments(arguments, t, inArgument)
}

func (r *workflowReader) readArguments(parent *value, t template, in site) {
	for i := range parent.children {
		v := &parent.children[i]
		if v.kind == jsontext.KindString {
			t.argument = v
			v.templated = r.add(t, in, v.place, v.text)
		} else {
			r.readArguments(v, t, inNestedArgument)
		}
	}
}

func (r *workflowReader) readOutput(properties map[string]toolhive.OutputProperty, parent toolhive.Place) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		p := properties[name]
		place := parent.Child("properties").Child(name)
		r.add(template{step: -1, fallback: len(p.Default.Raw) > 0, outputType: p.Type}, inOutput, place.Child("value"), p.Value)
		r.readOutput(p.Properties, place)
	}
}
