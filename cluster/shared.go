package cluster

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
)

// sharedReads lets concurrent callers share a read of the API server, so that each key has one at a time.
type sharedReads[T any] struct {
	// timeout ends a read. It does not end with its caller, since others may be waiting for it.
	timeout time.Duration
	group   singleflight.Group
}

// since returns the outcome of a read that began no earlier than a time, or the error of ctx.
// One that began earlier may have missed a write.
func (s *sharedReads[T]) since(ctx context.Context, earliest time.Time, key string, read func(context.Context) (T, error)) (none T, _ error) {
	type result struct {
		started time.Time
		value   T
	}
	for ctx.Err() == nil {
		shared := s.group.DoChan(key, func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeout)
			defer cancel()
			started := time.Now()
			value, err := read(ctx)
			return result{started, value}, err
		})
		select {
		case <-ctx.Done():
		case outcome := <-shared:
			if r, _ := outcome.Val.(result); !r.started.Before(earliest) {
				return r.value, outcome.Err
			}
		}
	}
	return none, ctx.Err()
}
