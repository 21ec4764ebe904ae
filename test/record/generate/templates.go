package generate

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const (
	typedParameters = `{type: object, required: [title, count, ratio, flag, tags, meta], properties: {
		title: {type: string}, count: {type: integer}, ratio: {type: number}, flag: {type: boolean},
		tags: {type: array, items: {type: string}}, meta: {type: object, required: [owner], properties: {owner: {type: string}}},
		note: {type: string}, dry: {type: boolean}, limit: {type: integer, default: 10}}}`
	typedSource = `{name: get, inputSchema: {type: object}, outputSchema: {type: object, required: [id, name, open, items, owner], properties: {
		id: {type: integer}, name: {type: string}, open: {type: boolean},
		items: {type: array, items: {type: object, required: [key], properties: {key: {type: string}}}},
		owner: {type: object, required: [login], properties: {login: {type: string}}}}}}`
	typedTarget = `{name: put, inputSchema: {type: object, properties: {
		text: {type: string}, num: {type: integer}, ratio: {type: number}, ok: {type: boolean}, list: {type: array, items: {type: string}}}}}`
)

// values are what a template can read in every place.
var values = []string{
	".params.title", ".params.count", ".params.ratio", ".params.flag", ".params.tags", ".params.meta", ".params.meta.owner",
	".params.note", ".params.dry", ".params.limit", ".steps.get.status", ".steps.get.output", ".steps.get.output.id",
	".steps.get.output.name", ".steps.get.output.open", ".steps.get.output.items", ".steps.get.output.owner",
	".steps.get.output.owner.login",
}

// shapes are templates in which X and Y stand for values.
var shapes = []string{
	"{{X}}", "{{X}}", "{{json X}}", "{{json X}}", "{{X | json}}", "{{quote X}}", "{{len X}}", "{{not X}}", "{{X.size}}",
	"{{index X 0}}", `{{index X "owner"}}`, "{{json (fromJson X)}}", "{{json (slice X 0 1)}}",
	`{{printf "%d" X}}`, `{{printf "%s" X}}`, `{{printf "%v" X}}`, `{{printf "%.0f" X}}`, `{{printf "%t" X}}`, "{{print X}}",
	"{{eq X 3}}", "{{eq X 3.0}}", `{{eq X "x"}}`, `{{eq X "completed"}}`, "{{ne X true}}", "{{eq X Y}}",
	"{{gt X 0}}", "{{gt X 0.0}}", "{{lt X Y}}", "{{gt (len X) 0}}", "{{and X Y}}", "{{or X Y}}", "{{and X (not Y)}}",
	"{{if X}}true{{else}}false{{end}}", "{{if X}}1{{else}}0{{end}}", "{{if X}}true{{end}}", "{{if X}}{{json Y}}{{else}}0{{end}}",
	"{{with X}}{{json .}}{{else}}[]{{end}}", "{{range X}}x{{end}}", "{{$v := X}}{{json $v}}",
	"[{{json X}}]", `{"v":{{json X}} }`, "no. {{X}}", " {{X}} ", "{{X}}{{Y}}", "X != ''", "${X}",
}

// templates puts one expression in one place of a composite with typed inputs.
// It draws them apart, so most are ill-typed and some work for only some inputs.
func templates(d *draft) {
	d.unusual = true
	d.backend(cluster.MCPServer, "src", "", typedSource)
	d.backend(cluster.MCPServer, "dst", "", typedTarget)
	if d.chance(0.1) {
		d.config("aggregation: {tools: [{workload: dst, excludeAll: true}]}")
	}
	const put = "id: put, tool: dst_put, dependsOn: [get]"
	argument := d.pick("text", "text", "num", "ratio", "ok", "list")
	step, output := mapping(put), ""
	switch d.pick("argument", "argument", "condition", "collection", "loop", "output", "output") {
	case "argument":
		step = mapping(put, fmt.Sprintf("arguments: {%s: %q}", argument, d.template(values)), d.maybe(0.1, "onError: {action: continue}"))
	case "condition":
		step = mapping(put, fmt.Sprintf("condition: %q", d.template(values)))
	case "collection":
		step = fmt.Sprintf("{id: all, type: forEach, dependsOn: [get], collection: %q, step: {id: put, tool: dst_put}}", d.template(values))
	case "loop":
		inLoop := slices.Concat(d.some(0.1, values...), []string{".forEach.item", ".forEach.item.key", ".forEach.index"})
		step = fmt.Sprintf("{id: all, type: forEach, dependsOn: [get], collection: '{{json %s}}', step: {id: put, tool: dst_put, arguments: {%s: %q}}}",
			d.pick(".params.tags", ".steps.get.output.items"), argument, d.template(inLoop))
	case "output":
		outputType := d.pick("string", "integer", "number", "boolean", "array", "object", "integer, default: 0")
		output = fmt.Sprintf("output: {properties: {v: {description: d, type: %s, value: %q}}}", outputType, d.template(values))
	}
	d.config("compositeTools: [%s]", mapping("name: flow, description: d", "parameters: "+typedParameters, "steps: "+list("{id: get, tool: src_get}", step), output))
}

func (d *draft) template(values []string) string {
	return strings.NewReplacer("X", d.pick(values...), "Y", d.pick(values...)).Replace(d.pick(shapes...))
}
