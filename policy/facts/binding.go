package facts

import (
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Binding is a step's arguments beside the input schema of a tool that it calls.
type Binding struct {
	*workflow.Workflow
	Call   *surface.Call
	Tool   *surface.Tool
	schema *catalog.Node
	// Converts is set if the runtime turns strings into the types that the tool asks for.
	Converts bool
	// Doubt is set if the step may turn out to call another tool.
	Doubt *finding.Doubt
}

// maxTargets bounds the tools of one name against which a step is checked. That
// several have the name is a fault of its own.
const maxTargets = 8

func (facts *Facts) findBindings() []Binding {
	convertsForHidden := !facts.Config.Release.Has(release.HiddenToolsLeaveTheList)
	var bindings []Binding
	for _, w := range facts.Workflows {
		for i := range w.Calls {
			call := &w.Calls[i]
			targets := call.Targets()
			for _, t := range targets[:min(len(targets), maxTargets)] {
				schema := facts.Schema(t.Listed.Input)
				if schema == nil {
					continue
				}
				bindings = append(bindings, Binding{
					Workflow: w, Call: call, Tool: t, schema: schema,
					Converts: t.Visible() || convertsForHidden || facts.Config.Release.Has(release.HiddenStepsAreRead),
					Doubt:    facts.DoubtOfTool(t, call.ByName),
				})
			}
		}
	}
	return bindings
}

// Walk visits the arguments, and each value within them that the schema describes.
func (b Binding) Walk(visit func(v *tree.Value, schema *catalog.Node)) {
	walkValue(b.Arguments[b.Call.Step], b.schema, visit)
}

func walkValue(v *tree.Value, schema *catalog.Node, visit func(v *tree.Value, schema *catalog.Node)) {
	if schema == nil {
		return
	}
	visit(v, schema)
	for i := range v.Children {
		child := &v.Children[i]
		if v.IsObject() {
			walkValue(child, schema.Property(child.Key()), visit)
		} else {
			walkValue(child, schema.Items, visit)
		}
	}
}
