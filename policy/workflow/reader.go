// Reading a composite's arguments and templates.

package workflow

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A site is a kind of place where a template can stand.
type site int

// The sites.
const (
	InCondition site = iota
	inMessage
	inArgument
	inNestedArgument
	InCollection
	InOutput
)

// A Template is one templated string of a workflow.
type Template struct {
	*tmpl.Template
	Source string
	Place  toolhive.Place
	Site   site
	// StepIndex is the position of its step, or -1 in the output.
	StepIndex int
	// Inner is set within a loop's inner step.
	Inner bool
	// Fallback is set where a default stands in for a missing value.
	Fallback bool
	// Unused is set in a field that a step of its type never renders.
	Unused bool
	// Argument is the value that holds it, in a step's arguments.
	Argument *tree.Value
	// OutputType is the declared type, in the output.
	OutputType string
}

// A workflowReader reads each distinct template, and schema of parameters, of a vMCP once.
type workflowReader struct {
	// current is the workflow that is being read.
	current    *Workflow
	parse      func(source string) *tmpl.Template
	schemas    *schemaJudge
	readSchema func(schema string) *Parameters
}

func (r *workflowReader) read(c *surface.Composite) *Workflow {
	r.current = &Workflow{
		Composite: c, Params: r.readSchema(string(c.Parameters.Raw)),
		IDs: map[string]int{}, Arguments: map[*toolhive.Step]*tree.Value{}, Conditions: map[int]*tmpl.Template{},
	}
	steps := c.Place.Child("steps")
	for i := range c.Steps {
		step := &c.Steps[i]
		if _, seen := r.current.IDs[step.ID]; !seen {
			r.current.IDs[step.ID] = i
		}
		r.current.StepSchemas = append(r.current.StepSchemas, r.schemas.judge(step.Schema))
		r.current.hasSkippableStep = r.current.hasSkippableStep || step.Skippable()
		r.readStep(step, Template{StepIndex: i, Place: steps.At(i)})
		if step.Is(toolhive.StepForEach) && step.Step != nil {
			r.readStep(step.Step, Template{StepIndex: i, Place: steps.At(i).Child("step"), Inner: true})
		}
	}
	if c.Output != nil {
		r.readOutput(c.Output.Properties, c.Place.Child("output"))
	}
	return r.current
}

// add records source if it is a template, and reports whether it is.
func (r *workflowReader) add(t Template, in site, place toolhive.Place, source string) bool {
	t.Source = source
	t.Site = in
	t.Place = place
	t.Template = r.parse(source)
	if t.Template == nil {
		if source != "" && t.Argument == nil || tmpl.MayHaveUnbraced(source) {
			r.current.Literals = append(r.current.Literals, t)
		}
		return false
	}
	r.current.Templates = append(r.current.Templates, t)
	if in == InCondition {
		r.current.Conditions[t.StepIndex] = t.Template
	}
	return true
}

func (r *workflowReader) readStep(step *toolhive.Step, t Template) {
	field := func(in site, name, source string, used bool) {
		t.Unused = !used
		if source != "" && !t.Inner { // a loop runs only its inner step's tool and arguments
			r.add(t, in, t.Place.Child(name), source)
		}
	}
	field(InCondition, "condition", step.Condition, true)
	field(inMessage, "message", step.Message, step.Is(toolhive.StepElicitation))
	field(InCollection, "collection", step.Collection, step.Is(toolhive.StepForEach))
	arguments := tree.Read(step.Arguments, t.Place.Child("arguments"))
	r.current.Arguments[step] = arguments
	t.Unused = !step.Is(toolhive.StepTool)
	r.readArguments(arguments, t, inArgument)
}

func (r *workflowReader) readArguments(parent *tree.Value, t Template, in site) {
	for i := range parent.Children {
		v := &parent.Children[i]
		if v.Kind == jsontext.KindString {
			t.Argument = v
			v.Templated = r.add(t, in, v.Place, v.Text)
		} else {
			r.readArguments(v, t, inNestedArgument)
		}
	}
}

func (r *workflowReader) readOutput(properties map[string]toolhive.OutputProperty, parent toolhive.Place) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		p := properties[name]
		place := parent.Child("properties").Child(name)
		r.add(Template{StepIndex: -1, Fallback: len(p.Default.Raw) > 0 && DefaultFits(p), OutputType: p.Type}, InOutput, place.Child("value"), p.Value)
		r.readOutput(p.Properties, place)
	}
}

// DefaultFits is false for an output property whose default is a string that cannot be read as its type.
func DefaultFits(p toolhive.OutputProperty) bool {
	written := tree.Read(p.Default, toolhive.Place{})
	return written.Kind != jsontext.KindString || tmpltype.WantOf(p.Type).Accepts(written.Text)
}
