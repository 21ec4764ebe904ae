package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

func TestRecordedConfigurationsThroughTheAPIServer(t *testing.T) {
	t.Parallel()
	recordings := conformance.Cases()
	if len(recordings) < 601 {
		t.Fatalf("only %d recordings", len(recordings))
	}

	// In a cluster of its own, so that other tests' webhooks need not watch it.
	c := newCluster(t, cluster.Options{})
	servers := mcpserver.Listen()
	t.Cleanup(servers.Close)
	var setup errgroup.Group
	setup.SetLimit(4)
	for _, r := range recordings {
		setup.Go(func() error { return createBackends(t, c, servers, r) })
	}
	expect.NoError(t, setup.Wait())
	// Started last, it is ready only once it has seen every object, so each
	// verdict must be right at the first attempt.
	w, err := c.StartWebhook(t.Context(), cluster.WebhookOptions{Flags: []string{noAudit, "--deadline=25s"}})
	expect.NoError(t, err)
	expect.NoError(t, c.Register(t.Context(), w, cluster.Registration{TimeoutSeconds: 30}))

	outcomes := map[string]int{}
	for _, r := range recordings {
		object := vmcp(string(r.Config)).in(&space{t: t, namespace: r.Name})
		warnings, err := c.DryRunCreate(t.Context(), object)
		outcome := outcomeOf(warnings, err)
		outcomes[r.Expect+": "+outcome]++
		if !slices.Contains(rightOutcomes[r.Expect], outcome) {
			t.Errorf("%s: want %s, got %s: %v\n%s", r.Name, r.Expect, outcome, err, strings.Join(warnings, "\n"))
		}
	}
	t.Log(outcomes)
}

var rightOutcomes = map[string][]string{
	"admit": {"admitted", "unverified"},
	"deny":  {"denied", "refused by the CRD"},
	"flag":  {"denied", "unverified"},
}

func outcomeOf(warnings []string, err error) string {
	switch {
	case apierrors.IsInvalid(err):
		return "refused by the CRD"
	case apierrors.IsForbidden(err):
		return "denied"
	case err != nil:
		return "failed"
	case slices.Contains(cluster.Rules(warnings...), "unverified"):
		return "unverified"
	default:
		return "admitted"
	}
}

func createBackends(t *testing.T, c *cluster.Cluster, servers *mcpserver.Server, r conformance.Case) error {
	if err := c.CreateNamespace(t.Context(), r.Name, nil); err != nil {
		return err
	}
	for name, tools := range r.Backends {
		server := servers.Add(r.Name+"/"+name, mcpserver.Options{Tools: tools})
		if err := c.CreateBackend(t.Context(), cluster.Backend{Namespace: r.Name, Name: name, Group: team, URL: server.URL}); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	return c.CreateGroup(t.Context(), r.Name, team)
}
