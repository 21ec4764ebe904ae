package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

func TestSharedStdioProcessIsListedAgainOnlyBeforeADenial(t *testing.T) {
	s := newSpace(t)
	s.guard(noCachedLists)
	files := s.serve(mcpserver.Options{Mode: mcpserver.SSE, Tools: tools(readTool)})
	s.member(cluster.Backend{Name: "files", Transport: "stdio", Spec: "proxyMode: sse"}, files)
	for range 2 {
		s.try(vmcp(allowAll, flow("files_read")), silent)
	}
	if files.Listings() != 1 {
		t.Errorf("%d listings, want 1", files.Listings())
	}
	files.SetTools(readTool, writeTool)
	s.try(vmcp(allowAll, flow("files_write")), silent)
}

// The TypeScript SDK 2 speaks both eras of MCP, and lists another output schema in each.
func TestServerOfBothEras(t *testing.T) {
	s := newSpace(t)
	const script, oldRelease = "both-eras.mjs", "--toolhive-version=v0.40.1"
	url := s.listen(node(t, script)) + "/mcp"
	s.store(cluster.Backend{Name: "notes", URL: url})
	// After a handshake, ToolHive shows Cedar an unset readOnlyHint as false.
	gateway := authorizedBy(`authzConfig: {type: inline, inline: {policies: [
		'permit(principal, action, resource);',
		'forbid(principal, action, resource) when { resource has readOnlyHint && !resource.readOnlyHint };']}}`, allowAll)

	for _, address := range []string{url, "stdio:node " + filepath.Join(npmDir, script)} {
		backend := "--backend=notes=" + address
		_, tools := s.cli("tools", gateway, backend)
		if !strings.Contains(tools, "notes_wipe") || strings.Contains(tools, "forbidden") {
			t.Errorf("%s: the vMCP serves notes_wipe, and tools says:\n%s", address, tools)
		}
		old := s.pinned(vmcp(allowAll), backend, oldRelease)
		_, report := s.cli("check", old, backend)
		expect.Contains(t, report, "warn [pin-mismatch]", `"notes_names" are from the older handshake`)
	}

	backend := "--backend=notes=" + url
	old := s.pinned(vmcp(allowAll), backend, oldRelease)
	s.apply(old, warned("pin-mismatch").saying("notes_names", "older handshake"))
	s.try(s.pinned(old, backend).named("repinned"), silent)
}
