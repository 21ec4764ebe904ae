package fix

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

const backend = `{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPGroup, metadata: {name: team}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: notes
  annotations:
    toolhive.stacklok.dev/tool-definitions: |
      [{"name": "touch"}, {"name": "write", "inputSchema": {"type": "object", "required": ["text"]}}]
spec: {image: x, groupRef: {name: team}}
`

const serverHead = `---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: server-%d}
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config:
    aggregation: {defaultToolVisibility: allow}
    compositeTools:
`

// Each step lacks its prefix. To add it to "write" would bring a finding, as the step has no arguments.
func TestEachSoundFixIsKeptAmongThoseThatAreLeft(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var servers strings.Builder
		for server := range 3 {
			fmt.Fprintf(&servers, serverHead, server)
			for composite := range 1 + random.IntN(4) {
				tool := []string{"touch", "write"}[random.IntN(2)]
				fmt.Fprintf(&servers, "    - {name: c%d, description: Runs., steps: [{id: a, tool: %s}]}\n", composite, tool)
			}
		}
		path := filepath.Join(t.TempDir(), "all.yaml")
		expect.NoError(t, os.WriteFile(path, []byte(backend+servers.String()), 0o600))

		run := fixFile(t, path)
		got, err := os.ReadFile(path)
		expect.NoError(t, err)
		if want := backend + strings.ReplaceAll(servers.String(), "tool: touch", "tool: notes_touch"); string(got) != want {
			t.Errorf("seed %d: got:\n%s\nwant:\n%s", seed, got, want)
		}
		for _, f := range run.Result.Findings {
			expect.Contains(t, run.Left[keyOf(&f)], "The edit would bring a finding of step-arguments")
		}
	}
}

func fixFile(t *testing.T, path string) *Run {
	t.Helper()
	lists, err := toolsource.New(toolsource.Options{Timeout: time.Second})
	expect.NoError(t, err)
	defer lists.Close()
	g := &judge.Judge{Lists: lists}
	source := workspace.Source{Paths: []string{path}, Files: manifest.Options{Namespace: "default"}}
	result, err := g.Check(t.Context(), source)
	expect.NoError(t, err)
	run, err := Files(t.Context(), g, source, result, false)
	expect.NoError(t, err)
	return run
}
