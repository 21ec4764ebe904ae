package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// cli times whole runs of the offline commands on a repository, beside
// kubectl kustomize on the same one.
func cli(ctx context.Context, l *lab) ([]figure, error) {
	program, err := cluster.Build(ctx, "./cmd/vmcp-guard")
	if err != nil {
		return nil, err
	}
	before, after, err := l.twoVersions(smallShape, l.config)
	if err != nil {
		return nil, err
	}

	var figures []figure
	for _, command := range []struct {
		work           string
		args, rendered []string
		exitCode       int
	}{
		{"`vmcp-guard check` on %s, beside `kubectl kustomize`", []string{"check", after}, []string{after}, 0},
		{"`vmcp-guard diff` of two versions of %s, beside rendering both", []string{"diff", before, after}, []string{before, after}, 1},
	} {
		measured, base, err := interleave(l.share(50), func() (_, _ func() (time.Duration, error)) {
			return func() (time.Duration, error) { return timeCommand(ctx, command.exitCode, program, command.args...) },
				func() (total time.Duration, _ error) {
					for _, dir := range command.rendered {
						took, err := timeCommand(ctx, 0, l.KubectlPath, "kustomize", dir)
						if err != nil {
							return 0, err
						}
						total += took
					}
					return total, nil
				}
		})
		if err != nil {
			return figures, err
		}
		figures = append(figures, compare(fmt.Sprintf(command.work, smallShape), median(measured), median(base), noGoal))
	}
	large, err := repository(ctx, l, program)
	return append(figures, large...), err
}

func timeCommand(ctx context.Context, exitCode int, program string, args ...string) (time.Duration, error) {
	start := time.Now()
	cmd := exec.CommandContext(ctx, program, args...)
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitCode {
		return 0, errors.Join(fmt.Errorf("%s did not exit with %d: %.2000s", cmd, exitCode, output), err)
	}
	return time.Since(start), nil
}

// twoVersions writes two repositories with the same backends, and returns their directories.
func (l *lab) twoVersions(s shape, newConfig func(shape, []backend) config) (before, after string, err error) {
	backends := l.backends(s)
	before, after = filepath.Join(l.Dir, "before"), filepath.Join(l.Dir, "after")
	err = errors.Join(writeRepository(before, newConfig(s, backends), backends), writeRepository(after, newConfig(s, backends), backends))
	return before, after, err
}

// writeRepository writes a kustomization of one vMCP and its backends, which
// declare their tools.
func writeRepository(dir string, c config, backends []backend) error {
	files := map[string]json.RawMessage{
		"group.yaml":  marshal(newManifest("MCPGroup", group, struct{}{})),
		"server.yaml": c.manifest("server"),
	}
	if c.needsToken {
		files["login.yaml"] = marshal(newManifest("MCPOIDCConfig", "login", json.RawMessage(`{"type":"inline","inline":{"issuer":"https://login.example.com"}}`)))
	}
	for _, b := range backends {
		m := newManifest(cluster.MCPServer, b.name, struct {
			Image    string `json:"image"`
			GroupRef ref    `json:"groupRef"`
		}{"registry.example.com/" + b.name, ref{group}})
		m.Metadata.Annotations = map[string]string{cluster.ToolDefinitions: string(marshal(b.tools))}
		files[b.name+".yaml"] = marshal(m)
	}
	files["kustomization.yaml"] = marshal(map[string][]string{"resources": slices.Sorted(maps.Keys(files))})

	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, object := range files {
		text, err := yaml.JSONToYAML(object)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// The large repository has 20,000 files. Every other team has a second overlay, so there are 375 vMCPs.
const (
	largeTeams        = 250
	largeAppsPerTeam  = 7
	largeFilesPerTeam = 80
)

// repository times one check of a 20,000-file repository, beside kubectl kustomize
// on each of its kustomizations that no other includes.
func repository(ctx context.Context, l *lab, program string) ([]figure, error) {
	// A short run, such as a test's, takes fewer teams.
	teams := min(l.share(4), largeTeams)
	root := filepath.Join(l.Dir, "repository")
	var kustomizations []string
	for team := range teams {
		files, tops := teamFiles(team)
		dir := filepath.Join(root, "teams", fmt.Sprint("team-", team))
		if err := writeFiles(dir, files); err != nil {
			return nil, err
		}
		for _, top := range tops {
			kustomizations = append(kustomizations, filepath.Join(dir, top))
		}
	}

	var measured []time.Duration
	for range 3 {
		took, err := timeCommand(ctx, 0, program, "check", root, "--fail-on", "warn")
		if err != nil {
			return nil, err
		}
		measured = append(measured, took)
	}
	var base time.Duration
	for _, dir := range kustomizations {
		took, err := timeCommand(ctx, 0, l.KubectlPath, "kustomize", dir)
		if err != nil {
			return nil, err
		}
		base += took
	}
	work := fmt.Sprintf("`vmcp-guard check` on %d files with %d vMCPs, beside `kubectl kustomize` on each overlay", teams*largeFilesPerTeam, len(kustomizations))
	return []figure{compare(work, median(measured), base, noGoal)}, nil
}

// teamFiles returns one team's files, and its overlays. Its base has a vMCP, three
// backends, and applications that have nothing to do with ToolHive.
func teamFiles(team int) (files map[string]string, overlays []string) {
	const header = "apiVersion: toolhive.stacklok.dev/v1beta1\nkind: %s\nmetadata:\n  name: %s\n"
	files = map[string]string{
		"base/group.yaml": fmt.Sprintf(header, "MCPGroup", "team") + "spec: {}\n",
		"base/server.yaml": fmt.Sprintf(header, "VirtualMCPServer", "gateway") +
			"spec:\n  groupRef: {name: team}\n  incomingAuth: {type: anonymous}\n  config:\n    aggregation: {defaultToolVisibility: allow}\n",
	}
	resources := []string{"group.yaml", "server.yaml"}
	for _, name := range []string{"files", "notes", "tickets"} {
		resources = append(resources, name+".yaml")
		files["base/"+name+".yaml"] = fmt.Sprintf(header, cluster.MCPServer, name) +
			"  annotations:\n    " + cluster.ToolDefinitions + `: '[{"name": "search", "inputSchema": {"type": "object"}}]'` + "\n" +
			"spec:\n  image: registry.example.com/" + name + ":1\n  groupRef: {name: team}\n"
	}
	overlays = []string{"prod"}
	if team%2 == 0 {
		overlays = append(overlays, "staging")
	}
	for _, overlay := range overlays {
		files[overlay+"/kustomization.yaml"] = fmt.Sprintf("namespace: team-%d\nresources: [../base]\n", team)
	}

	appResources := make([][]string, largeAppsPerTeam)
	others := largeFilesPerTeam - len(files) - largeAppsPerTeam - 1
	for i := range others {
		app := i % largeAppsPerTeam
		name := fmt.Sprint("settings-", i)
		appResources[app] = append(appResources[app], name+".yaml")
		files[fmt.Sprintf("base/app-%d/%s.yaml", app, name)] = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name +
			"\ndata:\n  settings: |\n" + strings.Repeat("    some.setting = some value\n", 20)
	}
	for app, listed := range appResources {
		resources = append(resources, fmt.Sprint("app-", app))
		files[fmt.Sprintf("base/app-%d/kustomization.yaml", app)] = "resources: [" + strings.Join(listed, ", ") + "]\n"
	}
	files["base/kustomization.yaml"] = "resources: [" + strings.Join(resources, ", ") + "]\n"
	return files, overlays
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}
