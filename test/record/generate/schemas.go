package generate

import (
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// schemas gives one tool of one backend an odd schema, and may call it from a composite.
func schemas(d *draft) {
	d.unusual = true
	schemaFields := d.pick(
		"inputSchema: "+d.oddSchema(), "inputSchema: "+d.oddSchema(), "inputSchema: "+d.oddSchema(),
		"inputSchema: {type: object}, outputSchema: "+d.oddSchema(),
		d.pick("", "inputSchema: null", "inputSchema: true", "inputSchema: []"),
	)
	d.backend(cluster.MCPServer, "a", "", readTool, mapping("name: odd", schemaFields))
	d.backend(cluster.MCPServer, "b", "", readTool)
	if d.chance(0.3) {
		d.config("compositeTools: [{name: %s, description: d, steps: [{id: s, tool: %s}]}]",
			d.pick("flow", "flow", "a_odd"), d.pick("a_odd", "a.odd", "a_read", "b_read"))
	}
}

func (d *draft) oddSchema() string {
	return mapping(
		d.pick("type: object", "type: object", "type: object", "type: object", "", "", "type: array", "type: string", "type: [object, 'null']", "type: ''"),
		d.maybe(0.6, "properties: "+d.oddProperties()),
		d.maybe(0.2, "required: "+d.pick("[]", "[]", "true", "a", "[1]", "null")),
		d.maybe(0.3, d.pick(
			"oneOf: [{type: object}]", "anyOf: [{type: object}]", "allOf: [{type: object}]",
			"$ref: '#/$defs/a', $defs: {a: {type: object}}", "$defs: []", "definitions: {a: {type: object}}",
			"$schema: 'http://json-schema.org/draft-07/schema#'", "additionalProperties: false", "description: 7",
		)),
	)
}

func (d *draft) oddProperties() string {
	header := fmt.Sprintf("{type: %s, x-mcp-header: %s}",
		d.pick("string", "string", "integer", "boolean", "number", "object", "[string, 'null']"), d.pick("Region", "Region", "'a b'", "''", "7"))
	depth := 28 + d.rng.IntN(8)
	deep := strings.Repeat("{type: object, properties: {a: ", depth) + "{type: string}" + strings.Repeat("}}", depth)
	return d.pick(
		"{}", "[]", "null", "{a: true}", "{a: {type: string}}", "{a: {type: int}}", "{a: {type: array}}", "{a: {type: [string, 'null']}}",
		"{a: "+header+"}", "{a: "+header+"}", "{a: "+header+", b: {type: string, x-mcp-header: region}}",
		"{a: {type: object, properties: {b: "+header+"}}}", "{a: {type: array, items: "+header+"}}", "{a: "+deep+"}",
	)
}
