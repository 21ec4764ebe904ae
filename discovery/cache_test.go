package discovery_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const refused = "the connection was refused"

func TestConcurrentCallersShareOneListing(t *testing.T) {
	server, b := serve(t, mcpserver.Options{Delay: 100 * time.Millisecond})
	r := newRig(t, patience)
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() { want(t, r.cached(b), catalog.Live, "", "get") })
	}
	callers.Wait()
	if server.Listings() != 1 {
		t.Errorf("%d listings", server.Listings())
	}
}

func TestEvidenceFollowsTheBackend(t *testing.T) {
	server, b := serve(t, mcpserver.Options{})
	r := newRig(t, patience)
	want(t, r.cached(b), catalog.Live, "", "get")

	server.SetTools(tools("get", "put")...)
	want(t, r.cached(b), catalog.Live, "", "get")
	b.Endpoint.Epoch[1] = "restarted"
	want(t, r.cached(b), catalog.Live, "", "get", "put")

	server.Stop()
	want(t, r.fresh(b), catalog.LastKnown, refused, "get", "put")
	b.Endpoint.Revision.Spec[0]++
	want(t, r.cached(b), catalog.Unreachable, refused)
	b.Waiting = "it is not ready yet"
	want(t, r.cached(b), catalog.Pending, b.Waiting)
}

func TestASlowListingServesTheRetry(t *testing.T) {
	_, b := serve(t, mcpserver.Options{Delay: 1500 * time.Millisecond})
	r := newRig(t, 200*time.Millisecond)
	want(t, r.cached(b), catalog.Unreachable, tooSlow)
	// Each retry starts a probe that is itself too slow; the first listing must survive them.
	eventually(t, "a retry is served", func() bool { return r.cached(b).Evidence == catalog.Live })
}

func TestABackendKnownToHangIsNotWaitedFor(t *testing.T) {
	hangs := make(chan struct{}, 1)
	hangs <- struct{}{}
	server := faulty(t, func(c listCall) {
		if len(hangs) > 0 {
			<-c.request.Context().Done() // for good, even once the server is fixed
		}
		c.result(`{"tools":[{"name":"get"}]}`)
	})
	const deadline = 2 * time.Second
	r, b := newRig(t, deadline), server.backend()
	want(t, r.cached(b), catalog.Unreachable, tooSlow)

	started := time.Now()
	for range 5 {
		want(t, r.cached(b), catalog.Unreachable, tooSlow)
	}
	if took := time.Since(started); took >= deadline {
		t.Errorf("five more calls took %s", took)
	}

	<-hangs
	eventually(t, "the fix is seen", func() bool { return r.cached(b).Evidence == catalog.Live })
	eventually(t, "the hung listings end", func() bool { return server.connections.Load() == 0 })
}

func TestOneNamespaceCannotHoldUpAnother(t *testing.T) {
	listener := mcpserver.Listen()
	t.Cleanup(listener.Close)
	hung := listener.Add("hung", mcpserver.Options{})
	hung.Hang()
	var hostile []*resolve.Backend
	for i := range 300 {
		b := at(fmt.Sprintf("%s?n=%d", hung.URL, i), hung.Transport)
		b.Namespace = "hostile"
		hostile = append(hostile, b)
	}
	r := newRig(t, patience)
	impatient := r
	impatient.deadline = 100 * time.Millisecond
	impatient.all(0, hostile...)
	eventually(t, "the namespace uses up its share", func() bool { return hung.Requests() == 128 })

	_, b := serve(t, mcpserver.Options{})
	want(t, r.fresh(b), catalog.Live, "", "get")
	if hung.Requests() != 128 {
		t.Errorf("%d listings at once in one namespace", hung.Requests())
	}
}

func TestAPatientCallerBacksOff(t *testing.T) {
	server, b := serve(t, mcpserver.Options{Headers: map[string]string{"X-Key": "k"}})
	patient := discovery.Patient{Cache: newRig(t, patience).Cache}
	var tries []time.Time
	for requests := 0; len(tries) < 3; time.Sleep(20 * time.Millisecond) {
		want(t, patient.Catalogs(t.Context(), []*resolve.Backend{b}, 0)[0], catalog.Pending, wantsCredentials)
		if server.Requests() > requests {
			tries, requests = append(tries, time.Now()), server.Requests()
		}
	}
	if pause := tries[2].Sub(tries[1]); pause < 1500*time.Millisecond {
		t.Errorf("the second pause was only %s", pause)
	}
}

func TestTheLargestNamespaceGivesWayWhenTheCacheIsFull(t *testing.T) {
	r := newRig(t, patience, func(o *discovery.Options) { o.MaxBytes = 64 << 10 })
	modest, small := serve(t, mcpserver.Options{})
	r.cached(small)

	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("tool%03d", i))
	}
	greedy, _ := serve(t, mcpserver.Options{Tools: tools(names...)})
	nth := func(i int) *resolve.Backend {
		b := at(fmt.Sprintf("%s?n=%d", greedy.URL, i), greedy.Transport)
		b.Namespace = "greedy"
		return b
	}
	for i := range 10 {
		want(t, r.cached(nth(i)), catalog.Live, "", names...)
	}
	r.cached(small)
	r.cached(nth(9))
	r.cached(nth(0))
	if modest.Listings() != 1 || greedy.Listings() != 11 {
		t.Errorf("got %d and %d listings; want only the greedy namespace's oldest to be listed again", modest.Listings(), greedy.Listings())
	}
}

func TestABackendThatStartsToHangIsNoLongerLive(t *testing.T) {
	server, b := serve(t, mcpserver.Options{})
	r := newRig(t, patience)
	want(t, r.cached(b), catalog.Live, "", "get")
	server.Hang()
	r.deadline = 100 * time.Millisecond
	want(t, r.fresh(b), catalog.LastKnown, tooSlow, "get")
}

func TestWaitingForOurOwnTurnIsNoFaultOfTheBackends(t *testing.T) {
	padding, stalled := strings.Repeat(" ", 600<<10), make(chan struct{})
	stalls := faulty(t, func(c listCall) {
		fmt.Fprint(c, padding)
		c.flush()
		close(stalled)
		<-c.request.Context().Done()
	})
	healthy := faulty(t, func(c listCall) { c.result(padding + `{"tools":[]}`) })
	r := newRig(t, patience)
	r.deadline = time.Second
	r.cached(stalls.backend())
	<-stalled
	eventually(t, "the healthy backend is pending", func() bool {
		got := r.fresh(healthy.backend())
		return got.Evidence == catalog.Pending && got.Reason == "its listing is queued behind other backends that are slow or large"
	})
	r.Close()
}
