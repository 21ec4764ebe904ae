// Package audit applies the rules to stored vMCPs all the time, because backends
// change after admission, and puts the result where people look.
package audit

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// An Auditor checks each vMCP when anything that it rests on changes, and every Interval.
type Auditor struct {
	// Engine's lister should wait for listings and back off, as discovery.Patient does.
	Engine engine.Engine
	// ListOnce lists a running vMCP, to check the prediction. It may be nil.
	ListOnce func(context.Context, *resolve.Backend) catalog.Catalog
	Watcher  *cluster.Watcher
	Interval time.Duration
	Log      logr.Logger

	// The Watcher tells only one function of changes, which passes them on to these two.
	term    atomic.Pointer[term]
	cleaner atomic.Pointer[cleaner]
}

// apiServer is all that the audit asks of the API server, beside what is in the Store.
type apiServer interface {
	ReadStatus(ctx context.Context, obj toolhive.Object) (cluster.StoredStatus, error)
	ApplyStatus(ctx context.Context, obj toolhive.Object, status cluster.Status, ifVersion string) error
	Terminating(ctx context.Context, namespace string) bool
	Emit(ctx context.Context, obj toolhive.Object, eventType, reason, note string) error
}

// Run audits until ctx ends. It can be called again afterwards.
func (a *Auditor) Run(ctx context.Context) {
	if !a.watch(ctx) {
		return
	}
	t := newTerm(a, a.Watcher.Store, a.Watcher)
	a.term.Store(t)
	defer a.term.Store(nil)
	t.run(ctx)
}

// watch waits until the Store is full, and asks to be told of changes. It is false if ctx ends first.
func (a *Auditor) watch(ctx context.Context) bool {
	select {
	case <-a.Watcher.Synced():
		a.Watcher.OnChange(a.changed)
		return true
	case <-ctx.Done():
		return false
	}
}

func (a *Auditor) changed(old, updated toolhive.Object) {
	if t := a.term.Load(); t != nil {
		t.changed(old, updated)
	}
	if c := a.cleaner.Load(); c != nil {
		c.changed(updated)
	}
}

// A term is the audit during one stretch of leadership. It starts with no memory.
type term struct {
	*Auditor
	store  *store.Store
	api    apiServer
	loop   *loop
	budget catalogBudget
	// runningChecks are the listings of vMCPs that are under way.
	runningChecks sync.WaitGroup

	// mu guards the maps. A value in the first two belongs to the audit of its own object.
	mu          sync.Mutex
	servers     map[item]*serverState
	definitions map[item]*definitionState
	results     map[item]*result
}

func newTerm(a *Auditor, objects *store.Store, api apiServer) *term {
	t := &term{
		Auditor: a, store: objects, api: api, budget: catalogBudget{limit: maxRememberedBytes},
		servers: map[item]*serverState{}, definitions: map[item]*definitionState{}, results: map[item]*result{},
	}
	t.loop = newLoop(a.Log, a.Interval, t.audit)
	return t
}

func (t *term) run(ctx context.Context) {
	for _, namespace := range t.store.Namespaces() {
		for _, kind := range []toolhive.Kind{toolhive.KindVMCP, toolhive.KindDefinition} {
			for _, obj := range t.store.Namespace(namespace).All(kind) {
				t.loop.queue.Add(itemOf(obj))
			}
		}
	}
	t.loop.run(ctx)
	t.runningChecks.Wait()
	// Only the leader has gauges.
	for server, r := range t.results {
		r.addToGauges(-1)
		nameInGauge(server, r.causes, nil)
	}
}

func (t *term) audit(ctx context.Context, it item) (retry bool, err error) {
	if it.ref.Kind == toolhive.KindDefinition {
		return false, t.auditDefinition(ctx, it)
	}
	return t.auditServer(ctx, it)
}

// changed queues whatever rests on an object.
func (t *term) changed(old, updated toolhive.Object) {
	if old != nil && updated != nil && !matters(old, updated) {
		return
	}
	for _, obj := range []toolhive.Object{old, updated} {
		if obj == nil {
			continue
		}
		ref := toolhive.RefTo(obj)
		if ref.Kind == toolhive.KindVMCP || ref.Kind == toolhive.KindDefinition {
			t.loop.queue.Add(itemOf(obj))
		}
		if deployment, ok := obj.(*toolhive.Rollout); ok && deployment.Runs(toolhive.KindVMCP) && !sameSpec(old, updated) {
			t.loop.queue.Add(item{obj.GetNamespace(), toolhive.Ref{Kind: toolhive.KindVMCP, Name: ref.Name}})
		}
		// The status of a definition has no bearing on the vMCPs that use it.
		if ref.Kind == toolhive.KindVMCP || ref.Kind == toolhive.KindDefinition && sameSpec(old, updated) {
			continue
		}
		for _, v := range t.store.Namespace(obj.GetNamespace()).With(obj).Users(ref) {
			t.loop.queue.Add(itemOf(v))
		}
	}
}

// sameSpec reports whether an update has left all that an object's author writes as it was.
func sameSpec(old, updated toolhive.Object) bool {
	return old != nil && updated != nil && old.GetUID() == updated.GetUID() && old.GetGeneration() == updated.GetGeneration() &&
		maps.Equal(old.GetAnnotations(), updated.GetAnnotations()) && maps.Equal(old.GetLabels(), updated.GetLabels())
}

// matters reports whether an update can change what we write. The operator and
// the runtime update a vMCP's status all the time.
func matters(old, updated toolhive.Object) bool {
	if old.GetResourceVersion() == updated.GetResourceVersion() {
		return false
	}
	if !sameSpec(old, updated) {
		return true
	}
	switch now := updated.(type) {
	case *toolhive.VirtualMCPServer:
		was, _ := old.(*toolhive.VirtualMCPServer)
		return !sameWord(was, now) || !equality.Semantic.DeepEqual(ourCondition(was.Status.Conditions), ourCondition(now.Status.Conditions))
	case *toolhive.MCPGroup, *toolhive.MCPExternalAuthConfig:
		return false
	default:
		return true
	}
}
