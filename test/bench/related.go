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

func changeShared(ctx context.Context, l *lab, servers, samples int, sumUp func(work string, measured, base []time.Duration) figure) ([]figure, error) {
	all := l.backends(smallShape)
	// The tool config applies to the first backend and the definition calls
	// the second, so no vMCP filters either or depends on the first.
	configured, called := all[0], all[1:2]
	type toolConfig struct {
		ToolsFilter []string `json:"toolsFilter"`
	}
	newToolConfig := func() json.RawMessage {
		first := l.IntN(len(configured.tools) - 1)
		return marshal(newManifest("MCPToolConfig", "shared", toolConfig{[]string{configured.tools[first].Name, configured.tools[first+1].Name}}))
	}
	newDefinition := func() json.RawMessage {
		return marshal(newManifest("VirtualMCPCompositeToolDefinition", "shared", l.composite("shared", smallShape.steps, called)))
	}
	objects := []json.RawMessage{newToolConfig(), newDefinition()}
	for i := range servers {
		c := l.config(smallShape, all[2:])
		c.CompositeToolRefs = []ref{{"shared"}}
		c.Aggregation.Tools = append(c.Aggregation.Tools, entry{Workload: configured.name, ToolConfigRef: ref{"shared"}})
		objects = append(objects, c.manifest(fmt.Sprintf("server-%d", i)))
	}
	if err := l.bothSides(ctx, all, objects...); err != nil {
		return nil, err
	}

	var figures []figure
	for _, change := range []struct {
		work string
		next func() write
	}{
		{"Update of a definition", func() write {
			return write{http.MethodPatch, "virtualmcpcompositetooldefinitions/shared", newDefinition(), false}
		}},
		{"Update of a tool config", func() write {
			return write{http.MethodPatch, "mcptoolconfigs/shared", newToolConfig(), false}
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
