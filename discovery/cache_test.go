package discovery_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	twoTools    = `{"tools":[{"name":"get"},{"name":"put"}]}`
	unavailable = "it answered HTTP 503"
	queued      = "its listing is queued behind other backends that are slow or large"
)

func answers503(c call) { c.WriteHeader(http.StatusServiceUnavailable) }

func listsAfter(delay time.Duration, result string) func(call) {
	return func(c call) {
		time.Sleep(delay)
		c.result(result)
	}
}

// copies returns backends of one namespace that the cache tells apart.
func copies(b *resolve.Backend, namespace string, count int) []*resolve.Backend {
	backends := make([]*resolve.Backend, count)
	for i := range backends {
		backends[i] = at(fmt.Sprintf("%s?n=%d", b.Endpoint.URL, i), b.Endpoint.Transport)
		backends[i].Namespace = namespace
	}
	return backends
}

func TestConcurrentCallersShareOneListing(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(listsAfter(time.Second, oneTool))
		var callers sync.WaitGroup
		for range 200 {
			callers.Go(func() { want(t, r.cached(b), catalog.Live, "", "get") })
		}
		callers.Wait()
		if server.listings.Load() != 1 {
			t.Errorf("%d listings", server.listings.Load())
		}
	})
}

func TestAListIsDecodedAgainOnlyWhenItChanges(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		var result atomic.Value
		_, b := r.script(func(c call) { c.result(fmt.Sprint(result.Load())) })
		list := func(tools string) catalog.Catalog {
			result.Store(tools)
			time.Sleep(time.Minute)
			return r.fresh(b)
		}
		const repeated = `{"tools":[{"name":"get"},{"name":"get"}]}`
		first, again := list(repeated), list(repeated)
		if &first.Tools[0] != &again.Tools[0] || len(again.Notes) != 1 || !again.ListedAt.After(first.ListedAt) {
			t.Errorf("want the same tools and note, listed later: %+v, then %+v", first, again)
		}
		want(t, list(twoTools), catalog.Live, "", "get", "put")
		want(t, list(repeated), catalog.Live, "", "get")
	})
}

func TestEvidenceFollowsTheBackend(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(listsOneTool)
		want(t, r.cached(b), catalog.Live, "", "get")

		server.set(listsAfter(0, twoTools))
		want(t, r.cached(b), catalog.Live, "", "get")
		b.Endpoint.Epoch[1] = "restarted"
		want(t, r.cached(b), catalog.Live, "", "get", "put")

		server.set(answers503)
		want(t, r.fresh(b), catalog.LastKnown, unavailable, "get", "put")
		want(t, r.cached(b), catalog.LastKnown, unavailable, "get", "put")
		server.set(call.hang)
		want(t, r.fresh(b), catalog.LastKnown, unavailable, "get", "put")
		server.set(answers503)
		b.Endpoint.Revision.Spec[0]++
		want(t, r.cached(b), catalog.Unreachable, unavailable)
		b.Waiting = "it is not ready yet"
		want(t, r.cached(b), catalog.Pending, b.Waiting)
	})
}

func TestAListingFromBeforeARestartIsNotLive(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(listsAfter(time.Second, oneTool))
		restarted := *b
		restarted.Endpoint.Epoch[0] = "restarted"
		var earlier sync.WaitGroup
		earlier.Go(func() { want(t, r.cached(b), catalog.Live, "", "get", "put") })
		time.Sleep(time.Millisecond)
		server.set(listsAfter(2*time.Second, twoTools))
		want(t, r.cached(&restarted), catalog.Live, "", "get", "put")
		earlier.Wait()
		server.wantNothingLeft(t, r)
	})
}

func TestASlowListingServesTheRetryButIsNeverTakenForFresher(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(listsAfter(10*time.Second, oneTool))
		server.handshakeDelay = 2 * time.Second
		// Each retry starts a listing that is itself too slow, and the first must survive them.
		for range 6 {
			want(t, r.cached(b), catalog.Unreachable, tooSlow)
			time.Sleep(time.Second)
		}
		time.Sleep(5 * time.Second)
		want(t, r.cached(b), catalog.Live, "", "get")
		want(t, r.all(time.Second, b)[0], catalog.LastKnown, tooSlow, "get") // A denial asks for this age.
		time.Sleep(discovery.ListingTimeout)
		server.wantNothingLeft(t, r)
	})
}

func TestABackendKnownToHangIsNotWaitedFor(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(call.hang)
		ask := func() { want(t, r.cached(b), catalog.Unreachable, tooSlow) }
		takes(t, deadline, ask)
		takes(t, 400*time.Millisecond, ask)
		takes(t, 0, ask)

		server.set(listsOneTool) // The requests that it has already taken hang for good.
		time.Sleep(time.Second)
		want(t, r.cached(b), catalog.Live, "", "get")
		server.wantNothingLeft(t, r)
	})
}

