package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

func TestStaleWatchesAreNeverSilent(t *testing.T) {
	h, _ := newHandler(t)
	body := review(calling("files_raed_file"), "")
	current := h.Store.Namespace("team")
	h.Store = &store.Store{}

	h.Confirm = func(context.Context, *store.Namespace) (*store.Namespace, error) { return current, nil }
	if got := ask(t, h, body); got.Allowed {
		t.Errorf("the objects that were read again were not used: %+v", got)
	}
	h.Confirm = func(context.Context, *store.Namespace) (*store.Namespace, error) { return nil, errors.New("refused") }
	const want = "[unverified] vmcp-guard has lost touch with the API server, so it checked this request against objects that may be out of date."
	if got := ask(t, h, body); len(got.Warnings) == 0 || got.Warnings[0] != want {
		t.Errorf("got %+v", got)
	}
}

// hangingLister keeps waiting every review that has no backends, as only those of "team" have any.
type hangingLister struct{ waiting atomic.Int64 }

func (l *hangingLister) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	if len(backends) == 0 {
		l.waiting.Add(1)
		<-ctx.Done()
	}
	return listerFunc(func(context.Context) {}).Catalogs(ctx, backends, maxAge)
}

func TestWaitingReviewsDoNotHoldUpAnotherNamespace(t *testing.T) {
	padded := func(bytes, values int) string {
		return review(server(`{}`), `,"padding":["`+strings.Repeat("a", bytes)+`"`+strings.Repeat(",0", values)+`]`)
	}
	for name, tc := range map[string]struct {
		namespaces, each int
		hostile, other   string
		mostAtOnce       int64
	}{
		"one namespace, beside a large review": {1, 110, padded(0, 18_000), padded(3<<20, 100_000), 10},
		"many namespaces with many values":     {40, 3, padded(0, 18_000), padded(0, 0), 26},
		"many namespaces with many bytes":      {40, 2, padded(900<<10, 0), padded(0, 0), 22},
		"many namespaces with small reviews":   {20, 40, padded(0, 0), padded(0, 0), 650},
	} {
		t.Run(name, func(t *testing.T) {
			h, w := newHandler(t)
			lister := &hangingLister{}
			w.Lister = lister
			synctest.Test(t, func(t *testing.T) {
				var flood sync.WaitGroup
				defer flood.Wait()
				for i := range tc.namespaces {
					body := strings.Replace(tc.hostile, `"namespace":"team"`, fmt.Sprintf(`"namespace":"hostile-%d"`, i), 1)
					for range tc.each {
						flood.Go(func() { post(h, "", strings.NewReader(body)) })
					}
				}
				synctest.Wait()
				if got := lister.waiting.Load(); got == 0 || got > tc.mostAtOnce {
					t.Errorf("%d hostile reviews are in progress", got)
				}
				started := time.Now()
				ask(t, h, tc.other)
				if took := time.Since(started); took > 0 {
					t.Errorf("another namespace waited %s", took)
				}
			})
		})
	}
}
