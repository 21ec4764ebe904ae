// Package e2e tests vmcp-guard as a user meets it: real kubectl, a real API
// server, the real binary, and MCP servers that really list their tools.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// Most tests share one cluster and one webhook, and get a namespace each.
var (
	shared        *cluster.Cluster
	sharedWebhook *cluster.Webhook
)

// webhookLabel on a namespace names the webhook that judges it.
const webhookLabel = "webhook"

// noAudit keeps a webhook out of the other tests' namespaces.
const noAudit = "--audit-interval=0"

// longDeadline keeps a busy machine from turning a live backend into an
// unreachable one.
const longDeadline = "--deadline=25s"

// noCachedLists has a review list anew each backend that it concerns, for a test that changes their tools.
const noCachedLists = "--max-age=0"

func TestMain(m *testing.M) {
	if err := runTests(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(ctx context.Context, m *testing.M) (err error) {
	if shared, err = cluster.Start(ctx, cluster.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.Stop(), stopSpareClusters()) }()
	if sharedWebhook, err = shared.StartWebhook(ctx, cluster.WebhookOptions{Flags: []string{noAudit, longDeadline}}); err != nil {
		return err
	}
	if err := shared.Register(ctx, sharedWebhook, registration("shared")); err != nil {
		return err
	}
	if m.Run() != 0 {
		for line := range strings.Lines(sharedWebhook.Logs()) {
			if strings.Contains(line, `"level":"error"`) {
				fmt.Print("shared webhook: ", line)
			}
		}
	}
	return nil
}

func registration(name string) cluster.Registration {
	return cluster.Registration{Name: name, NamespaceLabels: map[string]string{webhookLabel: name}, TimeoutSeconds: 30}
}
