// Reading the schema of a composite's parameters.

package workflow

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Parameters is the schema of a composite's parameters, in each form that some rule needs.
type Parameters struct {
	// Node is never nil.
	*catalog.Node
	IsRequired map[string]bool
	// Defaults holds the values of the parameters that have one.
	Defaults map[string]*tree.Value
	// Problem says why the vMCP would not start with the schema, or is "".
	Problem string
	// Flaws are what clients object to. There are none beside a problem.
	Flaws catalog.Flaws
}

func readParameters(source string) *Parameters {
	schema := toolhive.JSON{Raw: []byte(source)}
	written := tree.Read(schema, toolhive.Place{})
	p := &Parameters{
		Node:       cmp.Or(catalog.ReadSchema(schema.Raw), &catalog.Node{}),
		IsRequired: map[string]bool{}, Defaults: map[string]*tree.Value{},
		Problem: SchemaProblem(written, true),
	}
	if p.Problem == "" {
		p.Flaws = catalog.Inspect(schema.Raw, nil).All
	}
	for _, name := range p.Required {
		p.IsRequired[name] = true
	}
	if properties := written.Member("properties"); properties != nil {
		for i := range properties.Children {
			property := &properties.Children[i]
			p.Defaults[property.Key()] = property.Member("default")
		}
	}
	return p
}
