// Package workflow reads the text of composite tools: their parameters, arguments and templates.
package workflow

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Workflow is a composite with its text read, once for all rules.
type Workflow struct {
	*surface.Composite
	// IDs holds the position of the first step of each id.
	IDs map[string]int
	// Arguments holds those of each step, inner steps included.
	Arguments map[*toolhive.Step]*tree.Value
	Templates []Template
	// Literals are the strings with no action that stand where their text must have
	// some form, or that look like references. They have no Template.
	Literals []Template
	// Conditions holds the steps' conditions that are templates, by position.
	Conditions map[int]*tmpl.Template
	Params     *Parameters

	// StepSchemas holds the verdict on the schema of each step. ToolHive compiles it whatever the type of the step.
	StepSchemas []SchemaVerdict

	hasSkippableStep bool
	// levels holds each step's level plus one, or 0 until that is worked out.
	levels []int
	// defaultsOf holds the results of defaults.
	defaultsOf map[int]map[string]bool
}

// ReadAll reads the text of each composite.
func ReadAll(composites []*surface.Composite) []*Workflow {
	schemas := &schemaJudge{}
	reader := workflowReader{schemas: schemas, parse: memo.Func(tmpl.Parse), readSchema: memo.Func(schemas.readParameters)}
	return each.Map(composites, reader.read)
}

// Level returns the length of the longest chain of steps that a step waits for. The
// runtime finishes every step of one level before it starts the next.
func (w *Workflow) Level(step int) int {
	if w.levels == nil {
		w.levels = make([]int, len(w.Steps))
	}
	if w.levels[step] == 0 {
		w.levels[step] = 1 // This ends a cycle.
		for _, id := range w.Steps[step].DependsOn {
			if i, known := w.IDs[id]; known {
				w.levels[step] = max(w.levels[step], w.Level(i)+2)
			}
		}
	}
	return w.levels[step] - 1
}

// CallAt returns the call that the step at a position makes, or nil.
func (w *Workflow) CallAt(step int) *surface.Call {
	i, found := slices.BinarySearchFunc(w.Calls, step, func(call surface.Call, step int) int { return call.Index - step })
	if !found {
		return nil
	}
	return &w.Calls[i]
}

// IsGuarded reports whether a template runs only if its step's condition holds.
func (w *Workflow) IsGuarded(t *Template) bool {
	return t.StepIndex >= 0 && t.Site != InCondition && w.Steps[t.StepIndex].Condition != ""
}

// DefaultResults returns the keys of the defaultResults of the step at a position.
func (w *Workflow) DefaultResults(step int) map[string]bool {
	if fields, known := w.defaultsOf[step]; known {
		return fields
	}
	fields := map[string]bool{}
	for _, result := range tree.Read(w.Steps[step].DefaultResults, w.Place).Children {
		fields[result.Key()] = true
	}
	if w.defaultsOf == nil {
		w.defaultsOf = map[int]map[string]bool{}
	}
	w.defaultsOf[step] = fields
	return fields
}

// Address names a place within the workflow by step id, for a Finding.Key.
func (w *Workflow) Address(place toolhive.Place) string {
	parts := []string{w.Identity}
	segments := place.Path.Segments()[len(w.Place.Path.Segments()):]
	for i, s := range segments {
		if i == 1 && segments[0].Key == "steps" {
			s.Key = w.StepIdentity(s.Index)
		}
		parts = append(parts, s.Key)
	}
	return finding.Key(parts...)
}
