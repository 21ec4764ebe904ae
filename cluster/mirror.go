package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// maxCatchUp is how long a watch that has reconnected may take to deliver what it missed.
const maxCatchUp = 2 * time.Second

// forbiddenRetry is the pause before a resource is listed again, after that was forbidden.
const forbiddenRetry = 30 * time.Second

// reconnectBackoff pauses for at most 6 seconds, where client-go would for a minute.
var reconnectBackoff = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 4, Cap: 3 * time.Second}

// A mirror follows one resource. It is the store of a reflector, and keeps only
// a small value for each object, even during the first list.
type mirror[T comparable] struct {
	// shrink returns what is kept of an object. For the zero value, nothing is.
	shrink func(runtime.Object) (T, error)
	// onChange is told of each change. Old is zero for a new object, and updated for a deleted one.
	onChange func(old, updated T)
	// synced is closed once onChange has been told of the first list.
	synced     chan struct{}
	markSynced func()

	// onForbidden is told when the right to list is lost or regained. If it is nil, the right is waited for.
	onForbidden func()
	forbidden   atomic.Bool

	// objectsMu guards objects. Only the reflector changes them, and it holds no lock during onChange.
	objectsMu sync.RWMutex
	objects   map[cache.ObjectName]T

	mu sync.Mutex
	// watching is set while a watch is open, and listing while that streams a list.
	watching, listing bool
	// currentUntil is the last moment at which nothing was missing, before the open watch.
	currentUntil time.Time
	// caughtUpAt is when the open watch can be taken to have delivered what was missed since then.
	caughtUpAt time.Time
	// resourceVersion is that of the last list or event, once onChange has been told of it.
	resourceVersion uint64
}

func newMirror[T comparable](shrink func(runtime.Object) (T, error), onChange func(old, updated T)) *mirror[T] {
	m := &mirror[T]{shrink: shrink, onChange: onChange, synced: make(chan struct{}), objects: map[cache.ObjectName]T{}}
	m.markSynced = sync.OnceFunc(func() { close(m.synced) })
	return m
}

// typed makes a mirror's shrink function of one that takes the Go type of a typed client.
func typed[Whole runtime.Object, T any](shrink func(Whole) T) func(runtime.Object) (T, error) {
	return func(obj runtime.Object) (small T, err error) {
		whole, ok := obj.(Whole)
		if !ok {
			return small, fmt.Errorf("unexpected %T in place of %T", obj, whole)
		}
		return shrink(whole), nil
	}
}

// run lists and watches until ctx ends. Only one run may be under way at a time.
func (m *mirror[T]) run(ctx context.Context, name string, from source) {
	listWatch := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := m.list(ctx, from)
			m.noteRight(ctx, err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			w, err := from.watch(ctx, options)
			if err != nil {
				return nil, err
			}
			m.setForbidden(false)
			m.watchOpened(options.SendInitialEvents != nil)
			return &observedWatch{Interface: w, stopped: sync.OnceFunc(m.watchClosed)}, nil
		},
	}
	options := cache.ReflectorOptions{Name: name, TypeDescription: name, Backoff: new(reconnectBackoff)}
	cache.NewReflectorWithOptions(listWatch, nil, m, options).RunWithContext(ctx)
}

// list is for API servers that cannot stream a list. It shrinks each page before
// it asks for the next, whereas the reflector would hold every object whole.
func (m *mirror[T]) list(ctx context.Context, from source) (runtime.Object, error) {
	list := &metainternalversion.List{}
	var err error
	list.ResourceVersion, err = from.each(ctx, func(obj runtime.Object) error {
		small, err := m.convert(obj)
		list.Items = append(list.Items, small)
		return err
	})
	return list, err
}

// noteRight handles a list of an optional resource that was forbidden, as under an older chart's
// roles. It marks the mirror as synced, so that a start does not wait for it, and delays the next try.
func (m *mirror[T]) noteRight(ctx context.Context, listErr error) {
	if m.onForbidden == nil || !apierrors.IsForbidden(listErr) {
		return
	}
	m.setForbidden(true)
	m.markSynced()
	select {
	case <-time.After(forbiddenRetry):
	case <-ctx.Done():
	}
}

