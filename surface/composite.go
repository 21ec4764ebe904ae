package surface

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Composite is a composite tool with its steps resolved.
type Composite struct {
	*resolve.Composite
	// Calls are its steps that name a tool.
	Calls []Call
	// Floor is the safest that the runtime lets it claim to be.
	Floor catalog.Hints
	// Hints are what clients see: the floor, under the declared hints.
	Hints   catalog.Hints
	Dropped Drop
}

// A Call is a step, or a loop's inner step, that names a tool.
type Call struct {
	*toolhive.Step
	// Index is the position of the step, or of its loop.
	Index int
	// Target is nil if the step resolves to nothing.
	Target *Tool
	// ByName is set if it resolved as a final name.
	ByName bool
	// Awaits is the first backend that may yet make it resolve, or nil. Surface.Suppliers has them all.
	Awaits *Backend
}

// PlaceOf returns the place of one of the composite's calls.
func (c *Composite) PlaceOf(call *Call) toolhive.Place {
	place := c.Place.Child("steps").At(call.Index)
	if call.Step != &c.Steps[call.Index] {
		return place.Child("step")
	}
	return place
}

// Targets returns the tools that the call may reach: more than one after a collision.
func (c *Call) Targets() []*Tool {
	switch {
	case c.Target == nil:
		return nil
	case c.ByName && c.Target.Collision() != nil:
		return c.Target.Collision().Tools
	default:
		return []*Tool{c.Target}
	}
}

// A Drop is the reason for which the runtime leaves a composite out.
type Drop int8

// The reasons, in the runtime's order.
const (
	Kept Drop = iota
	StepUnresolved
	NameTaken
	OtherNameTaken
	HintTooSafe
	BadParameterHeader
)

// Absence says why clients do not get the composite, as a phrase that follows
// "it is", or "" if they do.
func (c *Composite) Absence() string {
	switch c.Dropped {
	case StepUnresolved:
		call := c.Calls[slices.IndexFunc(c.Calls, func(call Call) bool { return call.Target == nil })]
		return fmt.Sprintf("dropped, as step %s calls %s, which resolves to no known tool", text.Quote(call.ID), text.Quote(call.Tool))
	case NameTaken:
		return "dropped, as a shown backend tool has its name"
	case OtherNameTaken:
		return "dropped, as another composite has the name of a shown backend tool"
	case HintTooSafe:
		return "dropped, as it claims to be safer than its steps"
	case BadParameterHeader:
		return "dropped, as its parameters have an invalid x-mcp-header"
	default:
		return ""
	}
}

// AwaitedBackend returns a backend whose tool list is all that may keep the composite
// from being served, or nil. Every step that resolves to nothing must have a supplier.
func (c *Composite) AwaitedBackend() *Backend {
	var awaited *Backend
	for i := range c.Calls {
		switch call := &c.Calls[i]; {
		case call.Target != nil:
		case call.Awaits == nil:
			return nil
		default:
			awaited = call.Awaits
		}
	}
	return awaited
}

// HoldsName reports whether a tool keeps composites from taking its final name.
func (s *Surface) HoldsName(t *Tool) bool {
	return t.Hidden == NotHidden || !s.Config.Release.Has(release.HiddenToolsLeaveTheList)
}

func (s *Surface) addComposites() {
	s.Composites = make([]*Composite, len(s.Config.Composites))
	nameTaken := false
	for i := range s.Composites {
		c := &Composite{Composite: &s.Config.Composites[i]}
		s.resolveSteps(c)
		if t := s.Named(c.Name); c.Dropped == Kept && t != nil && s.HoldsName(t) {
			c.Dropped = NameTaken
			nameTaken = true
		}
		s.Composites[i] = c
	}
	hasHints := s.Config.Release.Has(release.CompositeAnnotations)
	for _, c := range s.Composites {
		tooSafe := false
		if hasHints {
			tooSafe = c.deriveHints()
		}
		switch {
		case c.Dropped != Kept:
		case nameTaken:
			c.Dropped = OtherNameTaken
		case tooSafe:
			c.Dropped = HintTooSafe
		case hasBadHeader(c.Parameters.Raw) && s.Config.Release.Has(release.HeadersAreChecked):
			c.Dropped = BadParameterHeader
		}
	}
}

func hasBadHeader(parameters []byte) bool {
	return bytes.Contains(parameters, []byte("x-mcp-header")) && catalog.Inspect(parameters, nil).All.Has(catalog.BadHeader)
}

func (s *Surface) resolveSteps(c *Composite) {
	c.Calls = make([]Call, 0, len(c.Steps))
	for i := range c.Steps {
		step := c.Steps[i].Caller()
		if step == nil || step.Tool == "" {
			continue
		}
		call := Call{Step: step, Index: i}
		call.Target, call.ByName = s.Resolve(step.Tool)
		if call.Target == nil {
			s.awaitSuppliers(&call)
			c.Dropped = StepUnresolved
		}
		for _, t := range call.Targets() {
			t.Backend.called = true
		}
		c.Calls = append(c.Calls, call)
	}
}

func (s *Surface) awaitSuppliers(call *Call) {
	for _, b := range s.uncertain {
		if s.maySupply(b, call.Tool) {
			b.called = true
			call.Awaits = cmp.Or(call.Awaits, b)
		}
	}
}

// deriveHints sets Floor and Hints, and reports whether a declared hint is safer
// than the floor. A hidden tool counts as declaring nothing.
func (c *Composite) deriveHints() (tooSafe bool) {
	for _, aspect := range catalog.SafetyAspects {
		if len(c.Calls) == 0 {
			break
		}
		floor := aspect.Safe()
		for _, call := range c.Calls {
			if t := call.Target; t == nil || t.Hidden != NotHidden || !t.Claims(aspect) {
				floor = aspect.Cautious()
			}
		}
		*c.Floor.At(aspect) = floor
		tooSafe = tooSafe || c.Annotations.Claims(aspect) && floor != aspect.Safe()
	}
	c.Hints = c.Floor.With(c.Annotations.Hints)
	return tooSafe
}
