package policy

import (
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A workflow is a composite with its arguments and templates read, once for all rules.
type workflow struct {
	*surface.Composite
	// ids holds the position of the first step of each id.
	ids       map[string]int
	arguments map[*toolhive.Step]*value
	templates []template
	// defaults returns the keys of the defaultResults of the step at a position.
	defaults func(step int) map[string]bool
}

func newWorkflow(c *surface.Composite) *workflow {
	w := &workflow{Composite: c, ids: make(map[string]int, len(c.Steps)), arguments: map[*toolhive.Step]*value{}}
	w.defaults = memoize(w.readDefaults)
	return w
}

func (w *workflow) readDefaults(step int) map[string]bool {
	fields := map[string]bool{}
	for _, result := range readValue(w.Steps[step].DefaultResults, w.Place).children {
		fields[result.key()] = true
	}
	return fields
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
}

// workflowReader parses each distinct template of a vMCP once.
type workflowReader struct {
	*workflow
	parsed map[string]*tmpl.Template
}

func readWorkflows(composites []*surface.Composite, skip map[*toolhive.CompositeTool]bool) (workflows []*workflow) {
	r := workflowReader{parsed: map[string]*tmpl.Template{}}
	for _, c := range composites {
		if skip[c.CompositeTool] {
			continue
		}
		r.workflow = newWorkflow(c)
		steps := c.Place.Child("steps")
		for j := range c.Steps {
			step := &c.Steps[j]
			if _, seen := r.ids[step.ID]; !seen {
				r.ids[step.ID] = j
			}
			r.readStep(step, template{step: j, place: steps.At(j)})
			if step.Is(toolhive.StepForEach) && step.Step != nil {
				r.readStep(step.Step, template{step: j, place: steps.At(j).Child("step"), inner: true})
			}
		}
		if c.Output != nil {
			r.readOutput(c.Output.Properties, c.Place.Child("output"))
		}
		workflows = append(workflows, r.workflow)
	}
	return workflows
}

// add records source if it is a template, and reports whether it is.
func (r workflowReader) add(t template, in site, place toolhive.Place, source string) bool {
	parsed, seen := r.parsed[source]
	if !seen {
		parsed = tmpl.Parse(source)
		if parsed == nil {
			return false
		}
		r.parsed[source] = parsed
	}
	t.Template = parsed
	t.source = source
	t.site = in
	t.place = place
	r.templates = append(r.templates, t)
	return true
}

func (r workflowReader) readStep(step *toolhive.Step, t template) {
	field := func(in site, name, source string) {
		if source != "" && !t.inner { // a loop runs only its inner step's tool and arguments
			r.add(t, in, t.place.Child(name), source)
		}
	}
	field(inCondition, "condition", step.Condition)
	field(inMessage, "message", step.Message)
	field(inCollection, "collection", step.Collection)
	arguments := readValue(step.Arguments, t.place.Child("arguments"))
	r.arguments[step] = arguments
	r.readArguments(arguments, t, inArgument)
}

func (r workflowReader) readArguments(parent *value, t template, in site) {
	for i := range parent.children {
		if v := &parent.children[i]; v.kind == '"' {
			v.templated = r.add(t, in, v.place, v.text)
		} else {
			r.readArguments(v, t, inNestedArgument)
		}
	}
}

func (r workflowReader) readOutput(properties map[string]toolhive.OutputProperty, parent toolhive.Place) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		p, place := properties[name], parent.Child("properties").Child(name)
		r.add(template{step: -1, fallback: len(p.Default.Raw) > 0}, inOutput, place.Child("value"), p.Value)
		r.readOutput(p.Properties, place)
	}
}

// address names a place within the workflow by step id, for a Finding.Key.
func (w *workflow) address(place toolhive.Place) string {
	parts := []string{w.Identity}
	segments := place.Path.Segments()[len(w.Place.Path.Segments()):]
	for i, s := range segments {
		if i == 1 && segments[0].Key == "steps" {
			s.Key = w.StepIdentity(s.Index)
		}
		parts = append(parts, s.Key)
	}
	return key(parts...)
}
