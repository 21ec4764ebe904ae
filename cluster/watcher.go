package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A Watcher keeps a Store current. It follows ToolHive's CRDs, so it can start
// before they exist, and it reads each kind at whichever version is served.
type Watcher struct {
	*Reader
	Store *store.Store

	kinds map[toolhive.Kind]*kindWatch
	// operatorsFound follows the Deployments of ToolHive's operator.
	operatorsFound *mirror[operator]
	synced         chan struct{}
	rereads        sharedReads[*store.Namespace]
	running        sync.WaitGroup

	mu       sync.Mutex
	onChange func(old, updated toolhive.Object)
	// awaited is the first list that Start is waiting for.
	awaited string
}

// A kindWatch is the watch of one kind, across changes of version.
type kindWatch struct {
	resource toolhive.Resource
	objects  *mirror[toolhive.Object]
	// definition follows the kind's CRD. It is nil for a built-in kind.
	definition *mirror[*crd.CRD]
	// version is the one that is watched, or "" while none is served. Watcher.mu guards it.
	version string
	// stop ends the run of objects, and waits for that.
	stop func()
}

// forbidden reports whether the kind is optional, and it or its CRD may not be read.
func (k *kindWatch) forbidden() bool {
	return k.objects.forbidden.Load() || k.definition != nil && k.definition.forbidden.Load()
}

// NewWatcher makes no request until Start.
func NewWatcher(reader *Reader) *Watcher {
	w := &Watcher{Reader: reader, Store: &store.Store{}, synced: make(chan struct{}), kinds: map[toolhive.Kind]*kindWatch{}, awaited: "everything"}
	w.rereads.timeout = rereadTimeout
	w.operatorsFound = newMirror(decodeOperator, nil)
	for _, r := range toolhive.Resources {
		w.kinds[r.Kind] = &kindWatch{resource: r, objects: newMirror(decode, w.apply), stop: func() {}}
	}
	return w
}

// Synced is closed once the Store has all that existed at the start.
func (w *Watcher) Synced() <-chan struct{} { return w.synced }

