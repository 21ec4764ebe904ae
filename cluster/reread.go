package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

const rereadTimeout = time.Second

type reread struct {
	started time.Time
	ns      *store.Namespace
}

// Reread returns a namespace as the API server has it now, since a watch lags
// by milliseconds and kubectl does not wait. It returns ns itself if nothing
// differs, or if there is no time to tell. Concurrent callers share requests.
func (w *Watcher) Reread(ctx context.Context, ns *store.Namespace) *store.Namespace {
	for asked := time.Now(); ; {
		shared := w.rereads.DoChan(ns.Name, func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rereadTimeout)
			defer cancel()
			started := time.Now()
			return reread{started, w.catchUp(ctx, w.Store.Namespace(ns.Name))}, nil
		})
		select {
		case <-ctx.Done():
			return ns
		case result := <-shared:
			if r, _ := result.Val.(reread); r.started.Before(asked) {
				continue // it may have missed a write that came before our caller's
			} else if !r.ns.Same(ns) {
				return r.ns
			}
			return ns
		}
	}
}

// catchUp compares versions first, and reads whole objects only for a kind that differs.
func (w *Watcher) catchUp(ctx context.Context, cached *store.Namespace) *store.Namespace {
	var (
		mu      sync.Mutex
		kinds   sync.WaitGroup
		current = cached
	)
	for _, r := range toolhive.Resources {
		resource, served := w.Served(r.Kind)
		if !served {
			continue
		}
		kinds.Go(func() {
			stale := cached.All(r.Kind)
			versions, err := w.metadata.Resource(resource).Namespace(cached.Name).List(ctx, metav1.ListOptions{})
			if err == nil && sameVersions(cached, r.Kind, versions.Items) {
				return
			}
			var objects []toolhive.Object
			if err == nil {
				objects, err = w.list(ctx, resource, cached.Name)
			}
			if err != nil {
				logr.FromContextOrDiscard(ctx).Info("Relying on the cache", "kind", r.Kind, "reason", err.Error())
				return
			}
			gone := make([]toolhive.Ref, len(stale))
			for i, obj := range stale {
				gone[i] = toolhive.RefTo(obj)
			}
			mu.Lock()
			defer mu.Unlock()
			current = current.Without(gone...).With(objects...)
		})
	}
	kinds.Wait()
	return current.Committed()
}

func sameVersions(cached *store.Namespace, kind toolhive.Kind, items []metav1.PartialObjectMetadata) bool {
	for i := range items {
		obj := cached.Stored(toolhive.Ref{Kind: kind, Name: items[i].Name})
		if obj == nil || obj.GetResourceVersion() != items[i].ResourceVersion {
			return false
		}
	}
	return len(items) == len(cached.All(kind))
}
