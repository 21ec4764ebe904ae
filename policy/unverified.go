// unverified guards against silence being taken for approval. It says which
// checks could not be made, and why.

package policy

import (
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// waiting gathers the steps that wait on one thing.
type waiting struct {
	steps []string
	// in are the objects that hold the steps.
	in []toolhive.Ref
}

func (w *waiting) add(composite *surface.Composite, call *surface.Call) {
	w.steps = append(w.steps, fmt.Sprintf("%s of %s", text.Quote(call.ID), text.Quote(composite.Name)))
	if !slices.Contains(w.in, composite.Place.Object) {
		w.in = append(w.in, composite.Place.Object)
	}
}

// unchecked is the sentence that says what could not be checked.
func (w *waiting) unchecked(tools string) string {
	if slices.Sort(w.steps); len(w.steps) > 0 {
		tools += fmt.Sprintf(", and %s %s", text.Agree(len(w.steps), "step", "steps"), text.Join(w.steps))
	}
	return " Not checked: " + tools + "."
}

func unverified(c *check) {
	for _, missing := range c.Config.Missing {
		f := Finding{
			Place: missing.Place, Key: missing.Ref.String(), Remedy: "Create it, or correct the name.",
			Message: fmt.Sprintf("%s does not exist, so nothing that rests on it is checked. The operator will not reconcile %s until it does.", missing.Ref, missing.Place.Object),
		}
		if c.before != nil && c.before.Config.Namespace.Get(missing.Ref) != nil {
			f.Message = fmt.Sprintf("this deletion leaves %s without %s, and the operator will not reconcile it until that is back.", missing.Place.Object, missing.Ref)
			f.Remedy = "Remove the reference first."
		}
		c.report(f)
	}
	for _, w := range c.workflows {
		for _, t := range w.templates {
			if errors.Is(t.Err, tmpl.ErrTooLong) {
				c.report(Finding{Place: t.place, Key: w.address(t.place), Remedy: "Shorten it.",
					Message: fmt.Sprintf("the template is over the limit of %d KiB or %d parentheses, so it is not checked.", tmpl.MaxBytes>>10, tmpl.MaxParentheses)})
			}
		}
	}
	if c.Config.VMCP == nil {
		return
	}
	onMember, onGroup := unverifiedSteps(c)
	if len(c.Backends)+len(c.Config.LeftOut) == 0 {
		c.report(Finding{
			Place: c.Config.In(toolhive.SpecPath.Child("groupRef")), Key: "empty", Also: onGroup.in,
			Message: fmt.Sprintf("group %s has no members yet.%s", text.Quote(c.Config.VMCP.Group()), onGroup.unchecked("any tool")),
			Remedy:  "Backends join it through their spec.groupRef.name.",
		})
	}
	for _, m := range c.Backends {
		unverifiedMember(c, m, onMember[m])
	}
}

// unverifiedSteps reports the steps that await an absent workload, and returns the others that wait.
func unverifiedSteps(c *check) (onMember map[*surface.Backend]waiting, onGroup waiting) {
	onMember = map[*surface.Backend]waiting{}
	for _, composite := range c.Composites {
		for i := range composite.Calls {
			call := &composite.Calls[i]
			if call.Target != nil {
				continue
			}
			switch e := c.excuse(call); {
			case e.member != nil:
				w := onMember[e.member]
				w.add(composite, call)
				onMember[e.member] = w
			case e.emptyGroup:
				onGroup.add(composite, call)
			case e.workload != "":
				c.report(Finding{
					Place: call.Place.Child("tool"), Key: unresolvedKey(composite, call),
					Message: fmt.Sprintf("step %s calls %s, which no backend lists. It may be a tool of %s, which is not in group %s yet. Until then the vMCP drops %s.",
						text.Quote(call.ID), text.Quote(call.Tool), text.Quote(e.workload), text.Quote(c.Config.VMCP.Group()), text.Quote(composite.Name)),
					Remedy: c.suggestTool(call.Tool, "Add that workload, or correct the name."),
				})
			}
		}
	}
	return onMember, onGroup
}

func unverifiedMember(c *check, m *surface.Backend, steps waiting) {
	f := Finding{Place: m.Place, Key: key("backend", m.Name), Also: steps.in}
	if m.Workload != nil {
		f.Place = c.Config.In(toolhive.SpecPath.Child("groupRef"))
	}
	name := text.Quote(m.Name)
	for _, note := range m.Catalog.Notes {
		c.report(Finding{Place: f.Place, Key: key(f.Key, note), Message: fmt.Sprintf("backend %s %s.", name, note), Remedy: "Tell the server's authors."})
	}
	if len(steps.steps) == 0 || !m.Catalog.Known() {
		f.About = m.Place.Object
	}
	declare := ""
	if m.RollingOut {
		declare = "The audit will check them when the rollout ends."
	} else if m.Workload != nil {
		declare = fmt.Sprintf("Until it can be listed, you can declare its tools: put a JSON array of MCP tools in its annotation %s.", toolhive.DeclaredAnnotation)
	}
	switch {
	case slices.Contains(c.silent, m):
		return // annotation-unverifiable has said it
	case !m.Catalog.Known():
		f.Message = fmt.Sprintf("backend %s is %s: %s.%s", name, m.Catalog.Evidence, m.Catalog.Reason, steps.unchecked("its tools"))
		f.Remedy = declare
	case len(steps.steps) > 0:
		f.Message = uncertainty(m) + "." + steps.unchecked("some of its tools")
	case m.Catalog.Evidence == catalog.LastKnown && !m.Sure:
		f.Message = fmt.Sprintf("backend %s is checked against its last known tools, since %s.", name, m.Catalog.Reason)
	default:
		return
	}
	c.report(f)
}
