package tooldiff

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxOrderedSteps bounds the work of finding what each step waits for. ToolHive refuses far fewer.
const maxOrderedSteps = 1000

// A step is one of a composite's steps, on one side.
type step struct {
	*toolhive.Step
	source jsontext.Value
	// call is nil if it names no tool.
	call *surface.Call
	// twin is the same step on the other side, or nil.
	twin *step
	// needs are the steps that it depends on directly.
	needs []*step
}

func stepsOf(c *surface.Composite, sources []jsontext.Value) []*step {
	steps := make([]*step, min(len(c.Steps), len(sources)))
	byID := map[string]*step{}
	for i := range steps {
		steps[i] = &step{Step: &c.Steps[i], source: sources[i]}
		byID[steps[i].ID] = steps[i]
	}
	for i, call := range c.Calls {
		if call.Index < len(steps) {
			steps[call.Index].call = &c.Calls[i]
		}
	}
	for _, s := range steps {
		for _, id := range s.DependsOn {
			if byID[id] != nil {
				s.needs = append(s.needs, byID[id])
			}
		}
	}
	return steps
}

// mayWrite reports whether the step calls a tool that is not known to be read-only.
func (s *step) mayWrite() bool {
	return s.call != nil && (s.call.Target == nil || slices.ContainsFunc(s.call.Targets(), mayWrite))
}

// mayWrite does not believe an override that calls a tool read-only, since the same change can add one.
func mayWrite(t *surface.Tool) bool {
	return !t.Claims(catalog.ReadOnly) || !t.Listed.Claims(catalog.ReadOnly)
}

// action says what the step does, as a predicate.
func (s *step) action() string {
	switch {
	case s.call != nil && s.call.Target != nil:
		return "calls " + s.call.Target.String()
	case s.call != nil:
		return "calls " + text.Quote(s.call.Tool)
	case s.Is(toolhive.StepElicitation):
		return "asks the user"
	default:
		return "calls no tool"
	}
}

func (s *step) String() string { return "step " + text.Quote(s.ID) }

// awaited returns every step that must end before this one starts.
func (s *step) awaited() map[*step]bool {
	awaited := map[*step]bool{}
	for queue := slices.Clone(s.needs); len(queue) > 0; queue = queue[1:] {
		if !awaited[queue[0]] {
			awaited[queue[0]] = true
			queue = append(queue, queue[0].needs...)
		}
	}
	return awaited
}

// pairSteps makes twins, in order, of the steps that have none yet and have the same key.
func pairSteps(before, after []*step, keyOf func(*step) string) {
	waiting := map[string][]*step{}
	for _, s := range before {
		if s.twin == nil {
			waiting[keyOf(s)] = append(waiting[keyOf(s)], s)
		}
	}
	for _, s := range after {
		if key := keyOf(s); s.twin == nil && len(waiting[key]) > 0 {
			s.twin = waiting[key][0]
			s.twin.twin = s
			waiting[key] = waiting[key][1:]
		}
	}
}

func (p *compositePair) compareSteps(wasSources, nowSources []jsontext.Value) {
	before, after := stepsOf(p.before.Composite, wasSources), stepsOf(p.after.Composite, nowSources)
	pairSteps(before, after, func(s *step) string { return s.ID })
	pairSteps(before, after, (*step).action)
	for _, s := range after {
		if s.twin == nil {
			p.add(gradeOfStep(s, LessSafe), p.placeOf(s).path, fmt.Sprintf("adds %s, which %s", s, s.action()))
			continue
		}
		if s.mayWrite() && len(before)+len(after) <= maxOrderedSteps {
			p.compareGates(s, before)
		}
		p.compareStep(s)
	}
	var wasOrder []*step
	for _, s := range before {
		if s.twin == nil {
			p.add(gradeOfStep(s, Breaking), p.placeOf(s).path, fmt.Sprintf("removes %s, which %s", s, s.action()))
		} else {
			wasOrder = append(wasOrder, s.twin)
		}
	}
	if nowOrder := slices.DeleteFunc(after, func(s *step) bool { return s.twin == nil }); !slices.Equal(wasOrder, nowOrder) {
		p.add(Unknown, "steps", "reorders its steps")
	}
}

func (p *compositePair) placeOf(s *step) field { return p.root.child("steps").item(s.ID) }

func gradeOfStep(s *step, ifItWrites Grade) Grade {
	if s.mayWrite() {
		return ifItWrites
	}
	return Unknown
}

func (p *compositePair) compareStep(s *step) {
	at := p.placeOf(s)
	within := at
	within.path = ""
	for _, change := range compareFields(within, s.twin.source, s.source) {
		keys := change.keys[len(at.keys):]
		if len(keys) > 1 && keys[0] == "step" {
			keys = keys[1:]
		}
		grade, detail := Unknown, fmt.Sprintf("%s %s", s, change)
		switch {
		case len(keys) == 0:
		case keys[0] == "tool" && s.call != nil && s.call.Target != nil:
			if p.newlyRun[s.call.Target.Origin()] {
				continue
			}
			grade = gradeOfStep(s, LessSafe)
			if s.action() == s.twin.action() {
				grade = Compatible
			}
		case !s.mayWrite():
		case keys[0] == "condition" && isUnset(change.after):
			grade, detail = LessSafe, fmt.Sprintf("%s, which %s, loses its condition", s, s.action())
			if condition, isShown := change.show(change.before); isShown {
				detail += " " + condition
			}
		case keys[0] == "condition" && !isUnset(change.before):
			grade = LessSafe // It may now hold where it did not.
		case slices.Contains([]string{"arguments", "collection", "condition", "type"}, keys[0]):
			grade = Breaking // The same call of the composite now does something else.
		}
		p.add(grade, at.path+"."+change.path, detail)
	}
}

func isUnset(value jsontext.Value) bool { return stringOf(value) == "" }

// compareGates reports each earlier step that could keep a step from running, and no longer does.
func (p *compositePair) compareGates(s *step, before []*step) {
	awaited, awaits := s.twin.awaited(), s.awaited()
	for _, gate := range before {
		if lapse := lapseOf(gate, awaits[gate.twin]); awaited[gate] && lapse != "" {
			p.add(LessSafe, p.placeOf(s).path, fmt.Sprintf("%s, which %s, %s", s, s.action(), lapse))
		}
	}
}

// lapseOf says how a step of the old side no longer guards a later one, as a predicate of the later one, or "".
func lapseOf(gate *step, isAwaited bool) string {
	now, id := gate.twin, text.Quote(gate.ID)
	asks := gate.Is(toolhive.StepElicitation)
	switch {
	case asks && (!isAwaited || !now.Is(toolhive.StepElicitation)):
		return "no longer waits for the confirmation " + id
	case !isAwaited:
		return ""
	case asks && now.Condition != "" && now.Condition != gate.Condition:
		return "may now run without the confirmation " + id
	case asks && aborts(gate.OnDecline) && !aborts(now.OnDecline):
		return "may now run although the user declines " + id
	case asks && aborts(gate.OnCancel) && !aborts(now.OnCancel):
		return "may now run although the user cancels " + id
	case !gate.ContinuesOnError() && now.ContinuesOnError():
		return "may now run although step " + id + " fails"
	default:
		return ""
	}
}

// aborts is false for skip_remaining too, under which ToolHive runs the later steps.
func aborts(answer toolhive.OnAnswer) bool { return answer.Action == "" || answer.Action == "abort" }
