package policy

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/weakcache"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A workflow is a composite with its text read, once for all rules.
type workflow struct {
	*surface.Composite
	*workflowText
	// levels holds one more than the level of each step that was asked about.
	levels []int
	// defaultsOf holds the results of defaults.
	defaultsOf map[int]map[string]bool
}

// definitionTexts lets all the vMCPs that use a definition share its text.
var definitionTexts weakcache.Cache[*toolhive.CompositeTool, workflowText]

func readWorkflows(s *surface.Surface, skip map[*toolhive.CompositeTool]bool) (workflows []*workflow) {
	var reader workflowReader
	for _, c := range s.Composites {
		if skip[c.CompositeTool] {
			continue
		}
		read := func() *workflowText { return reader.read(c.CompositeTool, c.Place) }
		w := &workflow{Composite: c}
		if c.Place.Object == s.Config.Root {
			w.workflowText = read()
		} else {
			w.workflowText = definitionTexts.Get(c.CompositeTool, read)
		}
		workflows = append(workflows, w)
	}
	return workflows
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

// defaults returns the keys of the defaultResults of the step at a position.
func (w *workflow) defaults(step int) map[string]bool {
	if fields, known := w.defaultsOf[step]; known {
		return fields
	}
	fields := map[string]bool{}
	for _, result := range readValue(w.Steps[step].DefaultResults, w.Place).children {
		fields[result.key()] = true
	}
	if w.defaultsOf == nil {
		w.defaultsOf = map[int]map[string]bool{}
	}
	w.defaultsOf[step] = fields
	return fields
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