func (m *mirror[T]) setForbidden(forbidden bool) {
	if m.forbidden.Swap(forbidden) != forbidden {
		m.onForbidden()
	}
}

type observedWatch struct {
	watch.Interface
	stopped func()
}

func (w *observedWatch) Stop() {
	w.stopped()
	w.Interface.Stop()
}

func (m *mirror[T]) watchOpened(streamsList bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watching = true
	m.listing = streamsList
	// A watch that is only renewed has missed next to nothing.
	m.caughtUpAt = time.Now().Add(min(time.Since(m.currentUntil), maxCatchUp))
}

func (m *mirror[T]) watchClosed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isCurrentLocked() {
		m.currentUntil = time.Now()
	}
	m.watching = false
}

// isCurrent reports whether the mirror has every change, but for those on their way.
func (m *mirror[T]) isCurrent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isCurrentLocked()
}

func (m *mirror[T]) isCurrentLocked() bool {
	return m.watching && !m.listing && !time.Now().Before(m.caughtUpAt)
}

// each calls visit with every object that is kept.
func (m *mirror[T]) each(visit func(cache.ObjectName, T)) {
	m.objectsMu.RLock()
	defer m.objectsMu.RUnlock()
	for name, value := range m.objects {
		visit(name, value)
	}
}

// set keeps a value, or forgets the object if that is zero.
func (m *mirror[T]) set(name cache.ObjectName, updated T) {
	var none T
	m.objectsMu.Lock()
	old := m.objects[name]
	if updated == none {
		delete(m.objects, name)
	} else {
		m.objects[name] = updated
	}
	m.objectsMu.Unlock()
	if old != updated {
		m.onChange(old, updated)
	}
}

// A shrunk object passes through the reflector in place of the whole one.
type shrunk[T any] struct {
	name  cache.ObjectName
	value T
}

func (*shrunk[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (s *shrunk[T]) DeepCopyObject() runtime.Object { return new(*s) }

// GetObjectMeta implements metav1.ObjectMetaAccessor, by which the reflector finds the name.
func (s *shrunk[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.name.Namespace, Name: s.name.Name}
}

func (m *mirror[T]) convert(item any) (*shrunk[T], error) {
	switch item := item.(type) {
	case *shrunk[T]:
		return item, nil
	case runtime.Object:
		name, err := cache.ObjectToName(item)
		if err != nil {
			return nil, err
		}
		value, err := m.shrink(item)
		return &shrunk[T]{name: name, value: value}, err
	default:
		return nil, fmt.Errorf("unexpected %T in a watch", item)
	}
}

// The remaining methods implement cache.TransformingStore.

func (m *mirror[T]) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return m.convert(item) }
}

func (m *mirror[T]) Add(item any) error {
	small, err := m.convert(item)
	if err == nil {
		m.set(small.name, small.value)
	}
	return err
}

func (m *mirror[T]) Update(item any) error { return m.Add(item) }

func (m *mirror[T]) Delete(item any) error {
	var none T
	name, err := cache.ObjectToName(item)
	if err == nil {
		m.set(name, none)
	}
	return err
}

func (m *mirror[T]) Replace(items []any, resourceVersion string) error {
	gone := map[cache.ObjectName]bool{}
	m.each(func(name cache.ObjectName, _ T) { gone[name] = true })
	for _, item := range items {
		small, err := m.convert(item)
		if err != nil {
			return err
		}
		m.set(small.name, small.value)
		delete(gone, small.name)
	}
	var none T
	for name := range gone {
		m.set(name, none)
	}

	m.UpdateResourceVersion(resourceVersion)
	m.mu.Lock()
	m.listing = false
	m.currentUntil = time.Now()
	m.caughtUpAt = time.Now()
	m.mu.Unlock()
	m.markSynced()
	return nil
}

func (*mirror[T]) Resync() error { return nil }
