package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var npmDir = filepath.Join(cluster.Root(), "test", "e2e", "testdata", "npm")

var npmInstall = sync.OnceValue(func() error {
	cmd := exec.CommandContext(context.Background(), "npm", "ci", "--prefer-offline", "--no-audit", "--no-fund")
	cmd.Dir = npmDir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("npm ci: %w: %s", err, output)
	}
	return nil
})

// referenceServer is a command that runs one of the MCP project's npm servers.
func referenceServer(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	return node(t, filepath.Join("node_modules", "@modelcontextprotocol", name, "dist", "index.js"), args...)
}

// node is a command that runs a script of npmDir.
func node(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath("npm"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the reference MCP servers need Node.js and npm")
	}
	expect.NoError(t, npmInstall())
	cmd := exec.CommandContext(t.Context(), "node", append([]string{"--import", "./loopback.mjs", script}, args...)...)
	cmd.Dir = npmDir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")} // One of its tools prints the environment.
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context kills it.
}

// listen runs a server that takes its port from PORT, and returns its origin.
func (s *space) listen(cmd *exec.Cmd) string {
	s.t.Helper()
	addresses, err := cluster.FreeAddresses(1)
	expect.NoError(s.t, err)
	_, port, err := net.SplitHostPort(addresses[0])
	expect.NoError(s.t, err)
	cmd.Env = append(cmd.Env, "PORT="+port)
	start(s.t, cmd)
	s.eventually(func() error {
		conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", addresses[0])
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://" + addresses[0]
}

// filesystemTools asks server-filesystem, which speaks only stdio, for its
// tools. The SDK's client would fill in the hints that it leaves unset.
func filesystemTools(t *testing.T) []json.RawMessage {
	t.Helper()
	cmd := referenceServer(t, "server-filesystem", t.TempDir())
	stdin, err := cmd.StdinPipe()
	expect.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	start(t, cmd)
	_, err = io.WriteString(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
`)
	expect.NoError(t, err)
	for decoder := json.NewDecoder(stdout); ; {
		var reply struct {
			ID     int      `json:"id"`
			Result toolList `json:"result"`
		}
		expect.NoError(t, decoder.Decode(&reply))
		if reply.ID == 2 {
			return reply.Result.Tools
		}
	}
}

type toolList struct {
	Tools []json.RawMessage `json:"tools"`
}
