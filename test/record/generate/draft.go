package generate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A draft is a case being written. It starts as an anonymous vMCP "v" over an
// empty group "g". Fields are given as YAML, and a mistake in that panics.
type draft struct {
	rng     *rand.Rand
	release *version.Version
	server  *unstructured.Unstructured
	others  []*unstructured.Unstructured
	// oddness is the chance that a choice is an odd one.
	oddness float64
	// unusual records that the case is not both sound and realistic.
	unusual bool
	// needsFinding records a choice of which vmcp-guard must at least warn.
	needsFinding bool
}

func newDraft(rng *rand.Rand, release *version.Version) *draft {
	d := &draft{rng: rng, release: release, oddness: 0.25, server: cluster.Object(recording.VirtualMCPServer, "", "v")}
	d.add("MCPGroup", "g", "")
	d.spec("groupRef: {name: g}, incomingAuth: {type: anonymous}")
	if d.since("v0.42.1") {
		d.config("aggregation: {defaultToolVisibility: allow}")
	}
	return d
}

func (d *draft) finish(name string) *recording.Case {
	c := &recording.Case{Name: name, Objects: append(d.others, d.server)}
	switch {
	case d.needsFinding:
		c.Expect = recording.ExpectFinding
	case !d.unusual:
		c.Expect = recording.ExpectSilence
	}
	return c
}

func (d *draft) since(release string) bool {
	return d.release == nil || d.release.AtLeast(version.MustParseSemantic(release))
}

func (d *draft) chance(p float64) bool { return d.rng.Float64() < p }

func (d *draft) pick(choices ...string) string { return choices[d.rng.IntN(len(choices))] }

// pickOne makes one of several changes.
func (d *draft) pickOne(changes ...func()) { changes[d.rng.IntN(len(changes))]() }

// some returns each choice with chance p, in a random order.
func (d *draft) some(p float64, choices ...string) []string {
	chosen := []string{}
	for _, i := range d.rng.Perm(len(choices)) {
		if d.chance(p) {
			chosen = append(chosen, choices[i])
		}
	}
	return chosen
}

// odd decides whether to make an odd choice, which may or may not work.
func (d *draft) odd() bool {
	odd := d.chance(d.oddness)
	d.unusual = d.unusual || odd
	return odd
}

// usually returns ordinary, or now and then one of the odd choices.
func (d *draft) usually(ordinary string, odd ...string) string {
	if d.odd() {
		return d.pick(odd...)
	}
	return ordinary
}

// spec merges fields into the vMCP's spec. With args, fields is a format.
func (d *draft) spec(fields string, args ...any) {
	merge(d.server.Object, parse("spec: {"+fmt.Sprintf(fields, args...)+"}"))
}

// config merges fields into the vMCP's spec.config.
func (d *draft) config(fields string, args ...any) {
	d.spec("config: {%s}", fmt.Sprintf(fields, args...))
}

// add adds one of ToolHive's objects, with the given fields of its spec.
func (d *draft) add(kind, name, fields string) *unstructured.Unstructured {
	object := cluster.Object(kind, "", name)
	object.Object["spec"] = parse(fields)
	d.others = append(d.others, object)
	return object
}

func (d *draft) find(kind, name string) *unstructured.Unstructured {
	return (&recording.Case{Objects: d.others}).Find(kind, name)
}

// addCore adds a Secret, ConfigMap or the like, with the given top-level fields.
func (d *draft) addCore(kind, name, fields string) {
	object := parse(fmt.Sprintf("apiVersion: v1, kind: %s, metadata: {name: %s}, %s", kind, name, fields))
	d.others = append(d.others, &unstructured.Unstructured{Object: object})
}

// backend adds a member of the group. fields are merged into its spec, and tools are YAML.
func (d *draft) backend(kind, name, fields string, tools ...string) *unstructured.Unstructured {
	source := fmt.Sprintf("remoteUrl: 'https://%s.example.com/mcp', transport: streamable-http", name)
	if kind == cluster.MCPServer {
		source = "image: 'registry.example.com/mcp:1'"
	}
	object := d.add(kind, name, "groupRef: {name: g}, "+source)
	merge(object.Object, parse("spec: {"+fields+"}"))
	annotate(object, cluster.ToolDefinitions, toJSON(parse("tools: " + list(tools...))["tools"]))
	return object
}

// Tools that most families use.
const (
	readTool  = "{name: read, inputSchema: {type: object}, annotations: {readOnlyHint: true, destructiveHint: false, openWorldHint: false}}"
	writeTool = "{name: write, inputSchema: {type: object}, annotations: {destructiveHint: true}}"
)

// files adds the backend "files", for a family that is not about backends.
func (d *draft) files() {
	d.backend(cluster.MCPServerEntry, "files", "", readTool, writeTool)
}

// secret adds a Secret whose key "value" holds "sesame", and returns a reference to that.
func (d *draft) secret(name string) string {
	d.addCore("Secret", name, "stringData: {value: sesame}")
	return fmt.Sprintf("{name: %s, key: value}", name)
}

func annotate(object *unstructured.Unstructured, key, value string) {
	merge(object.Object, parse(fmt.Sprintf("metadata: {annotations: {%q: %q}}", key, value)))
}

// parse decodes the inside of a YAML flow mapping.
func parse(fields string) map[string]any {
	var object map[string]any
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &object); err != nil {
		panic(fmt.Sprintf("%v in {%s}", err, fields))
	}
	return object
}

// merge copies from into into. Mappings are merged, null removes, and all else replaces.
func merge(into, from map[string]any) {
	for key, value := range from {
		target, targetIsMapping := into[key].(map[string]any)
		source, sourceIsMapping := value.(map[string]any)
		switch {
		case value == nil:
			delete(into, key)
		case targetIsMapping && sourceIsMapping:
			merge(target, source)
		default:
			into[key] = value
		}
	}
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// list writes a YAML sequence.
func list(items ...string) string { return "[" + join(items) + "]" }

// mapping writes a YAML mapping of the fields that are not empty.
func mapping(fields ...string) string { return "{" + join(fields) + "}" }

func join(parts []string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

// maybe returns field with chance p, and otherwise nothing.
func (d *draft) maybe(p float64, field string) string {
	if d.chance(p) {
		return field
	}
	return ""
}
