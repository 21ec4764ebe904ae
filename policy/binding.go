package policy

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A binding is a step's arguments beside the input schema of a tool that it calls.
type binding struct {
	*workflow
	call   *surface.Call
	tool   *surface.Tool
	schema *catalog.Node
	// converts is set if the runtime turns strings into the types that the tool asks for.
	converts bool
	// doubt is set if the step may turn out to call another tool.
	doubt *Doubt
}

// maxTargets bounds the tools of one name against which a step is checked. That
// several have the name is a fault of its own.
const maxTargets = 8

func (facts *Facts) findBindings() []binding {
	convertsForHidden := !facts.Config.Release.Has(release.HiddenToolsLeaveTheList)
	var bindings []binding
	for _, w := range facts.workflows {
		for i := range w.Calls {
			call := &w.Calls[i]
			targets := call.Targets()
			for _, t := range targets[:min(len(targets), maxTargets)] {
				schema := facts.schema(t.Listed.Input)
				if schema == nil {
					continue
				}
				bindings = append(bindings, binding{
					workflow: w, call: call, tool: t, schema: schema,
					converts: isVisible(t) || convertsForHidden, doubt: facts.doubtOfTool(t, call.ByName),
				})
			}
		}
	}
	return bindings
}

// walk visits the arguments, and each value within them that the schema describes.
func (b binding) walk(visit func(v *value, schema *catalog.Node)) {
	walkValue(b.arguments[b.call.Step], b.schema, visit)
}

func walkValue(v *value, schema *catalog.Node, visit func(v *value, schema *catalog.Node)) {
	if schema == nil {
		return
	}
	visit(v, schema)
	for i := range v.children {
		child := &v.children[i]
		if v.isObject() {
			walkValue(child, schema.Property(child.key()), visit)
		} else {
			walkValue(child, schema.Items, visit)
		}
	}
}

// report adds a finding about one argument, once for each detail. F needs no
// place or key.
func (b binding) report(r *report, v *value, detail string, f Finding) {
	if r.full() || !r.first(placeTopic(v.place), detail) {
		return
	}
	f.Place = v.place
	f.Key = key(b.address(v.place), detail)
	f.Doubt = cmp.Or(b.doubt, f.Doubt)
	r.add(f)
}