// Ready returns nil once Synced is closed. Until then, it names what is awaited.
func (w *Watcher) Ready() error {
	if isClosed(w.synced) {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return fmt.Errorf("still listing %s", w.awaited)
}

// awaitList waits for a first list, which Ready names meanwhile. It returns false if ctx ends first.
func (w *Watcher) awaitList(ctx context.Context, what string, synced <-chan struct{}) bool {
	w.mu.Lock()
	w.awaited = what
	w.mu.Unlock()
	return await(ctx, synced)
}

// Current reports whether the Store lacks nothing but the changes that are on
// their way. It is false from when a watch breaks until that has caught up.
func (w *Watcher) Current() bool {
	if !isClosed(w.synced) {
		return false
	}
	for kind, watch := range w.kinds {
		if watch.forbidden() {
			continue
		}
		if watch.definition != nil && !watch.definition.isCurrent() {
			return false
		}
		if _, served := w.Served(kind); served && !watch.objects.isCurrent() {
			return false
		}
	}
	return true
}

// Served returns where a kind is served now. It is false while the kind is not installed.
func (w *Watcher) Served(kind toolhive.Kind) (schema.GroupVersionResource, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	watch := w.kinds[kind]
	return gvr(watch.resource, watch.version), watch.version != ""
}

// OnChange sets the one function that is told of each later change, after the
// Store has it. Old is nil for a new object, and updated for a deleted one.
func (w *Watcher) OnChange(notify func(old, updated toolhive.Object)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onChange = notify
}

// shareSpec keeps one copy of a vMCP's spec across a change to its status. The
// audit holds on to the old object, and would otherwise double the memory of each.
func shareSpec(old, updated toolhive.Object) {
	was, wasVMCP := old.(*toolhive.VirtualMCPServer)
	now, isVMCP := updated.(*toolhive.VirtualMCPServer)
	if wasVMCP && isVMCP && was.Manifest().SpecSum == now.Manifest().SpecSum && was.Manifest().APIVersion == now.Manifest().APIVersion {
		now.Spec = was.Spec
		*now.Manifest() = *was.Manifest()
	}
}

func (w *Watcher) apply(old, updated toolhive.Object) {
	if updated != nil {
		shareSpec(old, updated)
		w.Store.Put(updated)
	} else {
		w.Store.Delete(old.GetNamespace(), toolhive.RefTo(old))
	}
	w.mu.Lock()
	notify := w.onChange
	w.mu.Unlock()
	if notify != nil {
		notify(old, updated)
	}
}

// NeedLeaderElection is false: every replica answers from its own Store.
func (w *Watcher) NeedLeaderElection() bool { return false }

// Start watches until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	defer w.running.Wait()
	for _, watch := range w.kinds {
		if watch.resource.Group == toolhive.Group {
			w.followCRD(ctx, watch)
		} else {
			w.watchVersion(ctx, watch, versionsOf(watch.resource)[0])
		}
	}
	if !w.awaitList(ctx, "deployments, to find ToolHive's operator", w.followOperator(ctx)) {
		return nil
	}
	for kind, watch := range w.kinds {
		if watch.definition != nil && !w.awaitList(ctx, "the CRD "+crdName(watch.resource), watch.definition.synced) {
			return nil
		}
		if _, served := w.Served(kind); !served {
			logr.FromContextOrDiscard(ctx).Info("Waiting for a CRD", "kind", kind)
		} else if !w.awaitList(ctx, watch.resource.Plural, watch.objects.synced) {
			return nil
		}
	}
	close(w.synced)
	<-ctx.Done()
	return nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// await returns false if ctx ends first.
func await(ctx context.Context, signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *Watcher) followCRD(ctx context.Context, watch *kindWatch) {
	shrink := func(obj runtime.Object) (*crd.CRD, error) {
		definition, err := decodeAs(obj, crd.Decode)
		return &definition, err
	}
	watch.definition = newMirror(shrink, func(_, definition *crd.CRD) {
		if definition == nil {
			definition = &crd.CRD{}
		}
		w.Store.SetFields(watch.resource.Kind, definition.Fields)
		if definition.Established {
			w.watchVersion(ctx, watch, definition.Version)
		} else {
			w.watchVersion(ctx, watch, "")
		}
	})
	if watch.resource.Kind.Optional() {
		note := func() { w.Store.SetForbidden(watch.resource.Kind, watch.forbidden()) }
		watch.definition.onForbidden = note
		watch.objects.onForbidden = note
	}
	name := crdName(watch.resource)
	from := sourceOf(w.dynamic.Resource(crds), selector{fields: "metadata.name=" + name})
	w.running.Go(func() { watch.definition.run(ctx, name, from) })
}

// watchVersion watches a kind at a version, or empties it for "". Calls for one kind never overlap.
func (w *Watcher) watchVersion(ctx context.Context, watch *kindWatch, version string) {
	w.mu.Lock()
	unchanged := watch.version == version
	watch.version = version
	w.mu.Unlock()
	if unchanged {
		return
	}
	watch.stop()
	if version == "" {
		logr.FromContextOrDiscard(ctx).Info("A CRD is no longer served", "kind", watch.resource.Kind)
		_ = watch.objects.Replace(nil, "") // Only an item can make it fail.
		return
	}

	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	watch.stop = func() {
		cancel()
		<-stopped
	}
	from := sourceOf(w.dynamic.Resource(gvr(watch.resource, version)), selectorOf(watch.resource))
	if kind := watch.resource.Kind; kind == toolhive.KindVMCP || kind == toolhive.KindDefinition {
		from.pageSize = pageSizeOfWorkflows
	}
	w.running.Go(func() {
		defer close(stopped)
		watch.objects.run(ctx, string(watch.resource.Kind), from)
	})
}
