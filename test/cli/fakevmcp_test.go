package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"
)

// A fakeConfig is the part of ToolHive's configuration file that fakeVMCP acts on.
type fakeConfig struct {
	Backends       []struct{ Name, URL string }
	CompositeTools []struct {
		Name  string
		Steps []fakeStep
	}
}

type fakeStep struct {
	Tool, Message string
	Arguments     json.RawMessage
}

// fakeVMCP takes the place of ToolHive's program, which the tests cannot assume. It gives
// each backend's tools a prefix, and runs a composite's steps as they are written, in turn.
// It knows no templates, filters or policies. Its own flags make it misbehave.
func fakeVMCP() {
	config := pflag.String("config", "", "")
	host := pflag.String("host", "", "")
	port := pflag.String("port", "", "")
	record := pflag.String("record", "", "a directory for its configuration, environment and process ids")
	fault := pflag.String("fault", "", "exit, hang, hang-in-call, crash-in-call, extra-tool or interrupt")
	pflag.Parse()
	file, err := os.ReadFile(*config)
	must(err)
	if *record != "" {
		recordSurroundings(*record, file)
	}
	switch *fault {
	case "exit":
		fmt.Fprintln(os.Stderr, "Error: no such field\n::error::from the program")
		os.Exit(3)
	case "interrupt":
		must(syscall.Kill(os.Getppid(), syscall.SIGINT))
		time.Sleep(time.Hour)
	case "hang":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Hour)
	}
	var parsed fakeConfig
	must(yaml.Unmarshal(file, &parsed))
	server := parsed.server(*fault)
	must(http.ListenAndServe(net.JoinHostPort(*host, *port), mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// recordSurroundings also starts a further process, as a wrapper script would.
func recordSurroundings(dir string, config []byte) {
	descendant := exec.CommandContext(context.Background(), "sleep", "3600")
	must(descendant.Start())
	entries, err := os.ReadDir(".")
	must(err)
	for name, content := range map[string]string{
		"config":      string(config),
		"environment": strings.Join(os.Environ(), "\n") + "\nFILES=" + strconv.Itoa(len(entries)) + "\nARGUMENTS=" + strings.Join(os.Args, " ") + "\n",
		"processes":   fmt.Sprintln(os.Getpid(), descendant.Process.Pid),
	} {
		must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

func (c *fakeConfig) server(fault string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fake", Version: "fake"}, nil)
	add := func(tool mcp.Tool, steps []fakeStep, backends map[string]*mcp.ClientSession) {
		tool.InputSchema = json.RawMessage(`{"type": "object"}`)
		server.AddTool(&tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			switch fault {
			case "crash-in-call":
				os.Exit(4)
			case "hang-in-call":
				time.Sleep(time.Hour)
			}
			return runFakeSteps(ctx, request, steps, backends)
		})
	}
	backends := map[string]*mcp.ClientSession{}
	for _, b := range c.Backends {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "fake"}, nil).Connect(context.Background(), &mcp.StreamableClientTransport{Endpoint: b.URL}, nil)
		must(err)
		backends[b.Name] = session
		for tool, err := range session.Tools(context.Background(), nil) {
			must(err)
			name := b.Name + "_" + tool.Name
			add(mcp.Tool{Name: name, Annotations: tool.Annotations}, []fakeStep{{Tool: name}}, backends)
		}
	}
	for _, composite := range c.CompositeTools {
		add(mcp.Tool{Name: composite.Name}, composite.Steps, backends)
	}
	if fault == "extra-tool" {
		add(mcp.Tool{Name: "pods_purge"}, nil, nil)
	}
	return server
}

func runFakeSteps(ctx context.Context, request *mcp.CallToolRequest, steps []fakeStep, backends map[string]*mcp.ClientSession) (result *mcp.CallToolResult, err error) {
	for step := range slices.Values(steps) {
		if step.Message != "" {
			answer, err := request.Session.Elicit(ctx, &mcp.ElicitParams{Message: step.Message, RequestedSchema: json.RawMessage(`{"type": "object"}`)})
			if err != nil || answer.Action != "accept" {
				return &mcp.CallToolResult{IsError: true}, err
			}
			continue
		}
		backend, tool, _ := strings.Cut(step.Tool, "_")
		if step.Arguments == nil {
			step.Arguments = request.Params.Arguments
		}
		result, err = backends[backend].CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: step.Arguments})
		if err != nil || result.IsError {
			break
		}
	}
	return result, err
}
