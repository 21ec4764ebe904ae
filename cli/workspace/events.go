package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// ToolEvents returns what the audit's Events say has changed in a vMCP's tools: each note after its time, the oldest first.
func (c *Cluster) ToolEvents(ctx context.Context, namespace, name string) ([]string, error) {
	client, err := eventsclient.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	selector := fields.Set{"regarding.kind": string(toolhive.KindVMCP), "regarding.name": name, "reportingController": cluster.FieldManager}
	list, err := client.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	var notes []string
	for _, event := range list.Items {
		// The reasons of the audit's other Events start with "Finding".
		if strings.HasPrefix(event.Reason, "Tool") {
			notes = append(notes, event.EventTime.UTC().Format(time.RFC3339)+" "+event.Note)
		}
	}
	return notes, nil
}
