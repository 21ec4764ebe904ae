package lab

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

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
	return t.result, t.observe(ctx, &container{args: []string{"serve", "--config", configPath}, files: map[string][]byte{configPath: config}}, 0)
}

func (t *trial) serveStaticBackends(ctx context.Context, tools map[string][]json.RawMessage) error {
	for _, backend := range recording.Field[[]toolhive.StaticBackend](t.c.Server(), "spec", "config", "backends") {
		opts := mcpserver.Options{Mode: mcpserver.ModeOf(backend.Transport), Tools: tools[backend.Name]}
		if opts.Tools == nil {
			opts.Tools = undeclaredTools
		}
		if _, err := t.network.serveBackend(ctx, backend.Name, backend.URL, opts); err != nil {
			return err
		}
	}
	return nil
}
