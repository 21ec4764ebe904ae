package cluster

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

func deployments(ns *store.Namespace) int { return len(ns.All(toolhive.KindDeployment)) }

func TestEveryReadIsPagedAndPicksToolHivesWorkloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, reader := newFakeAPI()
		const count = 2*pageSize + 1
		for i := range count {
			api.addDeployment(fmt.Sprint("backend-", i))
		}
		w := NewWatcher(reader)
		start(t, w)
		watched := w.Store.Namespace("team")
		if w.Reread(t.Context(), watched) != watched {
			t.Error("a reread that found no difference must return its argument")
		}
		loaded, err := reader.Load(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		api.addDeployment("new")
		reread := w.Reread(t.Context(), watched)
		if got := [...]int{deployments(watched), deployments(loaded.Namespace("team")), deployments(reread)}; got != [...]int{count, count, count + 1} {
			t.Errorf("got %d Deployments", got)
		}

		for _, resource := range []string{"deployments", "statefulsets"} {
			for _, options := range api.requests[resource] {
				paged := options.Limit == pageSize && options.ResourceVersion == ""
				if options.LabelSelector != "toolhive=true" || !paged && options.TimeoutSeconds == nil {
					t.Errorf("%s were read with %+v", resource, options)
				}
			}
		}
	})
}

func TestAnOptionalKindMayBeForbidden(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, reader := newFakeAPI()
		api.forbids = func(resource string, options metav1.ListOptions) bool {
			return strings.Contains(resource+options.FieldSelector, "mcpoidcconfigs")
		}
		w := NewWatcher(reader)
		start(t, w)
		loaded, err := reader.Load(t.Context(), "")
		if err != nil || !loaded.Namespace("team").Forbidden(toolhive.KindOIDCConfig) {
			t.Errorf("a load must go on and note the kind, and got %v", err)
		}
		if !w.Current() || !w.Store.Namespace("team").Forbidden(toolhive.KindOIDCConfig) {
			t.Error("the watcher must be current and note the kind")
		}

		api.mu.Lock()
		api.forbids = nil
		api.mu.Unlock()
		time.Sleep(2 * forbiddenRetry)
		if w.Store.Namespace("team").Forbidden(toolhive.KindOIDCConfig) {
			t.Error("a right that is granted later must be used")
		}
	})
}

func TestStaleWatchesAreNeverTakenForCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, reader := newFakeAPI()
		w := NewWatcher(reader)
		start(t, w)
		wantConfirmed := func(count int, fails bool) {
			t.Helper()
			synctest.Wait()
			ns, err := w.Confirm(t.Context(), w.Store.Namespace("team"))
			if deployments(ns) != count || (err != nil) != fails {
				t.Errorf("got %d Deployments and error %v", deployments(ns), err)
			}
		}

		// The fake's watches never report it, so only a reread can see it.
		api.addDeployment("unseen")
		time.Sleep(time.Minute)
		wantConfirmed(0, false)
		api.setDown(false) // The watches time out and are renewed.
		wantConfirmed(0, false)

		time.Sleep(time.Minute)
		api.setDown(true)
		wantConfirmed(0, true)
		time.Sleep(10 * time.Minute)
		api.setDown(false)
		wantConfirmed(1, false)
		time.Sleep(maxCatchUp - time.Millisecond)
		wantConfirmed(1, false)

		time.Sleep(2*reconnectBackoff.Cap + time.Millisecond)
		if !w.Current() {
			t.Error("the watches have not resumed")
		}
	})
}

func TestAStreamedListIsCurrentOnlyOnceItIsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := watch.NewRaceFreeFake()
		changes := 0
		m := newMirror(typed(ControlPlane{}.shrinkPod), func(_, _ pod) { changes++ })
		go m.run(t.Context(), "Pod", source{watch: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return events, nil }})

		events.Add(newPod("team", "a", "127.1.0.1"))
		events.Add(newPod("team", "b", "127.1.0.2"))
		events.Delete(newPod("team", "a"))
		time.Sleep(time.Minute)
		if m.isCurrent() {
			t.Error("half a list counts as current")
		}

		end := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}}
		events.Action(watch.Bookmark, end)
		synctest.Wait()
		if !m.isCurrent() || !isClosed(m.synced) || changes != 1 {
			t.Errorf("after the whole list: current %v, with %d changes", m.isCurrent(), changes)
		}
	})
}
