package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// fleet audits a large cluster several times over.
func fleet(ctx context.Context, l *lab) ([]figure, error) {
	const (
		namespaces, serversEach = 100, 5
		period                  = 20 * time.Second
		quietAudits             = 2
		memoryGoal              = 256 * mebibyte
	)
	var servers []*mcpserver.Backend
	for n := range namespaces {
		namespace, backends := fmt.Sprintf("fleet-%d", n), l.backends(smallShape)
		running, err := l.populate(ctx, namespace, guarded, backends, 0)
		if err != nil {
			return nil, err
		}
		servers = append(servers, running...)
		for i := range serversEach {
			if err := l.create(ctx, namespace, l.config(smallShape, backends).manifest(fmt.Sprintf("server-%d", i))); err != nil {
				return nil, err
			}
		}
	}
	listAll, err := timeListing(ctx, servers, 10)
	if err != nil {
		return nil, err
	}

	changes, err := l.watchServers(ctx)
	if err != nil {
		return nil, err
	}
	defer changes.Stop()
	if _, err := cluster.Build(ctx, "./cmd/webhook"); err != nil {
		return nil, err
	}
	start := time.Now()
	w, err := l.startGuard(ctx, period)
	if err != nil {
		return nil, err
	}
	if err := awaitVerified(changes, namespaces*serversEach); err != nil {
		return nil, err
	}
	firstAudit := time.Since(start)

	// The first audit's Events may still be on their way, so one more passes
	// before the writes are counted.
	var writes [2]float64
	for i, audits := range []int{1, quietAudits} {
		for range audits {
			if err := awaitListings(ctx, servers); err != nil {
				return nil, err
			}
		}
		if writes[i], err = l.Writes(ctx); err != nil {
			return nil, err
		}
	}
	memory, err := w.Memory()
	if err != nil {
		return nil, err
	}
	resident, code, peak := byteCount(memory.Resident), byteCount(memory.Mapped), byteCount(memory.Peak)

	size := fmt.Sprintf("%d backends of %d distinct tools, %d vMCPs of %d composites", len(servers), smallShape.tools, namespaces*serversEach, smallShape.composites)
	return []figure{
		{
			work:     size + ", audit on: resident memory",
			measured: fmt.Sprintf("%s, of which %s is the mapped binary; peak %s", format(resident), format(code), format(peak)), baseline: "Kyverno publishes 104–182 MiB",
			goal: fmt.Sprintf("peak ≤ %.0f MiB", memoryGoal/mebibyte), met: peak <= memoryGoal,
		},
		{
			work:     fmt.Sprintf("The same: writes during %d audits in which nothing changes", quietAudits),
			measured: fmt.Sprint(writes[1] - writes[0]), goal: "0", met: writes[1] == writes[0],
		},
		compare("The same: from start to every condition written, beside only listing every backend", firstAudit, listAll, noGoal),
	}, nil
}

func timeListing(ctx context.Context, servers []*mcpserver.Backend, atOnce int) (time.Duration, error) {
	var pool errgroup.Group
	pool.SetLimit(atOnce)
	start := time.Now()
	for _, server := range servers {
		pool.Go(func() error {
			_, err := timeUntilListed(ctx, server.URL)
			return err
		})
	}
	err := pool.Wait()
	return time.Since(start), err
}

// watchServers delivers changes to vMCPs from now on, for five minutes.
func (l *lab) watchServers(ctx context.Context) (watch.Interface, error) {
	watcher, err := client.NewWithWatch(l.Config, client.Options{})
	if err != nil {
		return nil, err
	}
	servers := &unstructured.UnstructuredList{}
	servers.SetAPIVersion(cluster.APIVersion)
	servers.SetKind("VirtualMCPServerList")
	if err := watcher.List(ctx, servers, client.Limit(1)); err != nil {
		return nil, err
	}
	return watcher.Watch(ctx, servers, &client.ListOptions{
		Raw: &metav1.ListOptions{ResourceVersion: servers.GetResourceVersion(), TimeoutSeconds: new(int64(300))},
	})
}

func awaitVerified(changes watch.Interface, servers int) error {
	verified := map[string]bool{}
	var last *metav1.Condition
	for change := range changes.ResultChan() {
		object, ok := change.Object.(*unstructured.Unstructured)
		if !ok {
			return fmt.Errorf("watching vMCPs: %v", change.Object)
		}
		var server struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &server); err != nil {
			return err
		}
		if last = meta.FindStatusCondition(server.Status.Conditions, "ToolsVerified"); last != nil && last.Status == metav1.ConditionTrue {
			verified[string(object.GetUID())] = true
			if len(verified) == servers {
				return nil
			}
		}
	}
	return fmt.Errorf("only %d of %d vMCPs were verified; the last condition was %v", len(verified), servers, last)
}

// awaitListings waits until every backend has been listed once more.
func awaitListings(ctx context.Context, servers []*mcpserver.Backend) error {
	before := listings(servers)
	return cluster.Eventually(ctx, func() error {
		for i, count := range listings(servers) {
			if count == before[i] {
				return fmt.Errorf("the audit has not listed %s again", servers[i].URL)
			}
		}
		return nil
	})
}
