package cluster

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

	synced  chan struct{}
	rereads singleflight.Group
	running sync.WaitGroup

	mu       sync.Mutex
	watches  map[toolhive.Kind]*kindWatch
	onChange func(old, updated toolhive.Object)
}

// kindWatch is the watch of one kind, across changes of version.
type kindWatch struct {
	resource schema.GroupVersionResource // its version is "" while none is served
	sink     *sink[toolhive.Object]
	stop     func()
}

// NewWatcher makes no request until Start.
func NewWatcher(reader *Reader) *Watcher {
	w := &Watcher{Reader: reader, Store: &store.Store{}, synced: make(chan struct{}), watches: map[toolhive.Kind]*kindWatch{}}
	for _, r := range toolhive.Resources {
		put := func(obj toolhive.Object) { w.changed(w.Store.Put(obj), obj) }
		remove := func(namespace, name string) {
			w.changed(w.Store.Delete(namespace, toolhive.Ref{Kind: r.Kind, Name: name}), nil)
		}
		w.watches[r.Kind] = &kindWatch{resource: gvr(r, ""), sink: newSink(decode, put, remove), stop: func() {}}
	}
	return w
}

// Synced is closed once the Store has all that existed at the start.
func (w *Watcher) Synced() <-chan struct{} { return w.synced }

// OnChange sets the one function that is told of each later change, after the
// Store has it. Old is nil for a new object, and updated for a deleted one.
func (w *Watcher) OnChange(notify func(old, updated toolhive.Object)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onChange = notify
}

func (w *Watcher) changed(old, updated toolhive.Object) {
	w.mu.Lock()
	notify := w.onChange
	w.mu.Unlock()
	if notify != nil && (old != nil || updated != nil) {
		notify(old, updated)
	}
}

// NeedLeaderElection is false: every replica answers from its own Store.
func (w *Watcher) NeedLeaderElection() bool { return false }

// Start watches until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	defer w.running.Wait()
	var definitions []<-chan struct{}
	for _, r := range toolhive.Resources {
		if r.Group != toolhive.Group {
			w.serve(ctx, r.Kind, versionsOf(r)[0])
			continue
		}
		s := w.followCRD(ctx, r)
		definitions = append(definitions, s.synced)
	}
	if !await(ctx, definitions...) {
		return nil
	}
	for _, watch := range w.watches {
		if !await(ctx, watch.sink.synced) {
			return nil
		}
	}
	close(w.synced)
	<-ctx.Done()
	return nil
}

func await(ctx context.Context, signals ...<-chan struct{}) bool {
	for _, signal := range signals {
		select {
		case <-signal:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// namedCRD gives a CRD the metadata that a sink asks for.
type namedCRD struct {
	metav1.ObjectMeta
	crd.CRD
}

func (w *Watcher) followCRD(ctx context.Context, r toolhive.Resource) *sink[*namedCRD] {
	read := func(u *unstructured.Unstructured) (*namedCRD, error) {
		crd, err := decodeCRD(u)
		if !crd.Established {
			crd.Version = ""
		}
		return &namedCRD{metav1.ObjectMeta{Name: u.GetName()}, crd}, err
	}
	put := func(crd *namedCRD) {
		w.Store.SetFields(r.Kind, crd.Fields)
		w.serve(ctx, r.Kind, crd.Version)
	}
	s := newSink(read, put, func(_, _ string) { put(&namedCRD{}) })
	s.whenEmpty = func() { put(&namedCRD{}) }
	w.running.Go(func() { s.follow(ctx, w.dynamic.Resource(crds), crdName(r), "metadata.name="+crdName(r)) })
	return s
}

// serve watches a kind at a version, or empties it for "". Calls for one kind never overlap.
func (w *Watcher) serve(ctx context.Context, kind toolhive.Kind, version string) {
	watch := w.watches[kind]
	w.mu.Lock()
	was := watch.resource.Version
	watch.resource.Version = version
	resource := watch.resource
	w.mu.Unlock()
	if was == version && version != "" {
		return
	}
	watch.stop()
	if version == "" {
		logr.FromContextOrDiscard(ctx).Info("Waiting for a CRD", "kind", kind)
		_ = watch.sink.Replace(nil, "")
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	watch.stop = func() { cancel(); <-stopped }
	w.running.Go(func() {
		defer close(stopped)
		watch.sink.follow(ctx, w.dynamic.Resource(resource), string(kind), "")
	})
}

// Served returns where a kind is served now. It is false while the kind is not installed.
func (w *Watcher) Served(kind toolhive.Kind) (schema.GroupVersionResource, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	resource := w.watches[kind].resource
	return resource, resource.Version != ""
}
