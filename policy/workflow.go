package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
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
	// literals are the strings with no action that stand where their text must have
	// some form, or that look like references. They have no Template.
	literals []template
	// conditions holds the steps' conditions that are templates, by position.
	conditions map[int]*tmpl.Template
	// levels holds one more than the level of each step that was asked about.
	levels []int

	// parameters returns the schema of the composite's parameters, which is never nil.
	parameters         func() *catalog.Node
	requiredParameters func() map[string]bool
	parameterDefaults  func() map[string]*value
	// defaults returns the keys of the defaultResults of the step at a position.
	defaults func(step int) map[string]bool
}

func newWorkflow(c *surface.Composite) *workflow {
	w := &workflow{Composite: c, ids: make(map[string]int, len(c.Steps)), arguments: map[*toolhive.Step]*value{}}
	w.defaults = memoize(w.readDefaults)
	w.parameters = once(w.readParameters)
	w.requiredParameters = once(w.readRequiredParameters)
	w.parameterDefaults = once(w.readParameterDefaults)
	return w
}

// once is sync.OnceValue for one goroutine, at a fraction of its cost.
func once[T any](compute func() T) func() T {
	var result T
	return func() T {
		if compute != nil {
			result = compute()
			compute = nil
		}
		return result
	}
}

func (w *workflow) readParameters() *catalog.Node {
	return cmp.Or(catalog.ReadSchema(w.Parameters.Raw), &catalog.Node{})
}

func (w *workflow) readRequiredParameters() map[string]bool {
	required := map[string]bool{}
	for _, name := range w.parameters().Required {
		required[name] = true
	}
	return required
}

func (w *workflow) readParameterDefaults() map[string]*value {
	defaults := map[string]*value{}
	if properties := readValue(w.Parameters, w.Place).member("properties"); properties != nil {
		for i := range properties.children {
			property := &properties.children[i]
			defaults[property.key()] = property.member("default")
		}
	}
	return defaults
}

// level returns the length of the longest chain of steps that a step waits for. The
// runtime finishes every step of one level before it starts the next.
func (w *workflow) level(step int) int {
	if w.levels == nil {
		w.levels = make([]int, len(w.Steps))
	}
	if w.levels[step] == 0 {
		w.levels[step] = 1 // This ends a cycle.
		for _, id := range w.Steps[step].DependsOn {
			if i, known := w.ids[id]; known {
				w.levels[step] = max(w.levels[step], w.level(i)+2)
			}
		}
	}
	return w.levels[step] - 1
}

// callAt returns the call that the step at a position makes, or nil.
func (w *workflow) callAt(step int) *surface.Call {
	i, found := slices.BinarySearchFunc(w.Calls, step, func(call surface.Call, step int) int { return call.Index - step })
	if !found {
		return nil
	}
	return &w.Calls[i]
}

// isGuarded reports whether a template runs only if its step's condition holds.
func (w *workflow) isGuarded(t *template) bool {
	return t.step >= 0 && t.site != inCondition && w.Steps[t.step].Condition != ""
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
	// unused is set in a field that a step of its type never renders.
	unused bool
	// argument is the value that holds it, in a step's arguments.
	argument *value
	// outputType is the declared type, in the output.
	outputType string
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

func (r workflowReader) readStep(step *toolhive.Step, t template) {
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

func (r workflowReader) readArguments(parent *value, t template, in site) {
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

func (r workflowReader) readOutput(properties map[string]toolhive.OutputProperty, parent toolhive.Place) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		p := properties[name]
		place := parent.Child("properties").Child(name)
		r.add(template{step: -1, fallback: len(p.Default.Raw) > 0, outputType: p.Type}, inOutput, place.Child("value"), p.Value)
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
