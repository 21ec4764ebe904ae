package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// related changes the objects that 100 vMCPs depend on.
func related(ctx context.Context, l *lab) ([]figure, error) {
	return changeShared(ctx, l, 100, l.share(20), func(work string, measured, base []time.Duration) figure {
		return compare(work+": median", median(measured), median(base), 4)
	})
}

// many changes the objects that 2,000 vMCPs depend on.
func many(ctx context.Context, l *lab) ([]figure, error) {
	const deadline = 3 * time.Second
	return changeShared(ctx, l, 2000, l.share(200), func(work string, measured, base []time.Duration) figure {
		f := compare(work+": slowest", slices.Max(measured), slices.Max(base), noGoal)
		f.goal = "≤ " + deadline.String()
		f.met = slices.Max(measured) <= deadline
		return f
	})
}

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

func changeShared(ctx context.Context, l *lab, servers, samples int, sumUp func(work string, measured, base []time.Duration) figure) ([]figure, error) {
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
			return write{http.MethodPatch, "virtualmcpcompositetooldefinitions/shared", shared.definition(), false}
		}},
		{"Update of a tool config", func() write {
			return write{http.MethodPatch, "mcptoolconfigs/shared", shared.toolConfig(), false}
		}},
		{"New image for a backend", func() write {
			return write{http.MethodPatch, "mcpservers/" + pick(l.generator, all).name, fmt.Appendf(nil, `{"spec":{"image":"registry.example.com/mcp:%d"}}`, l.Uint32()), false}
		}},
		{"Move to another group of a backend", func() write {
			return write{http.MethodPatch, "mcpservers/" + pick(l.generator, all[1:]).name, []byte(`{"spec":{"groupRef":{"name":"other"}}}`), true}
		}},
	} {
		measured, base, err := l.againstBaseline(ctx, samples, change.next)
		if err != nil {
			return figures, err
		}
		figures = append(figures, sumUp(fmt.Sprintf("%s that %d vMCPs use", change.work, servers), measured, base))
	}
	return figures, nil
}
