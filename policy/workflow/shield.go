package workflow

import (
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A Shield is what lets calls of a composite succeed although one part of it fails: the part
// may never run, or its failure is absorbed. No rule denies a fault that only shows behind one.
type Shield int

// The shields.
const (
	// NoShield means that every call runs the part, and fails with it.
	NoShield Shield = iota
	// Unused is a field that a step of its type never renders.
	Unused
	// Default is that of an output property, which stands in for a value that fails.
	Default
	// GoesOn is onError.action: continue.
	GoesOn
	// Condition is that of the step.
	Condition
	// Loop is the forEach step around an inner step, whose collection may be empty.
	Loop
)

// ShieldOf returns the shield of a template.
func (w *Workflow) ShieldOf(t *Template) Shield {
	switch {
	case t.Unused:
		return Unused
	case t.Fallback:
		return Default
	case t.StepIndex < 0:
		return NoShield
	}
	shield := w.shieldOfStep(t.StepIndex, t.Inner)
	if shield == Condition && t.Site == InCondition {
		return NoShield
	}
	return shield
}

// ShieldOfCall returns the shield of a step's call of its tool.
func (w *Workflow) ShieldOfCall(call *surface.Call) Shield {
	return w.shieldOfStep(call.Index, call.Step != &w.Steps[call.Index])
}

func (w *Workflow) shieldOfStep(position int, inner bool) Shield {
	switch step := &w.Steps[position]; {
	case step.ContinuesOnError():
		return GoesOn
	case step.Condition != "" && step.Condition != "true":
		return Condition
	case inner:
		return Loop
	default:
		return NoShield
	}
}

// Soften makes a finding advisory, and says why, unless there is no shield.
func (s Shield) Soften(f *finding.Finding) {
	if s == NoShield {
		return
	}
	f.Advisory = true
	f.Message += [...]string{
		Unused:    " A step of this type never renders it.",
		Default:   " Callers would get the default in its place.",
		GoesOn:    " The composite would go on without the step.",
		Condition: " Only the calls for which the step's condition holds would fail.",
		Loop:      " Only the calls with an empty collection would succeed.",
	}[s]
}
