package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A staticBackend is an entry of a vmcp configuration's backends.
type staticBackend struct {
	Name      string `json:"name"`
	URL       string `json:"url"`
	Transport string `json:"transport"`
}

// RunStandalone gives a case's spec.config to vmcp with no operator, after the
// API server has pruned it and filled in its defaults. The group's members
// become static backends, and all else in the case is ignored.
func (l *Lab) RunStandalone(ctx context.Context, c *recording.Case) (*recording.Runtime, error) {
	if err := l.StartCluster(ctx); err != nil {
		return nil, err
	}
	t := l.newTrial(c.In("default"))
	defer t.network.close()
	server := t.c.Server()
	if err := refusal(l.Cluster.Client.Create(ctx, server, client.DryRunAll)); errors.Is(err, errRefused) {
		return &recording.Runtime{Outcome: recording.Refused, Log: []string{err.Error()}}, nil
	} else if err != nil {
		return nil, err
	}

	var backends []staticBackend
	for i, member := range t.c.Members() {
		backend := staticBackend{member.GetName(), fmt.Sprintf("http://backend-%d.example.com/mcp", i), "streamable-http"}
		if transportOf(member) == "sse" {
			backend.Transport = "sse"
		}
		if err := t.serve(ctx, member, backend.URL); err != nil {
			return nil, err
		}
		backends = append(backends, backend)
	}
	config, err := standaloneConfig(server, backends)
	if err != nil {
		return nil, err
	}
	return t.result, t.observeConfig(ctx, config)
}

// standaloneConfig adds to a vMCP's spec.config what the operator would.
func standaloneConfig(server *unstructured.Unstructured, backends []staticBackend) ([]byte, error) {
	config := map[string]any{"aggregation": map[string]any{}}
	maps.Copy(config, recording.Field[map[string]any](server, "spec", "config"))
	config["name"] = server.GetName()
	config["groupRef"] = recording.Text(server, "spec", "groupRef", "name")
	config["incomingAuth"] = json.RawMessage(`{"type":"anonymous"}`)
	config["outgoingAuth"] = json.RawMessage(`{"source":"inline"}`)
	config["backends"] = backends
	for field, value := range map[string]any{
		"conflictResolution":       "prefix",
		"conflictResolutionConfig": map[string]any{"prefixFormat": "{workload}_"},
	} {
		if aggregation := config["aggregation"].(map[string]any); aggregation[field] == nil {
			aggregation[field] = value
		}
	}
	return yaml.Marshal(config)
}

// RunConfig runs vmcp on a configuration file of its own, with a stand-in for
// each static backend. tools has the list of each, by name, and arguments are
// sent to the composites unless they are empty.
func (l *Lab) RunConfig(ctx context.Context, config []byte, tools map[string][]json.RawMessage, arguments string) (*recording.Runtime, error) {
	var fields map[string]any
	if err := yaml.Unmarshal(config, &fields); err != nil {
		return nil, err
	}
	server := cluster.Object(recording.VirtualMCPServer, "", "config")
	server.Object["spec"] = map[string]any{"config": fields}
	server.SetAnnotations(map[string]string{recording.CallArguments: arguments})
	t := l.newTrial(&recording.Case{Objects: []*unstructured.Unstructured{server}})
	defer t.network.close()
	if err := errors.Join(t.serveStaticBackends(ctx, tools), t.network.listenOnAll(ctx, string(config))); err != nil {
		return nil, err
	}
	return t.result, t.observeConfig(ctx, config)
}

func (t *trial) serveStaticBackends(ctx context.Context, tools map[string][]json.RawMessage) error {
	for _, backend := range recording.Field[[]staticBackend](t.c.Server(), "spec", "config", "backends") {
		opts := mcpserver.Options{Mode: modeOf(backend.Transport), Tools: tools[backend.Name]}
		if opts.Tools == nil {
			opts.Tools = undeclaredTools
		}
		if _, err := t.network.serveBackend(ctx, backend.Name, backend.URL, opts); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) observeConfig(ctx context.Context, config []byte) error {
	return t.observe(ctx, &container{args: []string{"serve", "--config", configPath}, files: map[string][]byte{configPath: config}}, 0)
}
