package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func TestNoClusterIsAssumed(t *testing.T) {
	_, err := parseFlags([]string{"--context=", "--image=localhost:5001/vmcp-guard"})
	expect.Contains(t, fmt.Sprint(err), "name a cluster")

	kubeconfig := filepath.Join(t.TempDir(), "config")
	const onlyProduction = `{current-context: production, contexts: [{name: production, context: {cluster: c}}],
clusters: [{name: c, cluster: {server: "https://production.invalid"}}]}`
	expect.NoError(t, os.WriteFile(kubeconfig, []byte(onlyProduction), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	_, err = connect(t.Context(), options{context: "kind-kind"})
	expect.Contains(t, fmt.Sprint(err), `context "kind-kind" does not exist`)
}

func TestTheReadmesExampleIsDeniedOnANewCluster(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs an API server")
	}
	ctx := t.Context()
	c, err := cluster.Start(ctx, cluster.Options{})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.Stop()) })
	w, err := c.StartWebhook(ctx, cluster.WebhookOptions{})
	expect.NoError(t, err)
	expect.NoError(t, c.Register(ctx, w, cluster.Registration{}))

	example, err := readReadmeExample()
	expect.NoError(t, err)
	expect.NoError(t, example.check(c.Apply(ctx, "default", example.manifest)))
}
