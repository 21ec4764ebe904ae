package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WaitForWatches returns once the replica that serves metricsURL has seen every
// write made before the call. It reads only the replica's metrics, so it asks for
// no verdict and fills no cache. A write to a CRD counts once the API server acts on it.
func (c *Cluster) WaitForWatches(ctx context.Context, metricsURL string) error {
	return Eventually(ctx, func() error {
		metrics, err := Scrape(ctx, metricsURL)
		if err != nil {
			return err
		}
		if !metrics.WatchesCurrent() {
			return errors.New("the webhook's watches are not current")
		}
		var checks errgroup.Group
		for _, version := range metrics["vmcp_guard_watch_resource_version"] {
			held := metrics.Sum("vmcp_guard_watch_objects", version.Labels)
			checks.Go(func() error { return c.checkWatch(ctx, version, int(held)) })
		}
		return checks.Wait()
	})
}

// checkWatch returns an error if a watch is behind. One that has reached the newest
// stored object can only have missed deletions, and then it holds too many objects.
func (c *Cluster) checkWatch(ctx context.Context, version Series, held int) error {
	resource, _ := schema.ParseResourceArg(version.Labels["resource"])
	options := metav1.ListOptions{LabelSelector: version.Labels["label_selector"], FieldSelector: version.Labels["field_selector"]}
	if resource.Resource == "customresourcedefinitions" {
		options.ResourceVersion = "0" // They are large, and the API server's cache has them decoded.
	}
	stored, err := c.metadata.Resource(*resource).List(ctx, options)
	if err != nil {
		return err
	}
	for _, object := range stored.Items {
		written, err := strconv.ParseFloat(object.ResourceVersion, 64)
		if err != nil {
			return err
		}
		if written > version.Value {
			return fmt.Errorf("the webhook has not seen %s %s/%s", resource.Resource, object.Namespace, object.Name)
		}
	}
	if held > len(stored.Items) {
		return fmt.Errorf("the webhook holds %d %s, and %d are stored", held, resource.Resource, len(stored.Items))
	}
	return nil
}
