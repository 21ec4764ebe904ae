package audit

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// workers is how many objects are handled at once.
	workers = 4
	// longestTurn is how long one object may keep a worker from the others.
	longestTurn = time.Second
	// overLong is when an object that is still being handled is named in the log.
	overLong = 10 * time.Second
)

// An item is a vMCP or a definition to look at.
type item struct {
	namespace string
	ref       toolhive.Ref
}

func itemOf(obj toolhive.Object) item { return item{obj.GetNamespace(), toolhive.RefTo(obj)} }

// A handler does the work for one item. After an error, or with retry, it is called again.
type handler func(context.Context, item) (retry bool, err error)

// A loop hands queued items to a handler, and never the same item twice at once.
// It differs from a controller-runtime controller in that an item which waits on
// a hanging backend gives up its worker, so that one tenant cannot stall the rest.
type loop struct {
	queue  workqueue.TypedRateLimitingInterface[item]
	handle handler
	log    logr.Logger
}

// newLoop doubles the pause before each retry of an item, from a second to longestPause.
func newLoop(log logr.Logger, longestPause time.Duration, handle handler) *loop {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[item](time.Second, longestPause)
	return &loop{queue: workqueue.NewTypedRateLimitingQueue(backoff), handle: handle, log: log}
}

// run returns once ctx has ended, and all handlers with it.
func (l *loop) run(ctx context.Context) {
	context.AfterFunc(ctx, l.queue.ShutDown)
	var running sync.WaitGroup
	defer running.Wait()
	busy := make(chan struct{}, workers)
	for {
		busy <- struct{}{}
		it, shutDown := l.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		running.Go(func() {
			freeWorker := sync.OnceFunc(func() { <-busy })
			defer freeWorker()
			turn := time.AfterFunc(longestTurn, freeWorker)
			defer turn.Stop()
			l.process(ctx, it)
		})
	}
}

func (l *loop) process(ctx context.Context, it item) {
	defer l.queue.Done(it)
	log := l.log.WithValues("kind", it.ref.Kind, "namespace", it.namespace, "name", it.ref.Name)
	slow := time.AfterFunc(overLong, func() { log.Info("Still auditing an object", "after", overLong) })
	defer slow.Stop()

	var retry bool
	err := safely(func() (err error) {
		retry, err = l.handle(ctx, it)
		return err
	})
	switch {
	case err == nil || ctx.Err() != nil || apierrors.IsNotFound(err):
	case apierrors.IsConflict(err):
		retry = true
	default:
		log.Error(err, "Cannot audit an object")
		retry = true
	}
	if retry {
		l.queue.AddRateLimited(it)
	} else {
		l.queue.Forget(it)
	}
}

// safely turns a panic into an error. It would otherwise end the process, and admission with it.
func safely(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
