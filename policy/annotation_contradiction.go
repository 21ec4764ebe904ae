// annotation-contradiction guards against a composite that claims to be safer
// than the tools it calls. The runtime drops it, with one log line.

package policy

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A claim is a safety hint that a composite declares.
type claim struct {
	*surface.Composite
	aspect catalog.Aspect
}

func (c *check) claims() iter.Seq[claim] {
	return func(yield func(claim) bool) {
		for _, composite := range c.Composites {
			for _, aspect := range catalog.SafetyAspects {
				if composite.Annotations.Claims(aspect) && !yield(claim{composite, aspect}) {
					return
				}
			}
		}
	}
}

func (cl claim) place() toolhive.Place {
	return cl.Place.Child("annotations").Child(cl.aspect.String())
}

// key is shared by the two rules that report the claim as false, so that fixing
// one of its steps is never a new fault.
func (cl claim) key() string { return key(sharedKey, cl.Identity, cl.aspect.String()) }

func (cl claim) String() string {
	return fmt.Sprintf("%s claims to be %s", text.Quote(cl.Name), cl.aspect.Claim())
}

// An offence is a step whose tool breaks a claim.
type offence struct {
	step string
	tool *surface.Tool
}

// offences returns the steps whose tools fail a test: those that we are sure of
// if there are any, and otherwise the rest, with the reason for doubt.
func (c *check) offences(cl claim, offends func(*surface.Tool) bool) (found []offence, doubt *surface.Backend) {
	var doubtful []offence
	for i := range cl.Calls {
		call := &cl.Calls[i]
		for _, t := range call.Targets() {
			if !offends(t) {
				continue
			}
			if m := c.Doubt(t, call.ByName); m == nil {
				found = append(found, offence{call.ID, t})
			} else if doubtful = append(doubtful, offence{call.ID, t}); doubt == nil {
				doubt = m
			}
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return doubtful, doubt
}

func (cl claim) contradictedBy(t *surface.Tool) bool { return !t.Claims(cl.aspect) }

func annotationContradiction(c *check) {
	for cl := range c.claims() {
		found, doubt := c.offences(cl, cl.contradictedBy)
		if len(found) == 0 {
			continue
		}
		remedy := fmt.Sprintf("Remove the hint, or the %s.", text.Agree(len(found), "step", "steps"))
		if !slices.ContainsFunc(found, func(o offence) bool { return o.tool.Get(cl.aspect) != catalog.Unset }) {
			remedy = fmt.Sprintf("Remove the hint or, if you know %s to be %s, say so in aggregation.tools: %s.",
				text.Agree(len(found), "the tool", "the tools"), cl.aspect.Claim(), vouchFor(found, cl.aspect))
		}
		evidence := recount(found, func(t *surface.Tool) string { return declaration(t, cl.aspect) })
		c.reportFrom(doubt, Finding{
			Place: cl.place(), Key: cl.key(), Remedy: remedy,
			Message: fmt.Sprintf("%s, but %s. The vMCP would drop %s.", cl, evidence, text.Quote(cl.Name)),
		})
	}
}

// recount names each step and its tool, and says once what several have in common.
func recount(found []offence, fault func(*surface.Tool) string) string {
	var faults []string
	calls := map[string][]string{}
	for _, o := range found {
		f := fault(o.tool)
		if calls[f] == nil {
			faults = append(faults, f)
		}
		calls[f] = append(calls[f], fmt.Sprintf("step %s calls %s", text.Quote(o.step), o.tool))
	}
	for i, f := range faults {
		faults[i] = fmt.Sprintf("%s, %s %s", text.Clauses(calls[f]), text.Agree(len(calls[f]), "which", "each of which"), f)
	}
	return text.Clauses(faults)
}

// vouchFor writes the entries of aggregation.tools that give the tools a safe hint.
func vouchFor(found []offence, aspect catalog.Aspect) string {
	const most = 10
	var workloads []string
	overrides := map[string][]string{}
	for _, o := range found[:min(len(found), most)] {
		workload := o.tool.Backend.Name
		if overrides[workload] == nil {
			workloads = append(workloads, workload)
		}
		override := fmt.Sprintf("%s: {name: %s, annotations: {%s: %s}}", text.Quote(o.tool.Listed.Name), text.Quote(o.tool.Renamed), aspect, aspect.Safe())
		if !slices.Contains(overrides[workload], override) {
			overrides[workload] = append(overrides[workload], override)
		}
	}
	for i, workload := range workloads {
		workloads[i] = fmt.Sprintf("{workload: %s, overrides: {%s}}", text.Quote(workload), strings.Join(overrides[workload], ", "))
	}
	return strings.Join(workloads, ", ")
}

// declaration says what a tool declares in place of the safe value.
func declaration(t *surface.Tool, aspect catalog.Aspect) string {
	switch value := t.Get(aspect); {
	case value != t.Listed.Get(aspect):
		return fmt.Sprintf("has %s: %s from an override", aspect, value)
	case value != catalog.Unset:
		return fmt.Sprintf("declares %s: %s", aspect, value)
	case aspect == catalog.Destructive && t.Claims(catalog.ReadOnly):
		return "declares nothing for destructiveHint, and the vMCP takes that as true even for a read-only tool"
	default:
		return fmt.Sprintf("declares nothing for %s, and the vMCP takes that as %s", aspect, aspect.Cautious())
	}
}
