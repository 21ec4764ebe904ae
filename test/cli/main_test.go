// Package cli tests the vmcp-guard command as users run it.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"vmcp-guard.dev/vmcp-guard/cli"
	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

var examples = filepath.Join(cluster.Root(), "examples")

var (
	started *cluster.Cluster
	// shared starts one API server, for the first test that wants it.
	shared = sync.OnceValues(func() (_ *cluster.Cluster, err error) {
		started, err = cluster.Start(context.Background(), cluster.Options{})
		return started, err
	})
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	code := s.M.Run()
	if started != nil {
		if err := started.Stop(); err != nil {
			fmt.Println(err)
			return 1
		}
	}
	return code
}

func TestMain(m *testing.M) {
	program := func() { os.Exit(cli.Main(os.Args, "test", cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})) }
	testscript.Main(suite{m}, map[string]func(){
		"vmcp-guard": program, "kubectl-vmcp_guard": program, "kubectl_complete-vmcp_guard": program, "stdio-server": stdioServer, "fake-vmcp": fakeVMCP,
	})
}

// stdioServer is the official SDK's server, with a tool for each argument and a page for each tool.
func stdioServer() {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 1})
	for _, name := range os.Args[1:] {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"}`)}, nil)
	}
	fmt.Println("A banner, as many servers print.")
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// run runs the command in this process.
func run(stdin string, args ...string) (stdout, stderr string, code int) {
	var out, errs bytes.Buffer
	code = cli.Main(append([]string{"vmcp-guard"}, args...), "test", cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &errs})
	return out.String(), errs.String(), code
}

// runJSON is run for a command that must be able to run.
func runJSON[T any](t *testing.T, stdin string, args ...string) (result T, code int) {
	t.Helper()
	stdout, stderr, code := run(stdin, append(args, "-o", "json")...)
	if code == 2 {
		t.Fatalf("%v: %s", args, stderr)
	}
	expect.NoError(t, json.Unmarshal([]byte(stdout), &result))
	return result, code
}

// checked is the documented output of check -o json.
type checked struct {
	Findings []struct {
		Rule, Level, Field, File, Message, Remedy string
		Line, Column                              int
	}
}
