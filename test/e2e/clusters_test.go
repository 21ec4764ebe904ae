package e2e

import (
	"context"
	"errors"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// newCluster is for a test that changes a cluster for good.
func newCluster(t *testing.T, opts cluster.Options) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Start(t.Context(), opts)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.Stop()) })
	return c
}

// spare holds the clusters that tests have borrowed and given back.
var spare struct {
	sync.Mutex
	clusters []*cluster.Cluster
}

// borrowCluster returns a cluster that no other test uses until this one ends.
// It has no webhook, and nothing for an audit to check.
func borrowCluster(t *testing.T) *cluster.Cluster {
	t.Helper()
	c := takeSpareCluster()
	if c == nil {
		var err error
		c, err = cluster.Start(t.Context(), cluster.Options{})
		expect.NoError(t, err)
	}
	t.Cleanup(func() {
		// The API server calls a deleted webhook for a moment longer.
		ctx := context.WithoutCancel(t.Context())
		if err := cluster.Eventually(ctx, func() error { return tidy(ctx, c) }); err != nil {
			t.Fatal(errors.Join(err, c.Stop()))
		}
		spare.Lock()
		defer spare.Unlock()
		spare.clusters = append(spare.clusters, c)
	})
	return c
}

func takeSpareCluster() *cluster.Cluster {
	spare.Lock()
	defer spare.Unlock()
	if len(spare.clusters) == 0 {
		return nil
	}
	c := spare.clusters[0]
	spare.clusters = spare.clusters[1:]
	return c
}

// tidy deletes the webhook configurations, and all that an audit would write to.
func tidy(ctx context.Context, c *cluster.Cluster) error {
	if err := c.Client.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{}); err != nil {
		return err
	}
	return c.Kubectl(ctx, "", "delete", "virtualmcpservers,virtualmcpcompositetooldefinitions", "--all", "--all-namespaces").Err
}

func stopSpareClusters() error {
	var errs []error
	for _, c := range spare.clusters {
		errs = append(errs, c.Stop())
	}
	return errors.Join(errs...)
}

// auditedSpace is newSpace for a test that runs the audit, which covers every namespace of its cluster.
func auditedSpace(t *testing.T) *space {
	t.Helper()
	t.Parallel()
	return spaceIn(t, borrowCluster(t))
}
