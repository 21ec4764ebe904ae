package cli

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

func TestARealCatalogSurvivesASnapshotAndAnAnnotation(t *testing.T) {
	path := os.Getenv("GITHUB_CATALOG")
	if path == "" {
		t.Skip("set GITHUB_CATALOG to a file that holds the tools/list result of GitHub's MCP server")
	}
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	var result struct{ Tools []json.RawMessage }
	expect.NoError(t, json.Unmarshal(data, &result))
	tools := result.Tools
	github := mcpserver.Start(mcpserver.Options{Tools: tools, PageSize: 30})
	t.Cleanup(github.Stop)

	const manifests = `apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: main}
spec: {groupRef: {name: team}, incomingAuth: {type: anonymous}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
spec: {groupRef: {name: team}}
metadata:
  name: github
`
	type listed struct {
		Servers []struct{ Tools []json.RawMessage }
	}
	backend := "--backend=github=" + github.URL
	live, _ := runJSON[listed](t, manifests, "tools", "-", backend)
	if got := len(live.Servers[0].Tools); got != len(tools) {
		t.Fatalf("listed %d of %d tools", got, len(tools))
	}
	snapshot, _, _ := run(manifests, "snapshot", "-", backend)
	if saved, _ := runJSON[listed](t, manifests, "tools", "-", "--snapshot", save(t, "saved.json", []byte(snapshot))); !reflect.DeepEqual(saved, live) {
		t.Error("the snapshot gives other tools")
	}
	annotation, _, _ := run(manifests, "snapshot", "-", backend, "--annotation=github")
	if declared, _ := runJSON[listed](t, manifests+strings.TrimPrefix(annotation, "metadata:\n"), "tools", "-"); !reflect.DeepEqual(declared, live) {
		t.Error("the annotation gives other tools")
	}
}
