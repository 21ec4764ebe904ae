// Package audit applies the rules to stored vMCPs all the time, because backends
// change after admission, and puts the result where people look.
package audit

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	atOnce      = 8
	longestTurn = time.Second
	jitter      = 0.1
)

// An Auditor checks each vMCP when anything that it rests on changes, and every Interval.
type Auditor struct {
	// Engine's source should wait for listings and back off, as discovery.Patient does.
	Engine   engine.Engine
	Watcher  *cluster.Watcher
	Interval time.Duration
	Log      logr.Logger
}

// An item is a vMCP or a definition to look at.
type item struct {
	namespace string
	ref       toolhive.Ref
}

// A run is one term of leadership.
type run struct {
	*Auditor
	queue workqueue.TypedRateLimitingInterface[item]

	mu   sync.Mutex
	seen map[item]*result
}

// Run audits until ctx ends. It can be called again afterwards.
func (a *Auditor) Run(ctx context.Context) {
	select {
	case <-a.Watcher.Synced():
	case <-ctx.Done():
		return
	}
	r := &run{
		Auditor: a, seen: map[item]*result{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[item](time.Second, a.Interval)),
	}
	a.Watcher.OnChange(r.changed)
	defer a.Watcher.OnChange(nil)
	for _, name := range a.Watcher.Store.Namespaces() {
		for _, kind := range []toolhive.Kind{toolhive.KindVMCP, toolhive.KindDefinition} {
			for _, obj := range a.Watcher.Store.Namespace(name).All(kind) {
				r.queue.Add(item{name, toolhive.RefTo(obj)})
			}
		}
	}

	defer context.AfterFunc(ctx, r.queue.ShutDown)()
	r.dispatch(ctx)
	for it := range r.seen {
		r.remember(it, nil)
	}
}

// dispatch audits the queue's items until it shuts down. An audit that waits on
// a hanging backend soon gives up its turn, and goes on beside the others.
func (r *run) dispatch(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	turns := make(chan struct{}, atOnce)
	for {
		turns <- struct{}{}
		it, shutDown := r.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		running.Go(func() {
			yield := sync.OnceFunc(func() { <-turns })
			defer yield()
			defer time.AfterFunc(longestTurn, yield).Stop()
			r.audit(ctx, it)
		})
	}
}

func (r *run) audit(ctx context.Context, it item) {
	defer r.queue.Done(it)
	audit := r.auditServer
	if it.ref.Kind == toolhive.KindDefinition {
		audit = r.auditDefinition
	}
	retry, err := audit(ctx, it)
	if err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) {
		r.Log.Error(err, "Cannot record the audit", "kind", it.ref.Kind, "namespace", it.namespace, "name", it.ref.Name)
		retry = true
	}
	if retry {
		r.queue.AddRateLimited(it)
	} else {
		r.queue.Forget(it)
	}
}

func (r *run) later(it item) { r.queue.AddAfter(it, wait.Jitter(r.Interval, jitter)) }

// changed queues whatever rests on an object.
func (r *run) changed(old, updated toolhive.Object) {
	if old != nil && updated != nil && !matters(old, updated) {
		return
	}
	for _, obj := range []toolhive.Object{old, updated} {
		if obj == nil {
			continue
		}
		namespace, ref := obj.GetNamespace(), toolhive.RefTo(obj)
		if ref.Kind == toolhive.KindVMCP || ref.Kind == toolhive.KindDefinition {
			r.queue.Add(item{namespace, ref})
		}
		if ref.Kind == toolhive.KindVMCP {
			continue
		}
		ns := r.Watcher.Store.Namespace(namespace).With(obj)
		for _, v := range ns.Users(ref) {
			r.queue.Add(item{namespace, toolhive.RefTo(v)})
		}
	}
}

// matters reports whether an update can change what we write. The operator and
// the runtime update a vMCP's status all the time.
func matters(old, updated toolhive.Object) bool {
	if old.GetResourceVersion() == updated.GetResourceVersion() {
		return false
	}
	if old.GetUID() != updated.GetUID() || old.GetGeneration() != updated.GetGeneration() || !maps.Equal(old.GetAnnotations(), updated.GetAnnotations()) {
		return true
	}
	switch now := updated.(type) {
	case *toolhive.VirtualMCPServer:
		was, _ := old.(*toolhive.VirtualMCPServer)
		return !equality.Semantic.DeepEqual(conditionOf(was), conditionOf(now))
	case *toolhive.MCPGroup, *toolhive.MCPExternalAuthConfig:
		return false
	default:
		return true
	}
}

// remember replaces what was last found for a vMCP, and returns the former result.
func (r *run) remember(it item, next *result) *result {
	r.mu.Lock()
	defer r.mu.Unlock()
	former := r.seen[it]
	if r.seen[it] = next; next == nil {
		delete(r.seen, it)
	}
	former.count(-1)
	next.count(+1)
	return former
}

func (r *run) recall(it item) *result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen[it]
}
