package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

func (s shape) String() string {
	return fmt.Sprintf("%d backends, %d tools, %d composites", s.backends, s.backends*s.tools, s.composites)
}

// againstBaseline sends each write to both sides.
func (l *lab) againstBaseline(ctx context.Context, samples int, next func() write) (measured, base []time.Duration, err error) {
	return interleave(samples, func() (_, _ func() (time.Duration, error)) {
		w := next()
		return func() (time.Duration, error) { return l.dryRun(ctx, guarded, w) },
			func() (time.Duration, error) { return l.dryRun(ctx, baseline, w) }
	})
}

func warmSmall(ctx context.Context, l *lab) ([]figure, error) {
	return warm(ctx, l, smallShape, l.share(1))
}

func warmLarge(ctx context.Context, l *lab) ([]figure, error) {
	return warm(ctx, l, largeShape, l.share(5))
}

// warm includes the requests that find a catalog past --max-age and list again.
func warm(ctx context.Context, l *lab, s shape, samples int) ([]figure, error) {
	backends := l.backends(s)
	if err := l.bothSides(ctx, backends); err != nil {
		return nil, err
	}
	measured, base, err := l.againstBaseline(ctx, samples, func() write { return l.newServer(s, backends) })
	if err != nil {
		return nil, err
	}
	return []figure{
		compare(fmt.Sprintf("Warm dry-run create, %s: median", s), median(measured), median(base), 1.35),
		compare("The same: p99", percentile(measured, 99), percentile(base, 99), noGoal),
	}, nil
}

// denial sends vMCPs that each have one typo, back to back.
func denial(ctx context.Context, l *lab) ([]figure, error) {
	backends := l.backends(largeShape)
	if err := l.bothSides(ctx, backends); err != nil {
		return nil, err
	}
	measured, base, err := l.againstBaseline(ctx, l.share(10), func() write {
		c := l.config(largeShape, backends)
		pick(l.generator, c.CompositeTools).Steps[0].Tool += "x"
		return write{method: http.MethodPost, resource: "virtualmcpservers", body: c.manifest("server"), deniedFor: "[step-unresolved]"}
	})
	if err != nil {
		return nil, err
	}
	return []figure{compare(fmt.Sprintf("Denied dry-run create, %s: median", largeShape), median(measured), median(base), 4)}, nil
}

func concurrent(ctx context.Context, l *lab) ([]figure, error) {
	const clients, rounds = 50, 6
	backends := l.backends(smallShape)
	if err := l.bothSides(ctx, backends); err != nil {
		return nil, err
	}
	requests := max(l.share(2), clients)
	measured, base, err := interleave(rounds, func() (_, _ func() (time.Duration, error)) {
		writes := l.newServers(requests, smallShape, backends)
		return func() (time.Duration, error) { return l.burst(ctx, guarded, clients, writes) },
			func() (time.Duration, error) { return l.burst(ctx, baseline, clients, writes) }
	})
	if err != nil {
		return nil, err
	}
	rate, baseRate := float64(requests)/median(measured).Seconds(), float64(requests)/median(base).Seconds()
	return []figure{{
		work:     fmt.Sprintf("%d clients at once, %s", clients, smallShape),
		measured: fmt.Sprintf("%.0f/s, no errors", rate), baseline: fmt.Sprintf("%.0f/s", baseRate),
		ratio: fmt.Sprintf("%.2fx", rate/baseRate),
	}}, nil
}

func (l *lab) newServers(count int, s shape, backends []backend) []write {
	writes := make([]write, count)
	for i := range writes {
		writes[i] = l.newServer(s, backends)
	}
	return writes
}

// burst times all the writes, with so many in flight at once.
func (l *lab) burst(ctx context.Context, namespace string, clients int, writes []write) (time.Duration, error) {
	pool, ctx := errgroup.WithContext(ctx)
	pool.SetLimit(clients)
	start := time.Now()
	for _, w := range writes {
		pool.Go(func() error {
			_, err := l.dryRun(ctx, namespace, w)
			return err
		})
	}
	err := pool.Wait()
	return time.Since(start), err
}
