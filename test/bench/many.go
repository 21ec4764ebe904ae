package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// sharedObjects makes a tool config, a definition, and vMCPs that use both. The tool config applies to
// the first backend and the definition calls the second, so no vMCP filters either or depends on the first.
type sharedObjects struct {
	generator
	all []backend
}

func (s sharedObjects) toolConfig() json.RawMessage {
	type spec struct {
		ToolsFilter []string `json:"toolsFilter"`
	}
	tools := s.all[0].tools
	first := s.IntN(len(tools) - 1)
	return marshal(newManifest("MCPToolConfig", "shared", spec{[]string{tools[first].Name, tools[first+1].Name}}))
}

func (s sharedObjects) definition() json.RawMessage {
	return marshal(newManifest("VirtualMCPCompositeToolDefinition", "shared", s.composite("shared", smallShape.steps, s.all[1:2])))
}

func (s sharedObjects) users(count int) []json.RawMessage {
	var servers []json.RawMessage
	for i := range count {
		c := s.config(smallShape, s.all[2:])
		c.CompositeToolRefs = []ref{{"shared"}}
		c.Aggregation.Tools = append(c.Aggregation.Tools, entry{Workload: s.all[0].name, ToolConfigRef: ref{"shared"}})
		servers = append(servers, c.manifest(fmt.Sprintf("server-%d", i)))
	}
	return servers
}

// many changes the objects that many vMCPs depend on: 2,000, with the default number of samples.
func many(ctx context.Context, l *lab) ([]figure, error) {
	const budget = 1500 * time.Millisecond
	servers := max(2*l.opts.samples, 20)
	all := l.backends(smallShape)
	shared := sharedObjects{l.generator, all}
	objects := append([]json.RawMessage{shared.toolConfig(), shared.definition()}, shared.users(servers)...)
	if err := l.bothSides(ctx, all, objects...); err != nil {
		return nil, err
	}

	var figures []figure
	for _, change := range []struct {
		work string
		next func() write
	}{
		{"Update of a definition", func() write {
			return write{method: http.MethodPatch, resource: "virtualmcpcompositetooldefinitions/shared", body: shared.definition()}
		}},
		{"Update of a tool config", func() write {
			return write{method: http.MethodPatch, resource: "mcptoolconfigs/shared", body: shared.toolConfig()}
		}},
		{"New image for a backend", func() write {
			return write{method: http.MethodPatch, resource: "mcpservers/" + pick(l.generator, all).name, body: fmt.Appendf(nil, `{"spec":{"image":"registry.example.com/mcp:%d"}}`, l.Uint32())}
		}},
		{"Move to another group of a backend", func() write {
			return write{method: http.MethodPatch, resource: "mcpservers/" + pick(l.generator, all[1:]).name, body: []byte(`{"spec":{"groupRef":{"name":"other"}}}`), warns: true}
		}},
	} {
		measured, base, err := l.againstBaseline(ctx, l.share(200), change.next)
		if err != nil {
			return figures, err
		}
		f := compare(fmt.Sprintf("%s that %d vMCPs use: slowest", change.work, servers), slices.Max(measured), slices.Max(base), noGoal)
		f.goal = "≤ " + budget.String()
		f.met = slices.Max(measured) <= budget
		figures = append(figures, f)
	}
	return figures, nil
}
