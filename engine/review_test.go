package engine_test

import (
	"context"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func TestReview(t *testing.T) { fixture.RunCases(t) }

// slowLister takes its time at first, and records the ages that it is asked for.
type slowLister struct {
	*fixture.World
	delay time.Duration
	ages  []time.Duration
}

func (s *slowLister) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	if s.ages = append(s.ages, maxAge); len(s.ages) == 1 {
		time.Sleep(s.delay)
	}
	return s.World.Catalogs(ctx, backends, maxAge)
}

func TestADenialAsksForFreshListsButNotTwiceInOneRequest(t *testing.T) {
	for _, delay := range []time.Duration{0, 1200 * time.Millisecond} {
		w, change := fixture.Scenario("spec: {config: {compositeTools: [{name: a, description: d, steps: [{id: a, tool: files_nope}]}]}}").Stage(t)
		source := &slowLister{World: w, delay: delay}
		w.Lister, w.MaxAge = source, time.Hour
		w.Review(t.Context(), w.View(), change)
		if ages := source.ages; len(ages) != 2 || ages[0] != time.Hour || ages[1] < max(time.Second, delay) || ages[1] == time.Hour {
			t.Errorf("after a first look of %s, asked for %v", delay, ages)
		}
	}
}
