package policy_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A manifest is a vMCP being edited as a reader of a remedy would edit it.
type manifest struct {
	t    *testing.T
	root *yaml.RNode
}

func (m manifest) must(node *yaml.RNode, err error) *yaml.RNode {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
	return node
}

// at returns the node at a path, making mappings on the way.
func (m manifest) at(path *toolhive.Path) *yaml.RNode {
	node := m.root
	for _, s := range path.Segments() {
		if s.Index >= 0 {
			node = yaml.NewRNode(node.Content()[s.Index])
			continue
		}
		if node.Field(s.Key) == nil {
			m.must(node.Pipe(yaml.SetField(s.Key, yaml.MustParse("{}"))))
		}
		node = node.Field(s.Key).Value
	}
	return node
}

func (m manifest) set(path *toolhive.Path, value string) {
	m.at(path).SetYNode(yaml.MustParse(value).YNode())
}

func (m manifest) remove(path *toolhive.Path) *yaml.RNode {
	return m.must(m.at(path.Parent()).Pipe(yaml.Clear(path.Key)))
}

func (m manifest) move(from, to *toolhive.Path) { m.at(to).SetYNode(m.remove(from).YNode()) }

// merge adds a mapping's keys below path, keeping what is there.
func (m manifest) merge(path *toolhive.Path, add *yaml.RNode) {
	m.must(nil, add.VisitFields(func(field *yaml.MapNode) error {
		if child := path.Child(yaml.GetValue(field.Key)); field.Value.YNode().Kind == yaml.MappingNode {
			m.merge(child, field.Value)
		} else {
			m.at(child).SetYNode(field.Value.YNode())
		}
		return nil
	}))
}

func (m manifest) addEntries(entries string) {
	path := toolhive.AggregationPath.Child("tools")
	tools := m.at(path).YNode()
	tools.Kind, tools.Tag = yaml.SequenceNode, yaml.NodeTagSeq
	for _, entry := range yaml.MustParse("[" + entries + "]").Content() {
		workload := func(n *yaml.Node) string { return yaml.GetValue(yaml.NewRNode(n).Field("workload").Value) }
		if i := slices.IndexFunc(tools.Content, func(n *yaml.Node) bool { return workload(n) == workload(entry) }); i >= 0 {
			m.merge(path.At(i), yaml.NewRNode(entry))
		} else {
			tools.Content = append(tools.Content, entry)
		}
	}
}

// remedies are the mechanical ones: how each reads, and what it tells the reader to do.
var remedies = []struct {
	wording *regexp.Regexp
	apply   func(m manifest, at *toolhive.Path, arg string)
}{
	{regexp.MustCompile(`(?:Write|Did you mean) ("[^"]+")[.?]`), func(m manifest, at *toolhive.Path, name string) {
		if at.Key == "tool" || at.Key == "workload" || at.Index >= 0 {
			m.set(at, name)
		} else {
			m.move(at, at.Parent().Child(name[1:len(name)-1]))
		}
	}},
	{regexp.MustCompile(`^Remove the hint()`), func(m manifest, at *toolhive.Path, _ string) { m.remove(at) }},
	{regexp.MustCompile(`in aggregation.tools: (\{.*\})\.$`), func(m manifest, _ *toolhive.Path, entries string) { m.addEntries(entries) }},
	{regexp.MustCompile(`^Add the entry (\{.*\}),`), func(m manifest, _ *toolhive.Path, entry string) { m.addEntries(entry) }},
	{regexp.MustCompile(`add name: (".*")\.$`), func(m manifest, at *toolhive.Path, name string) { m.set(at.Child("name"), name) }},
	{regexp.MustCompile(`^Add defaultResults: (\{.*\}) to`), func(m manifest, at *toolhive.Path, value string) { m.set(at, value) }},
	{regexp.MustCompile(`^Add retryCount: (\d+)`), func(m manifest, at *toolhive.Path, count string) { m.set(at.Child("retryCount"), count) }},
	{regexp.MustCompile(`^Respell it as (\w+)\.`), func(m manifest, at *toolhive.Path, key string) { m.move(at, at.Parent().Child(key)) }},
	{regexp.MustCompile(`^Move it to spec.config.aggregation.(\w+)\.`), func(m manifest, at *toolhive.Path, key string) {
		m.move(at, toolhive.AggregationPath.Child(key))
	}},
	{regexp.MustCompile(`^Set spec.groupRef to (\{.*\})`), func(m manifest, _ *toolhive.Path, ref string) { m.set(toolhive.SpecPath.Child("groupRef"), ref) }},
	{regexp.MustCompile(`^Set it to (deny)`), func(m manifest, at *toolhive.Path, value string) { m.set(at, value) }},
	{regexp.MustCompile(`^Put (\{workload\}) in`), func(m manifest, at *toolhive.Path, placeholder string) { m.set(at, `"x_`+placeholder+`_"`) }},
}

func TestRemediesCureTheirFindings(t *testing.T) {
	applied := make([]int, len(remedies))
	try := func(name string, w *fixture.World, v *toolhive.VirtualMCPServer) {
		before := w.Report(v).Findings
		count := func(findings []policy.Finding, f policy.Finding) int {
			return len(slices.DeleteFunc(slices.Clone(findings), func(g policy.Finding) bool { return g.Key != f.Key || g.Rule != f.Rule }))
		}
		for _, f := range before {
			// A template's remedy edits part of a string, and the applied annotation is not the spec.
			if f.Place.Object != f.Root || f.Rule == policy.TemplateReference || v.Manifest().Applied != nil {
				continue
			}
			for i, remedy := range remedies {
				match := remedy.wording.FindStringSubmatch(f.Remedy)
				if match == nil {
					continue
				}
				m := manifest{t, yaml.MustParse(`{"spec": ` + string(v.Manifest().Spec) + `}`)}
				remedy.apply(m, f.Place.Path, match[1])
				edited, err := json.Marshal(m.root)
				m.must(nil, err)
				fixed, _ := w.Decode(string(edited)).(*toolhive.VirtualMCPServer)
				if applied[i]++; count(w.Report(fixed).Findings, f) >= count(before, f) {
					t.Errorf("%s: the finding stays after its remedy:\n%s\n%s", name, f.SeenFrom(f.Root), edited)
				}
			}
		}
	}
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		for _, c := range fixture.Cases(t, file) {
			w, change := c.Stage(t)
			if v, ok := change.New.(*toolhive.VirtualMCPServer); ok {
				try(c.Name, w, v)
			}
		}
	}
	for _, c := range conformance.Cases() {
		w, v := fixture.FromCase(t, c)
		try(c.Name, w, v)
	}
	for i, remedy := range remedies {
		if applied[i] == 0 {
			t.Errorf("no finding has the remedy %s", remedy.wording)
		}
	}
}
