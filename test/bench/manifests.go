package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// group is the one MCPGroup of every namespace.
const group = "team"

type manifest[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
}

func newManifest[Spec any](kind, name string, spec Spec) manifest[Spec] {
	return manifest[Spec]{metav1.TypeMeta{APIVersion: cluster.APIVersion, Kind: kind}, metav1.ObjectMeta{Name: name}, spec}
}

type ref struct {
	Name string `json:"name"`
}

type config struct {
	Aggregation struct {
		DefaultToolVisibility string  `json:"defaultToolVisibility"`
		Tools                 []entry `json:"tools"`
	} `json:"aggregation"`
	CompositeTools    []composite `json:"compositeTools,omitempty"`
	CompositeToolRefs []ref       `json:"compositeToolRefs,omitempty"`

	// policies are the vMCP's Cedar policies.
	policies []string
	// needsToken is set if callers log in through the MCPOIDCConfig "login".
	needsToken bool
}

type entry struct {
	Workload      string   `json:"workload"`
	Filter        []string `json:"filter,omitempty"`
	ToolConfigRef ref      `json:"toolConfigRef,omitzero"`
}

type composite struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Annotations hints           `json:"annotations"`
	Parameters  json.RawMessage `json:"parameters"`
	Steps       []step          `json:"steps"`
}

type step struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	DependsOn []string        `json:"dependsOn,omitempty"`
	Arguments json.RawMessage `json:"arguments"`
}

func (c config) manifest(name string) json.RawMessage {
	login := `"type":"anonymous"`
	if c.needsToken {
		login = `"type":"oidc","oidcConfigRef":{"name":"login","audience":"tools"}`
	}
	return marshal(newManifest("VirtualMCPServer", name, struct {
		GroupRef     ref             `json:"groupRef"`
		IncomingAuth json.RawMessage `json:"incomingAuth"`
		Config       config          `json:"config"`
	}{ref{group}, fmt.Appendf(nil, `{%s,"authzConfig":{"type":"inline","inline":{"policies":%s}}}`, login, marshal(c.policies)), c}))
}

// config is sound, and unlike any before it: it filters a random backend and forbids one of
// its tools, and its composites call random tools of the others.
func (g generator) config(s shape, backends []backend) config {
	var c config
	i := g.IntN(len(backends))
	filtered := entry{Workload: backends[i].name}
	for _, t := range g.Perm(s.tools)[:5] {
		filtered.Filter = append(filtered.Filter, backends[i].tools[t].Name)
	}
	c.Aggregation.DefaultToolVisibility = "allow"
	c.Aggregation.Tools = []entry{filtered}
	c.policies = []string{
		`permit(principal, action == Action::"call_tool", resource) when { resource has readOnlyHint && resource.readOnlyHint };`,
		`permit(principal, action == Action::"call_tool", resource) unless { resource has destructiveHint && resource.destructiveHint };`,
		fmt.Sprintf(`forbid(principal, action == Action::"call_tool", resource == Tool::"%s_%s");`, filtered.Workload, filtered.Filter[0]),
	}
	others := slices.Delete(slices.Clone(backends), i, i+1)
	for n := range s.composites {
		c.CompositeTools = append(c.CompositeTools, g.composite(fmt.Sprintf("flow_%d_%x", n, g.Uint32()), s.steps, others))
	}
	return c
}

// composite chains its steps, each fed by the parameters and the step before.
// Half of them claim, truthfully, to be read-only.
func (g generator) composite(name string, steps int, backends []backend) composite {
	c := composite{
		Name:        name,
		Description: g.sentence(8),
		Annotations: hints{ReadOnly: g.IntN(2) == 0},
		Parameters: json.RawMessage(`{"type":"object","required":["subject"],` +
			`"properties":{"subject":{"type":"string"},"limit":{"type":"integer","default":10}}}`),
	}
	var dependsOn []string
	inputs := []string{".params.subject"}
	for len(c.Steps) < steps {
		b := pick(g, backends)
		t := pick(g, b.tools)
		if c.Annotations.ReadOnly && !t.Annotations.ReadOnly {
			continue
		}
		id := "step" + strconv.Itoa(len(c.Steps))
		c.Steps = append(c.Steps, step{id, b.name + pick(g, []string{"_", "."}) + t.Name, dependsOn, g.argument(t.InputSchema, inputs)})
		field := "text"
		if t.OutputSchema != nil {
			field = t.OutputSchema.Required[0]
		}
		dependsOn, inputs = []string{id}, []string{inputs[0], ".steps." + id + ".output." + field}
	}
	return c
}

func (g generator) argument(s *schema, inputs []string) json.RawMessage {
	switch {
	case s.Type == "object":
		members := map[string]json.RawMessage{}
		for _, name := range s.Required {
			members[name] = g.argument(s.Properties[name], inputs)
		}
		return marshal(members)
	case s.Type == "array":
		return marshal([]json.RawMessage{g.argument(s.Items, inputs)})
	case s.Type == "boolean":
		return marshal(g.IntN(2) == 0)
	case s.Type == "integer":
		return pick(g, []json.RawMessage{marshal(g.IntN(s.Maximum)), marshal("{{ .params.limit }}")})
	case s.Enum != nil:
		return marshal(pick(g, s.Enum))
	default:
		return marshal(pick(g, []string{"", pick(g, nouns) + "/"}) + "{{ " + pick(g, inputs) + " }}")
	}
}

// mistype drops a letter from the tool of every fifth step, so that the
// mistakes grow with the configuration.
func (g generator) mistype(c config) config {
	for _, composite := range c.CompositeTools {
		for i := 0; i < len(composite.Steps); i += 5 {
			tool := &composite.Steps[i].Tool
			at := len(*tool) - 1 - g.IntN(4)
			*tool = (*tool)[:at] + (*tool)[at+1:]
		}
	}
	return c
}
