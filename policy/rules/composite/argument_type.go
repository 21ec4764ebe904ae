package composite

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
)

// ArgumentType is the rule argument-type. It guards against arguments that most tools refuse and some
// tolerate: a template, which always yields a string, where the runtime will not convert it; and a
// name that the schema does not have.
func ArgumentType(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, b := range facts.Bindings() {
		b.Walk(func(v *tree.Value, schema *catalog.Node) {
			if v.Templated {
				checkTemplatedArgument(&r, b, v, schema.Type)
			}
			if v.IsObject() {
				checkArgumentNames(facts, &r, b, v, schema)
			}
		})
	}
	return r.Findings()
}

func checkArgumentNames(facts *facts.Facts, r *finding.Report, b facts.Binding, arguments *tree.Value, schema *catalog.Node) {
	for i := range arguments.Children {
		v := &arguments.Children[i]
		if !schema.Lacks(v.Key()) || r.Full() {
			continue
		}
		near := r.Suggest(v.Key(), schema.Keys).ForTool(b.Tool)
		reportArgument(r, b, v, "", finding.Finding{
			Message: fmt.Sprintf("the input schema of %s has no %s here. The tool would ignore it, or refuse the call.", b.Tool, text.Quote(v.Key())),
			Remedy:  near.Or("Remove it."), Fixes: facts.Specs.RenameKey(v.Place, near),
		})
	}
}

func checkTemplatedArgument(r *finding.Report, b facts.Binding, v *tree.Value, want string) {
	var why, remedy string
	switch want {
	case "object", "array":
		why = "the vMCP never turns a string into one"
		remedy = fmt.Sprintf("Write out the %s, with templates for the values inside.", want)
	case "integer", "number", "boolean":
		if b.Converts {
			return
		}
		why = "the vMCP converts nothing for this tool, since it is " + b.Tool.Absence()
		remedy = "Use a literal, or show the tool: " + finding.HowToShow(b.Tool) + "."
	default:
		return
	}
	reportArgument(r, b, v, "", finding.Finding{
		Message: fmt.Sprintf("%s wants %s here, but a template always yields a string, and %s.", b.Tool, withArticle(want), why),
		Remedy:  remedy,
	})
}
