package weakcache

import (
	"runtime"
	"testing"
	"time"
)

func TestAValueIsSharedWhileItIsUsedAndThenForgotten(t *testing.T) {
	var cache Cache[string, [64]byte]
	build := func() *[64]byte { return new([64]byte) }
	first := cache.Get("a", build)
	runtime.GC()
	if cache.Get("a", build) != first || cache.Get("b", build) == first {
		t.Error("want the same value for the same key, and another for another")
	}

	size := func() int {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		return len(cache.values)
	}
	for deadline := time.Now().Add(10 * time.Second); size() > 0; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("%d keys are left, though no value is used", size())
		}
	}
}
