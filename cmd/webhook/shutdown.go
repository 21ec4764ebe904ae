package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// A drain lets a replica stop with no failed request. A pod is told to stop
// before its Service forgets it, and the API server keeps connections open, so
// for a while the replica must go on answering, and send its callers elsewhere.
type drain struct {
	// signalled ends when the process is told to stop.
	signalled context.Context
}

// after returns a context that ends a delay after the process is told to stop.
func (d drain) after(delay time.Duration) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(d.signalled))
	context.AfterFunc(d.signalled, func() {
		log.Log.Info("Stopping once callers have moved away", "delay", delay.String())
		time.AfterFunc(delay, cancel)
	})
	return ctx
}

// handler closes each connection after its reply, once draining. Closing one
// while it is idle instead could cross a new request, which nobody would retry.
func (d drain) handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.signalled.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// ready fails once draining.
func (d drain) ready(*http.Request) error {
	if d.signalled.Err() != nil {
		return errors.New("stopping")
	}
	return nil
}
