package main

import (
	"context"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// startBackends does the work of ToolHive's operator: for each MCPServer in
// the examples it runs an MCP server, and marks the object ready.
func startBackends(ctx context.Context, d demo, servers *mcpserver.Server) error {
	backends, err := d.Kubectl(ctx, "", "apply", "--filename", examplePath(backendsFile), "--output", "json").MCPServers()
	if err != nil {
		return err
	}
	for _, b := range backends {
		server := servers.Add(b.Name, mcpserver.Options{Mode: mcpserver.ModeOf(b.Transport), Tools: b.Declared})
		if err := d.MarkReady(ctx, cluster.MCPServer, b.Namespace, b.Name, server.URL); err != nil {
			return err
		}
		fmt.Fprintf(d.out, "MCP server %q serves %d tools at %s\n", b.Name, len(b.Declared), server.URL)
	}
	return nil
}
