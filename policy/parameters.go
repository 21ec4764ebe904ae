// Reading the schema of a composite's parameters.

package policy

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// parameters is the schema of a composite's parameters, in each form that some rule needs.
type parameters struct {
	// Node is never nil.
	*catalog.Node
	required map[string]bool
	// defaults holds the values of the parameters that have one.
	defaults map[string]*value
	// problem says why the vMCP would not start with the schema, or is "".
	problem string
	// flaws are what clients object to. There are none beside a problem.
	flaws catalog.Flaws
}

func readParameters(schema toolhive.JSON) *parameters {
	written := readValue(schema, toolhive.Place{})
	p := &parameters{
		Node:     cmp.Or(catalog.ReadSchema(schema.Raw), &catalog.Node{}),
		required: map[string]bool{}, defaults: map[string]*value{},
		problem: schemaProblem(written, true),
	}
	if p.problem == "" {
		p.flaws = catalog.Inspect(schema.Raw, nil).All
	}
	for _, name := range p.Required {
		p.required[name] = true
	}
	if properties := written.member("properties"); properties != nil {
		for i := range properties.children {
			property := &properties.children[i]
			p.defaults[property.key()] = property.member("default")
		}
	}
	return p
}
