package lab

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// undeclaredTools are what a backend lists if its case does not say.
var undeclaredTools = []json.RawMessage{mcpserver.Tool("get", mcpserver.ReadOnly), mcpserver.Tool("put", mcpserver.NoHints)}

// standIn describes the MCP server that behaves as a stored backend would.
func standIn(c *recording.Case, backend *unstructured.Unstructured) (mcpserver.Options, error) {
	annotations := backend.GetAnnotations()
	opts := mcpserver.Options{
		Mode:              mcpserver.ModeOf(transportOf(backend)),
		Tools:             recording.DeclaredTools(backend),
		NoToolsCapability: annotations[recording.NoToolsCapability] == "true",
	}
	if opts.Tools == nil {
		opts.Tools = undeclaredTools
	}
	if name, value, found := strings.Cut(annotations[recording.RequireHeader], ": "); found {
		opts.Headers = map[string]string{name: value}
	}
	var err error
	if config := c.Find("MCPToolConfig", recording.Text(backend, "spec", "toolConfigRef", "name")); config != nil {
		opts.Tools, err = throughProxy(opts.Tools, config)
	}
	return opts, err
}

func transportOf(backend *unstructured.Unstructured) string {
	transport := recording.Text(backend, "spec", "transport")
	if backend.GetKind() == cluster.MCPServer && cmp.Or(transport, "stdio") == "stdio" {
		return recording.Text(backend, "spec", "proxyMode")
	}
	return transport
}

// throughProxy renames and then filters tools, as a backend's proxy does with its MCPToolConfig.
func throughProxy(tools []json.RawMessage, config *unstructured.Unstructured) ([]json.RawMessage, error) {
	filter := recording.Field[[]string](config, "spec", "toolsFilter")
	var shown []json.RawMessage
	for _, text := range tools {
		var tool map[string]any
		if err := json.Unmarshal(text, &tool); err != nil {
			return nil, err
		}
		ownName, _ := tool["name"].(string)
		name := cmp.Or(recording.Text(config, "spec", "toolsOverride", ownName, "name"), ownName)
		if len(filter) > 0 && !slices.Contains(filter, name) {
			continue
		}
		tool["name"] = name
		renamed, err := json.Marshal(tool)
		if err != nil {
			return nil, err
		}
		shown = append(shown, renamed)
	}
	return shown, nil
}
