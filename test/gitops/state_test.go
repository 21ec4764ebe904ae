package gitops_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// A state is what one commit holds: the members of one group, by object name.
type state struct {
	backends    map[string]backend
	toolConfigs map[string]toolConfig
	definitions map[string]composite
	servers     map[string]server
}

// A backend is an MCPServer.
type backend struct {
	tools      []tool
	toolConfig string
}

// A tool is either read-only or destructive, and says which.
type tool struct {
	name     string
	readOnly bool
}

// A server is a vMCP.
type server struct {
	// strategy is "prefix" if empty.
	strategy, prefixFormat string
	priorityOrder          []string
	entries                []entry
	composites             []composite
	definitions            []string
	// noVisibility leaves out defaultToolVisibility, and annotations are YAML.
	noVisibility bool
	annotations  string
}

// The types below are written as they are into manifests.
type (
	toolConfig struct {
		Filter    []string            `json:"toolsFilter,omitempty"`
		Overrides map[string]override `json:"toolsOverride,omitempty"`
	}
	override struct {
		Name        string `json:"name,omitempty"`
		Description string `json:"description,omitempty"`
		Annotations *hints `json:"annotations,omitempty"`
	}
	hints struct {
		ReadOnly bool `json:"readOnlyHint"`
	}
	entry struct {
		Backend    string              `json:"workload"`
		Filter     []string            `json:"filter,omitempty"`
		Overrides  map[string]override `json:"overrides,omitempty"`
		ToolConfig reference           `json:"toolConfigRef,omitzero"`
	}
	reference struct {
		Name string `json:"name"`
	}
	composite struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Annotations *hints `json:"annotations,omitempty"`
		Steps       []step `json:"steps"`
	}
	step struct {
		ID   string `json:"id"`
		Tool string `json:"tool"`
	}
	backendSpec struct {
		Group      reference `json:"groupRef"`
		Image      string    `json:"image"`
		Transport  string    `json:"transport"`
		ToolConfig reference `json:"toolConfigRef,omitzero"`
	}
	serverSpec struct {
		Group        reference `json:"groupRef"`
		IncomingAuth struct {
			Type string `json:"type"`
		} `json:"incomingAuth"`
		Config struct {
			Aggregation struct {
				Visibility string `json:"defaultToolVisibility,omitempty"`
				Strategy   string `json:"conflictResolution,omitempty"`
				Naming     struct {
					PrefixFormat  string   `json:"prefixFormat,omitempty"`
					PriorityOrder []string `json:"priorityOrder,omitempty"`
				} `json:"conflictResolutionConfig,omitzero"`
				Entries []entry `json:"tools,omitempty"`
			} `json:"aggregation"`
			Composites  []composite `json:"compositeTools,omitempty"`
			Definitions []reference `json:"compositeToolRefs,omitempty"`
		} `json:"config"`
	}
)

func newComposite(name string, claimsReadOnly bool, tools ...string) composite {
	c := composite{Name: name, Description: "Calls " + strings.Join(tools, " and ") + "."}
	if claimsReadOnly {
		c.Annotations = &hints{ReadOnly: true}
	}
	for i, tool := range tools {
		c.Steps = append(c.Steps, step{ID: fmt.Sprintf("step%d", i), Tool: tool})
	}
	return c
}

const imagePrefix = "registry.example.com/mcp:v"

// spec spells the backend's tools in its image's tag, from which imageTools reads them.
func (b backend) spec() backendSpec {
	parts := []string{imagePrefix}
	for _, tool := range b.tools {
		parts = append(parts, fmt.Sprintf("%s-%t", tool.name, tool.readOnly))
	}
	image := strings.Join(parts, ".")
	return backendSpec{Group: reference{"tools"}, Image: image, Transport: "streamable-http", ToolConfig: reference{b.toolConfig}}
}

func imageTools(image string) []tool {
	var tools []tool
	for _, part := range strings.Split(strings.TrimPrefix(image, imagePrefix), ".")[1:] {
		name, readOnly, _ := strings.Cut(part, "-")
		tools = append(tools, tool{name, readOnly == "true"})
	}
	return tools
}

func (v server) spec() serverSpec {
	spec := serverSpec{Group: reference{"tools"}}
	spec.IncomingAuth.Type = "anonymous"
	aggregation := &spec.Config.Aggregation
	if !v.noVisibility {
		aggregation.Visibility = "allow"
	}
	aggregation.Strategy = v.strategy
	aggregation.Naming.PrefixFormat = v.prefixFormat
	aggregation.Naming.PriorityOrder = v.priorityOrder
	aggregation.Entries = v.entries
	spec.Config.Composites = v.composites
	for _, name := range v.definitions {
		spec.Config.Definitions = append(spec.Config.Definitions, reference{name})
	}
	return spec
}

func names[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }

// manifests returns the state as YAML. Each object comes before those that it
// refers to, which is the worst order for a tool that keeps it.
func (s state) manifests() string {
	var text strings.Builder
	add := func(kind, name, annotations string, spec any) {
		encoded, err := json.Marshal(spec)
		if err != nil {
			panic(err)
		}
		fmt.Fprintf(&text, "---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {%s}}\nspec: %s\n",
			cluster.APIVersion, kind, name, annotations, encoded)
	}
	for _, name := range names(s.servers) {
		add(kindVMCP, name, s.servers[name].annotations, s.servers[name].spec())
	}
	for _, name := range names(s.definitions) {
		add(kindDefinition, name, "", s.definitions[name])
	}
	for _, name := range names(s.backends) {
		add(cluster.MCPServer, name, "", s.backends[name].spec())
	}
	for _, name := range names(s.toolConfigs) {
		add(kindToolConfig, name, "", s.toolConfigs[name])
	}
	add("MCPGroup", "tools", "", struct{}{})
	return text.String()
}
