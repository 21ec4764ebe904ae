// argument-type guards against arguments that most tools refuse and some
// tolerate: a template, which always yields a string, where the runtime will
// not convert it; and a name that the schema does not have.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

func argumentType(facts *Facts) []Finding {
	var r report
	for _, b := range facts.bindings() {
		b.walk(func(v *value, schema *catalog.Node) {
			if v.templated {
				checkTemplatedArgument(&r, b, v, schema.Type)
			}
			if v.isObject() {
				checkArgumentNames(facts, &r, b, v, schema)
			}
		})
	}
	return r.findings
}

func checkArgumentNames(facts *Facts, r *report, b binding, arguments *value, schema *catalog.Node) {
	for i := range arguments.children {
		v := &arguments.children[i]
		if !schema.Lacks(v.key()) || r.full() {
			continue
		}
		near := r.suggest(v.key(), schema.Keys)
		b.report(r, v, "", Finding{
			Message: fmt.Sprintf("the input schema of %s has no %s here. The tool would ignore it, or refuse the call.", b.tool, text.Quote(v.key())),
			Remedy:  near.or("Remove it."), Fixes: near.asKey(facts, v.place),
		})
	}
}

func checkTemplatedArgument(r *report, b binding, v *value, want string) {
	var why, remedy string
	switch want {
	case "object", "array":
		why = "the vMCP never turns a string into one"
		remedy = fmt.Sprintf("Write out the %s, with templates for the values inside.", want)
	case "integer", "number", "boolean":
		if b.converts {
			return
		}
		why = "the vMCP converts nothing for this tool, since it is " + b.tool.Absence()
		remedy = "Use a literal, or show the tool: " + howToShow(b.tool) + "."
	default:
		return
	}
	b.report(r, v, "", Finding{
		Message: fmt.Sprintf("%s wants %s here, but a template always yields a string, and %s.", b.tool, withArticle(want), why),
		Remedy:  remedy,
	})
}