func TestABystanderIsAnsweredAtOnceAndListedBehindTheAnswer(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(listsAfter(time.Second, oneTool))
		b.Bystander = true
		takes(t, time.Second, func() { want(t, r.cached(b), catalog.Live, "", "get") })

		time.Sleep(time.Hour)
		server.set(listsAfter(time.Second, twoTools))
		takes(t, 0, func() { want(t, r.cached(b), catalog.Live, "", "get") })
		time.Sleep(2 * time.Second)
		server.set(answers503)
		takes(t, 0, func() { want(t, r.fresh(b), catalog.Live, "", "get", "put") })
		synctest.Wait()
		want(t, r.cached(b), catalog.Live, "", "get", "put")

		concerned, restarted := *b, *b
		concerned.Bystander = false
		restarted.Endpoint.Epoch[0] = "restarted"
		want(t, r.cached(&concerned), catalog.LastKnown, unavailable, "get", "put")
		want(t, discovery.Patient{Cache: r.Cache}.Catalogs(t.Context(), []*resolve.Backend{b}, 0)[0], catalog.LastKnown, unavailable, "get", "put")
		want(t, r.cached(&restarted), catalog.LastKnown, unavailable, "get", "put")
	})
}

func TestAFailureBeforeCredentialsAreReadKeepsTheList(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(listsOneTool)
		b.Endpoint.Headers = []resolve.Header{{Name: "X-Key", Secret: toolhive.KeyRef{Name: "key"}}}
		r.keys.set("team/key", "first")
		want(t, r.fresh(b), catalog.Live, "", "get")

		clear(r.keys.keys)
		want(t, r.fresh(b), catalog.LastKnown, `its Secret "key" does not exist`, "get")

		r.keys.set("team/key", "first")
		server.set(call.hang)
		for range 3 { // Each lot keeps the namespace's slots for one ListingTimeout.
			b.Endpoint.URL += "/"
			r.all(0, copies(b, "team", 128)...)
		}
		b.Endpoint.URL = strings.TrimRight(b.Endpoint.URL, "/")
		want(t, r.fresh(b), catalog.LastKnown, queued, "get")
		time.Sleep(discovery.ListingTimeout - deadline + time.Millisecond)
		want(t, r.cached(b), catalog.LastKnown, queued, "get")
	})
}

func TestHostileNamespacesNeitherHoldUpAnotherNorGrowWithoutBound(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		hung, b := r.script(call.hang)
		impatient := r
		impatient.deadline = time.Millisecond
		impatient.all(0, copies(b, "hostile", 3000)...)
		if hung.listings.Load() != 128 {
			t.Errorf("%d listings at once in one namespace", hung.listings.Load())
		}
		for i := range 50 {
			impatient.all(0, copies(b, fmt.Sprint("hostile-", i), 130)...)
		}
		if hung.listings.Load() > 512 {
			t.Errorf("%d listings at once", hung.listings.Load())
		}

		_, healthy := r.script(listsOneTool)
		takes(t, 0, func() {
			for _, got := range r.all(0, copies(healthy, "team", 20)...) {
				want(t, got, catalog.Live, "", "get")
			}
		})
	})
}

func TestWaitingForOurOwnTurnIsNoFaultOfTheBackends(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		padding := strings.Repeat(" ", 600<<10)
		_, stalls := r.script(func(c call) {
			fmt.Fprint(c, padding)
			c.flush()
			c.hang()
		})
		_, healthy := r.script(listsAfter(0, padding+oneTool))
		r.cached(stalls)
		want(t, r.cached(healthy), catalog.Pending, queued)
		time.Sleep(discovery.ListingTimeout)
		want(t, r.cached(healthy), catalog.Live, "", "get")
	})
}

func TestAPatientCallerBacksOff(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		server, b := r.script(answers503)
		for range 60 {
			want(t, discovery.Patient{Cache: r.Cache}.Catalogs(t.Context(), []*resolve.Backend{b}, 0)[0], catalog.Unreachable, unavailable)
			time.Sleep(time.Second)
		}
		if server.listings.Load() != 6 {
			t.Errorf("%d tries in a minute, with pauses that should double", server.listings.Load())
		}
	})
}

func TestTheLargestNamespaceGivesWayWhenTheCacheIsFull(t *testing.T) {
	inFakeTime(t, func(t *testing.T, r rig) {
		modest, small := r.script(listsOneTool)
		r.cached(small)

		var tools []string
		for i := range 200 {
			tools = append(tools, fmt.Sprintf(`{"name":"tool%d"}`, i))
		}
		greedy, b := r.script(listsAfter(time.Millisecond, `{"tools":[`+strings.Join(tools, ",")+`]}`))
		large := copies(b, "greedy", 10)
		for _, b := range large {
			r.cached(b)
		}
		r.cached(small)
		r.cached(large[9])
		r.cached(large[0])
		if modest.listings.Load() != 1 || greedy.listings.Load() != 11 {
			t.Errorf("got %d and %d listings; want only the greedy namespace's oldest to be listed again", modest.listings.Load(), greedy.listings.Load())
		}
	}, func(o *discovery.Options) { o.MaxBytes = 64 << 10 })
}
