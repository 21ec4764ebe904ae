package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// fixedServers is how many vMCPs the fix row has.
const fixedServers = 100

// faultyServer has faults that --fix ends, and one that it leaves to the author. It takes a number, and a tool without its prefix.
const faultyServer = `apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: server-%d
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config:
    aggregation:
      conflictResolution: prefix
    compositeTools:
    - name: find
      description: Searches the notes.
      steps:
      - {id: search, tool: notes_serach}
      - {id: touch, tool: notes_touch, dependsOn: [Search]}
    - name: lock
      description: Locks the notes.
      steps:
      - {id: lock, tool: notes_lock_all}
    - name: save
      description: Saves a note.
      steps:
      - {id: save, tool: %s}
`

const fixedBackend = `{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPGroup, metadata: {name: team}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: notes
  annotations:
    toolhive.stacklok.dev/tool-definitions: |
      [{"name": "search", "annotations": {"readOnlyHint": true}}, {"name": "unlock_all"}, {"name": "touch"},
       {"name": "write", "inputSchema": {"type": "object", "required": ["text"]}}]
spec: {image: "registry.example.com/notes:1", groupRef: {name: team}}
`

// fixRow times check --fix beside check. In every third vMCP, one fix is tried and must
// be left, as it would bring a new finding.
func fixRow(ctx context.Context, l *lab) ([]figure, error) {
	program, err := cluster.Build(ctx, "./cmd/vmcp-guard")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"backend.yaml": fixedBackend}
	for i := range fixedServers {
		files[fmt.Sprintf("server-%d.yaml", i)] = fmt.Sprintf(faultyServer, i, []string{"write", "touch", "touch"}[i%3])
	}
	// --fix searches the parent directory for other users of a file, so that must not hold etcd's data.
	dir := filepath.Join(l.Dir, "faulty", "servers")
	timeCheck := func(flags ...string) (time.Duration, error) {
		if err := writeFiles(dir, files); err != nil {
			return 0, err
		}
		return timeCommand(ctx, 1, program, append([]string{"check", dir, "--toolhive-version", "v0.44.0"}, flags...)...)
	}
	timeFix := func() (time.Duration, error) {
		took, err := timeCheck("--fix")
		fixed, readErr := os.ReadFile(filepath.Join(dir, "server-0.yaml"))
		for _, want := range []string{"defaultToolVisibility: deny", "tool: notes_search", "tool: notes_lock_all", "tool: write"} {
			if !strings.Contains(string(fixed), want) {
				return 0, errors.Join(fmt.Errorf("after --fix, a file lacks %q", want), err, readErr)
			}
		}
		return took, err
	}
	measured, base, err := interleave(l.share(100), func() (_, _ func() (time.Duration, error)) {
		return timeFix, func() (time.Duration, error) { return timeCheck() }
	})
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("`vmcp-guard check --fix` on %d vMCPs, some of whose fixes must be left, beside `check`", fixedServers)
	return []figure{compare(work, median(measured), median(base), 10)}, nil
}
