package generate

import "fmt"

// composites varies the structure of one composite: its steps, their order,
// their handling of errors, and its output.
func composites(d *draft) {
	d.oddness = 0.12
	d.files()
	steps := []string{"{id: first, tool: files_read}"}
	switch d.pick("tool", "tool", "loop", "skippable") {
	case "tool":
		steps = append(steps, d.toolStep())
	case "loop":
		steps = append(steps, d.loopStep())
	case "skippable":
		steps = append(steps, d.skippableSteps()...)
	}
	if d.odd() {
		steps = append(steps, d.pick(
			"{id: ask, type: elicitation, schema: {type: object}}",
			"{id: ask, type: elicitation, message: Sure}",
			"{id: ask, type: elicitation, message: Sure, schema: {}}",
			"{id: first, tool: files_read}",
			"{id: bare}",
		))
	}
	d.config("compositeTools: [%s]", mapping(
		"name: "+d.usually("flow", "files_read", "'two words'", "Flow.v2", "execute_tool_script"),
		d.usually("description: d", "", "description: ''"),
		"parameters: "+d.usually(
			"{type: object, properties: {path: {type: string}, go: {type: boolean}, paths: {type: array, items: {type: string}}}, required: [path, go, paths]}",
			"{}", "{type: array}", "{path: {type: string}}", "{type: object, properties: {path: {type: text}}}", "{type: object, required: path}",
		),
		"steps: "+list(steps...),
		d.maybe(0.4, "output: "+d.output()),
	))
}

func (d *draft) toolStep() string {
	return mapping(
		"id: "+d.usually("second", "second-step", "''"),
		"tool: "+d.usually(d.pick("files_write", "files.write"), "write", "files_wirte", "files/write", "mail.write"),
		"dependsOn: "+d.usually("[first]", "[]", "[frist]", "[second]", "[first, first]"),
		"arguments: {path: "+d.usually("'{{.params.path}}'",
			"'{{.params.path'", "'{{.params.paht}}'", "'{{upper .params.path}}'", "['{{.params.path']", "'{{.steps.first.output.text}}'")+"}",
		d.maybe(0.4, "onError: "+d.usually(d.pick("{action: abort}", "{action: continue}", "{action: retry, retryCount: 2}"),
			"{action: retry}", "{action: retry, retryCount: -1}", "{action: retry, retryCount: 50}", "{}")),
	)
}

func (d *draft) loopStep() string {
	return mapping(
		"id: each, type: forEach, dependsOn: [first]",
		d.usually("collection: '{{json .params.paths}}'", "", "collection: '{{.params.paths}}'", "collection: '[1,2]'"),
		d.usually("", "itemVar: index", "itemVar: a-b", "itemVar: path", "tool: files_read", "message: m"),
		d.usually("maxParallel: 4", "maxParallel: 51", "maxParallel: -1", "maxIterations: 1001", "maxIterations: 1000"),
		d.usually("step: {id: one, tool: files_write, arguments: {path: '{{.forEach.item}}'}}",
			"", "step: {tool: files_write}", "step: {id: first, tool: files_write}", "step: {id: one, tool: write}",
			"step: {id: one, type: elicitation, message: m, schema: {type: object}}",
			"step: {id: one, tool: files_write, arguments: {path: '{{.forEach.item'}}"),
	)
}

func (d *draft) skippableSteps() []string {
	return []string{
		mapping("id: maybe, tool: files_read",
			d.pick("condition: '{{.params.go}}'", "onError: {action: continue}"),
			d.usually("defaultResults: {text: none}", "", "defaultResults: {other: none}")),
		fmt.Sprintf("{id: last, tool: files_write, dependsOn: [maybe], arguments: {path: %s}}",
			d.usually("'{{.steps.maybe.output.text}}'", "['{{.steps.maybe.output.text}}']", `'{{index .steps.maybe.output "text"}}'`)),
	}
}

func (d *draft) output() string {
	property := d.usually("{type: string, description: d, value: '{{.steps.first.status}}'}",
		"{type: string, value: x}", "{type: string, description: d}", "{type: object, description: d}",
		`{type: object, description: d, value: '{"a":{"b":1}}'}`,
		"{type: integer, description: d, value: x, default: true}", "{type: integer, description: d, value: x, default: 1}",
		"{type: object, description: d, properties: {inner: {type: string, description: d, value: x}}}",
		"{type: string, description: d, value: '{{.steps.nobody.output.text}}'}",
	)
	return mapping("properties: {result: "+property+"}", "required: "+d.usually("[result]", "[other]"))
}
