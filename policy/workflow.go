package policy

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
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
	// defaults holds the keys of the defaultResults that have been asked about.
	defaults map[int]map[string]bool
}

// hasDefault reports whether a step gives a default for a field of its output.
func (w *workflow) hasDefault(step int, field string) bool {
	if w.defaults == nil {
		w.defaults = map[int]map[string]bool{}
	}
	if w.defaults[step] == nil {
		w.defaults[step] = map[string]bool{}
		for _, result := range readValue(w.Steps[step].DefaultResults, w.Place).children {
			w.defaults[step][result.place.Path.Key] = true
		}
	}
	return w.defaults[step][field]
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

// A value is a JSON value of a step's arguments.
type value struct {
	kind  jsontext.Kind
	text  string // of a scalar
	place toolhive.Place
	// children are an object's members, whose keys end their places, or an array's items.
	children []value
	// templated is set for a string with an action in it.
	templated bool
}

func (v *value) member(key string) *value {
	i := slices.IndexFunc(v.children, func(child value) bool { return child.place.Path.Key == key })
	if v.kind != '{' || i < 0 {
		return nil
	}
	return &v.children[i]
}

// readValue reads JSON that Decode has accepted. Absent JSON is an empty object.
func readValue(data toolhive.JSON, place toolhive.Place) *value {
	v := &value{kind: '{', place: place}
	if len(data.Raw) > 0 {
		_ = json.Unmarshal(data.Raw, v, jsonutil.Lenient)
	}
	return v
}

// UnmarshalJSONFrom reads the value, whose place is set already.
func (v *value) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	child := func(place toolhive.Place) error {
		v.children = append(v.children, value{place: place})
		return v.children[len(v.children)-1].UnmarshalJSONFrom(dec)
	}
	if v.kind = dec.PeekKind(); v.kind == '{' {
		return jsonutil.EachMember(dec, func(key string) error { return child(v.place.Child(key)) })
	}
	token, err := dec.ReadToken()
	if v.kind != '[' {
		v.text = token.String()
		return err
	}
	for err == nil && dec.PeekKind() != ']' {
		err = child(v.place.At(len(v.children)))
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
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
		r.workflow = &workflow{Composite: c, ids: make(map[string]int, len(c.Steps)), arguments: map[*toolhive.Step]*value{}}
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
		if parsed = tmpl.Parse(source); parsed == nil {
			return false
		}
		r.parsed[source] = parsed
	}
	t.Template, t.source, t.site, t.place = parsed, source, in, place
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
			s.Key = w.Steps[s.Index].ID
		}
		parts = append(parts, s.Key)
	}
	return key(parts...)
}
