package cluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// Run runs a program that Tool knows, and returns what it printed. An error quotes
// all of its output. $HELM names another Helm to run, such as Helm 3.
func Run(ctx context.Context, tool, stdin string, args ...string) (string, error) {
	return run(ctx, nil, tool, stdin, args)
}

// Helm runs the real Helm as the administrator.
func (c *Cluster) Helm(ctx context.Context, stdin string, args ...string) (string, error) {
	env := []string{"KUBECONFIG=" + c.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(c.Dir, "helm")}
	return run(ctx, env, "helm", stdin, args)
}

func run(ctx context.Context, env []string, tool, stdin string, args []string) (string, error) {
	path := os.Getenv("HELM")
	if tool != "helm" || path == "" {
		var err error
		path, err = Tool(ctx, tool)
		if err != nil {
			return "", err
		}
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), env...)
	got := Exec(cmd, stdin)
	return got.Stdout, got.Err
}
