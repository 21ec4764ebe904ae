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
	SchemaVerdict
	// Flaws are what clients object to. There are none beside a problem.
	Flaws catalog.Flaws
}

func (j *schemaJudge) readParameters(source string) *Parameters {
	schema := toolhive.JSON{Raw: []byte(source)}
	written := tree.Read(schema, toolhive.Place{})
	p := &Parameters{
		Node:       cmp.Or(catalog.ReadSchema(schema.Raw), &catalog.Node{}),
		IsRequired: map[string]bool{}, Defaults: map[string]*tree.Value{},
		SchemaVerdict: j.judge(schema),
	}
	if declared := written.Member("type"); !written.IsObject() || len(written.Children) > 0 && (declared == nil || declared.Text != "object") {
		p.Problem = "type: object is missing at the top"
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
