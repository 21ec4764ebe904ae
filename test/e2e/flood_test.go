package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

// memoryLimitMiB is the chart's default.
const memoryLimitMiB = 512

// It is not parallel: it takes every core.
func TestFloodStaysUnderTheMemoryLimit(t *testing.T) {
	s := spaceIn(t, newCluster(t, cluster.Options{}))
	s.backend("files", readTool, writeTool)
	large, endless := largeReviews(s), reviewsOfEndlessBackends(s)

	for _, flood := range []struct {
		name    string
		reviews []string
	}{
		{"one namespace's large reviews", large},
		{"many namespaces' large reviews, and endless backends", slices.Concat(inNamespacesOfTheirOwn(s, large), endless)},
	} {
		t.Run(flood.name, func(t *testing.T) {
			s := s.in(t)
			w := s.startWebhook(cluster.WebhookOptions{
				Flags: []string{noAudit}, NoRace: true, Env: []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", memoryLimitMiB*3/4)},
			})
			s.routeTo(w, 0)
			duringFlood(t, w, flood.reviews, func() { judgesRightly(s) })
			live(s, "files")

			memory, err := w.Memory()
			expect.NoError(t, err)
			peak := memory.Peak / (1 << 20)
			t.Logf("peak: %.0f MiB", peak)
			if peak >= memoryLimitMiB {
				t.Errorf("the peak is over %d MiB", memoryLimitMiB)
			}
		})
	}
}

// largeReviews are just inside and just past each limit.
func largeReviews(s *space) []string {
	server := func(config string) string {
		return s.review("VirtualMCPServer", `{"apiVersion": "`+cluster.APIVersion+`", "kind": "VirtualMCPServer",
			"metadata": {"name": "a"}, "spec": {"groupRef": {"name": "team"}, "config": {`+config+`}}}`)
	}
	steps := func(list string) string {
		return server(`"compositeTools": [{"name": "a", "description": "a", "steps": [` + list + `]}]`)
	}
	arguments := func(members string) string {
		return steps(`{"id": "a", "tool": "files_read", "arguments": {` + members + `}}`)
	}
	members := func(count int) string {
		list := make([]string, count)
		for i := range list {
			list[i] = fmt.Sprintf(`"k%d":1`, i)
		}
		return strings.Join(list, ",")
	}

	var reviews []string
	for _, size := range []int{webhook.MaxReviewBytes - 1000, webhook.MaxReviewBytes + 1000} {
		reviews = append(reviews, arguments(`"a": "`+strings.Repeat("a", size)+`"`))
	}
	for _, values := range []int{toolhive.MaxSpecValues - 100, 2 * toolhive.MaxSpecValues} {
		reviews = append(reviews,
			steps(strings.Repeat("{},", values/2)+"{}"), // A brace and a comma each count.
			arguments(members(values)),
			server(members(values)))
	}
	for _, depth := range []int{9_000, 1_000_000} { // JSON decoders stop at 10,000.
		reviews = append(reviews, arguments(`"a": `+strings.Repeat("[", depth)+strings.Repeat("]", depth)))
	}
	return reviews
}

// inNamespacesOfTheirOwn returns three copies of each review, no two of them in one namespace.
func inNamespacesOfTheirOwn(s *space, reviews []string) []string {
	var moved []string
	for i, review := range slices.Repeat(reviews, 3) {
		moved = append(moved, strings.Replace(review, s.namespace, fmt.Sprint("hostile-", i), 1))
	}
	return moved
}

// reviewsOfEndlessBackends each need 100 backends whose first reply never ends.
func reviewsOfEndlessBackends(s *space) []string {
	chunk := []byte(strings.Repeat("a", 64<<10))
	var replies atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		replies.Add(1)
		start := `{"jsonrpc": "2.0", "id": 1, "result": {"instructions": "`
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/events" {
			start = "event: message\ndata: " + start
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, err := io.WriteString(w, start)
		for err == nil {
			_, err = w.Write(chunk)
		}
	}))
	s.t.Cleanup(func() {
		server.Close()
		if replies.Load() == 0 {
			s.t.Error("no endless backend was dialled")
		}
	})

	var reviews []string
	for _, path := range []string{"/json", "/events", "/json", "/events"} {
		tenant := spaceIn(s.t, s.cluster)
		for i := range 100 {
			tenant.store(cluster.Backend{Name: fmt.Sprintf("endless-%d", i), URL: server.URL + path})
		}
		reviews = append(reviews, tenant.review("VirtualMCPServer", vmcp(allowAll).text(s.t)))
	}
	return reviews
}

// duringFlood sends the reviews straight to the webhook from 60 connections,
// until 300 have been answered and meanwhile has returned.
func duringFlood(t *testing.T, w *cluster.Webhook, reviews []string, meanwhile func()) {
	t.Helper()
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: w.CABundle}})
	expect.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var (
		senders  sync.WaitGroup
		answers  atomic.Int64
		mu       sync.Mutex
		statuses = map[int]int{}
	)
	defer func() {
		stop()
		senders.Wait()
		t.Logf("the flood's answers, by HTTP status: %v", statuses)
		if statuses[http.StatusOK] == 0 || statuses[http.StatusInternalServerError] > 0 {
			t.Error("want some answered, and none with an internal error")
		}
	}()
	for sender := range 60 {
		senders.Go(func() {
			transport := &http.Transport{TLSClientConfig: tlsConfig.Clone()}
			defer transport.CloseIdleConnections()
			for i := sender / 2; ctx.Err() == nil; i++ {
				// A refusal may close the connection before the review is sent.
				if status, _, err := post(ctx, &http.Client{Transport: transport}, w, reviews[i%len(reviews)]); err == nil {
					mu.Lock()
					statuses[status]++
					mu.Unlock()
					answers.Add(1)
				}
				time.Sleep(100 * time.Millisecond) // Leave the webhook some of the machine.
			}
		})
	}
	expect.Eventually(t, func() error {
		if count := answers.Load(); count < 300 {
			return fmt.Errorf("only %d reviews have been answered", count)
		}
		return nil
	})
	meanwhile()
}

// judgesRightly waits for a denial through the API server. On the way the
// webhook may be too busy, or say that it could not check, but never admit.
func judgesRightly(s *space) {
	s.t.Helper()
	attempts := 0
	s.eventually(func() error {
		attempts++
		warnings, err := s.cluster.DryRunCreate(s.t.Context(), contradiction.in(s))
		if err == nil && len(warnings) == 0 {
			s.t.Fatal("a broken server was admitted in silence")
		}
		if !apierrors.IsForbidden(err) || !slices.Contains(cluster.Rules(err.Error()), "annotation-contradiction") {
			return errors.Join(fmt.Errorf("not denied for its contradiction: %q", warnings), err)
		}
		return nil
	})
	s.t.Logf("an ordinary admission took %d attempts", attempts)
}
