package cluster

import (
	"context"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

// A fakeAPI holds objects for the dynamic and metadata clients. It cannot stream
// lists, and its watches report nothing, so what a reader knows it got from a list.
type fakeAPI struct {
	mu      sync.Mutex
	objects map[string][]unstructured.Unstructured // by resource
	down    bool
	// forbids reports whether a request is refused. It may be nil.
	forbids func(resource string, options metav1.ListOptions) bool
	watches []*watch.RaceFreeFakeWatcher
	// requests has the options of each list and watch, by resource.
	requests map[string][]metav1.ListOptions
}

func newFakeAPI() (*fakeAPI, *Reader) {
	api := &fakeAPI{objects: map[string][]unstructured.Unstructured{}, requests: map[string][]metav1.ListOptions{}}
	c := clients{dynamic: fakeDynamic{api: api}, metadata: fakeMetadata{api: api}}
	return api, &Reader{clients: c, rereading: c}
}

func (a *fakeAPI) addDeployment(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var u unstructured.Unstructured
	u.SetAPIVersion("apps/v1")
	u.SetKind("Deployment")
	u.SetNamespace("team")
	u.SetName(name)
	u.SetResourceVersion("1")
	u.SetLabels(map[string]string{"toolhive": "true"})
	a.objects["deployments"] = append(a.objects["deployments"], u)
}

// setDown ends every watch, and has later requests refused or not.
func (a *fakeAPI) setDown(down bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.down = down
	for _, w := range a.watches {
		w.Stop()
	}
}

type fakeDynamic struct {
	dynamic.NamespaceableResourceInterface
	api      *fakeAPI
	resource string
}

func (f fakeDynamic) Resource(r schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return fakeDynamic{api: f.api, resource: r.Resource}
}

func (f fakeDynamic) Namespace(string) dynamic.ResourceInterface { return f }

func (f fakeDynamic) Get(context.Context, string, metav1.GetOptions, ...string) (*unstructured.Unstructured, error) {
	return nil, syscall.ECONNREFUSED
}

// record keeps the search for the operator apart from other requests for Deployments.
func (f fakeDynamic) record(options metav1.ListOptions) {
	if options.LabelSelector != operatorLabel {
		f.api.requests[f.resource] = append(f.api.requests[f.resource], options)
	}
}

func (f fakeDynamic) List(_ context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	f.api.mu.Lock()
	defer f.api.mu.Unlock()
	if f.api.down {
		return nil, syscall.ECONNREFUSED
	}
	if f.api.forbids != nil && f.api.forbids(f.resource, options) {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: f.resource}, "", syscall.EPERM)
	}
	f.record(options)
	selector, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return nil, err
	}
	selected := slices.DeleteFunc(slices.Clone(f.api.objects[f.resource]), func(obj unstructured.Unstructured) bool {
		return !selector.Matches(labels.Set(obj.GetLabels()))
	})
	start, _ := strconv.Atoi(options.Continue)
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion("1")
	for i, obj := range selected[start:] {
		if options.Limit > 0 && int64(i) == options.Limit {
			list.SetContinue(strconv.Itoa(start + i))
			break
		}
		list.Items = append(list.Items, *obj.DeepCopy())
	}
	return list, nil
}

func (f fakeDynamic) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	f.api.mu.Lock()
	defer f.api.mu.Unlock()
	switch {
	case f.api.down:
		return nil, syscall.ECONNREFUSED
	case options.SendInitialEvents != nil:
		return nil, syscall.ENOTSUP
	}
	f.record(options)
	w := watch.NewRaceFreeFake()
	f.api.watches = append(f.api.watches, w)
	return w, nil
}

type fakeMetadata struct {
	metadata.Getter
	api      *fakeAPI
	resource string
}

func (f fakeMetadata) Resource(r schema.GroupVersionResource) metadata.Getter {
	return fakeMetadata{api: f.api, resource: r.Resource}
}

func (f fakeMetadata) Namespace(string) metadata.ResourceInterface { return f }

func (f fakeMetadata) List(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	whole, err := fakeDynamic{api: f.api, resource: f.resource}.List(ctx, options)
	if err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{Continue: whole.GetContinue()}}
	for _, obj := range whole.Items {
		list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: obj.GetName(), ResourceVersion: obj.GetResourceVersion()}})
	}
	return list, nil
}

// start runs a watcher until the test ends, and lets it settle.
func start(t *testing.T, runnable interface{ Start(context.Context) error }) {
	var running sync.WaitGroup
	running.Go(func() { _ = runnable.Start(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		time.Sleep(time.Minute) // A reflector may have left a request behind.
	})
	synctest.Wait()
}

func TestMain(m *testing.M) {
	// One of these handlers paces errors by the real clock, and would sleep for decades on the fake one.
	utilruntime.ErrorHandlers = nil
	os.Exit(m.Run())
}
