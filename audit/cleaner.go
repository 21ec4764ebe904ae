package audit

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

const (
	// cleanupDelay is the wait before clearing an Invalid that has just appeared. During an
	// upgrade the old leader writes it again at once, and the two must not race each other.
	cleanupDelay = 2 * time.Second
	// longestCleanupPause bounds the pause between tries.
	longestCleanupPause = time.Minute
)

// ClearInvalid removes each validationStatus of Invalid that vmcp-guard has written, until
// ctx ends. The first release wrote it, and the operator stops reconciling every vMCP that
// uses such a definition. It needs no Lease, no audit and no backend.
func (a *Auditor) ClearInvalid(ctx context.Context) error {
	if !a.watch(ctx) {
		return nil
	}
	c := newCleaner(a.Log, a.Watcher.Store, a.Watcher)
	a.cleaner.Store(c)
	defer a.cleaner.Store(nil)
	c.run(ctx)
	return nil
}

type cleaner struct {
	store *store.Store
	api   apiServer
	loop  *loop
}

func newCleaner(log logr.Logger, objects *store.Store, api apiServer) *cleaner {
	c := &cleaner{store: objects, api: api}
	c.loop = newLoop(log, longestCleanupPause, func(ctx context.Context, it item) (bool, error) { return false, c.clear(ctx, it) })
	return c
}

func (c *cleaner) run(ctx context.Context) {
	for _, namespace := range c.store.Namespaces() {
		for _, obj := range c.store.Namespace(namespace).All(toolhive.KindDefinition) {
			if isInvalid(obj) {
				c.loop.queue.Add(itemOf(obj))
			}
		}
	}
	c.loop.run(ctx)
}

func (c *cleaner) changed(updated toolhive.Object) {
	if isInvalid(updated) {
		c.loop.queue.AddAfter(itemOf(updated), cleanupDelay)
	}
}

func isInvalid(obj toolhive.Object) bool {
	d, ok := obj.(*toolhive.VirtualMCPCompositeToolDefinition)
	return ok && d.Status.ValidationStatus == invalid
}

func (c *cleaner) clear(ctx context.Context, it item) error {
	obj := c.store.Namespace(it.namespace).Get(it.ref)
	if !isInvalid(obj) {
		return nil
	}
	stored, err := c.api.ReadStatus(ctx, obj)
	if err != nil || stored.ValidationStatus != invalid || !stored.OurValidation {
		return err
	}
	// Applying only our condition gives up the other fields. Any that another manager has written stay.
	var status cluster.Status
	if condition := ourCondition(stored.Conditions); condition != nil {
		status.Conditions = []metav1.Condition{*condition}
	}
	if err := c.api.ApplyStatus(ctx, obj, status, stored.ResourceVersion); err != nil {
		return err
	}
	c.loop.log.Info("Withdrew the validationStatus that an earlier release wrote", "namespace", it.namespace, "name", it.ref.Name)
	return nil
}
