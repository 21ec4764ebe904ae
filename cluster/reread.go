package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

const rereadTimeout = time.Second

// Reread returns a namespace as the API server has it now, since a watch lags
// by milliseconds and kubectl does not wait. It returns ns itself if nothing
// differs, or if there is no time to tell.
func (w *Watcher) Reread(ctx context.Context, ns *store.Namespace) *store.Namespace {
	current, err := w.reread(ctx, ns)
	if err != nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("Relying on the watches", "reason", err.Error())
	}
	return current
}

// Confirm returns ns, which came from the Store, while the watches are current.
// Otherwise it rereads the namespace. If that fails too, it returns ns and the error.
func (w *Watcher) Confirm(ctx context.Context, ns *store.Namespace) (*store.Namespace, error) {
	if w.Current() {
		return ns, nil
	}
	return w.reread(ctx, ns)
}

// reread returns ns itself if nothing differs, or with an error.
func (w *Watcher) reread(ctx context.Context, ns *store.Namespace) (*store.Namespace, error) {
	current, err := w.rereads.since(ctx, time.Now(), ns.Name, func(ctx context.Context) (*store.Namespace, error) {
		return w.catchUp(ctx, w.Store.Namespace(ns.Name))
	})
	if err != nil || current.Same(ns) {
		return ns, err
	}
	return current, nil
}

// catchUp compares versions first, and reads whole objects only for a kind that differs.
func (w *Watcher) catchUp(ctx context.Context, cached *store.Namespace) (*store.Namespace, error) {
	type difference struct {
		exists  bool
		objects []toolhive.Object
	}
	differences := make([]difference, len(toolhive.Resources))
	group, ctx := errgroup.WithContext(ctx)
	for i, r := range toolhive.Resources {
		resource, served := w.Served(r.Kind)
		if !served || cached.Forbidden(r.Kind) {
			continue
		}
		group.Go(func() error {
			err := checkVersions(ctx, cached, r.Kind, sourceOf(w.rereading.metadata.Resource(resource).Namespace(cached.Name), selectorOf(r)))
			if errors.Is(err, errDiffers) {
				differences[i].exists = true
				differences[i].objects, err = w.rereading.list(ctx, r, resource.Version, cached.Name)
			}
			if err != nil {
				return fmt.Errorf("listing %s: %w", r.Plural, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	current := cached
	for i, d := range differences {
		if !d.exists {
			continue
		}
		stale := each.Map(cached.All(toolhive.Resources[i].Kind), toolhive.RefTo)
		current = current.Without(stale...).With(d.objects...)
	}
	return current.Committed(), nil
}

var errDiffers = errors.New("the cached objects differ from the stored ones")

// checkVersions returns errDiffers unless the cache has just the objects that are stored, at their versions.
func checkVersions(ctx context.Context, cached *store.Namespace, kind toolhive.Kind, stored source) error {
	count := 0
	_, err := stored.each(ctx, func(item runtime.Object) error {
		count++
		metadata, err := meta.Accessor(item)
		if err != nil {
			return err
		}
		obj := cached.Stored(toolhive.Ref{Kind: kind, Name: metadata.GetName()})
		if obj == nil || obj.GetResourceVersion() != metadata.GetResourceVersion() {
			return errDiffers
		}
		return nil
	})
	if err == nil && count != len(cached.All(kind)) {
		return errDiffers
	}
	return err
}
