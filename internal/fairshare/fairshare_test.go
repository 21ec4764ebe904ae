package fairshare_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/internal/fairshare"
)

func TestTheReserveIsOnlyForNamespacesThatHoldLittle(t *testing.T) {
	s := fairshare.New(fairshare.Tier{PerNamespace: 10, Total: 20}, fairshare.Tier{PerNamespace: 2, Total: 24})
	for i, step := range []struct {
		namespace string
		weight    int64
		want      bool
	}{
		{"a", 99, true}, {"a", 1, false}, {"b", 10, true}, {"c", 3, false}, {"c", 2, true}, {"c", 1, false}, {"d", 2, true}, {"e", 1, false},
	} {
		if _, ok := s.TryAcquire(step.namespace, step.weight); ok != step.want {
			t.Errorf("step %d: got %v", i, ok)
		}
	}
}

func TestTheNamespaceThatHoldsLeastGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fairshare.New(fairshare.Tier{PerNamespace: 2, Total: 2})
		s.TryAcquire("greedy", 1)
		release, _ := s.TryAcquire("greedy", 1)

		var order []string
		for _, namespace := range []string{"gone", "greedy", "modest"} {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				if release, err := s.Acquire(ctx, namespace, 1); err == nil {
					order = append(order, namespace)
					release()
				}
			}()
			if namespace == "gone" {
				cancel()
			}
			time.Sleep(time.Second)
		}
		release()
		synctest.Wait()
		if !slices.Equal(order, []string{"modest", "greedy"}) {
			t.Errorf("got %q", order)
		}
	})
}
