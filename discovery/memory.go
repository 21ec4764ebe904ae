package discovery

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"vmcp-guard.dev/vmcp-guard/internal/fairshare"
)

// MaxReplyBytes bounds all that one listing reads, after decompression.
const MaxReplyBytes = 8 << 20

// errQueued is caused by our own limits, so it leaves a backend pending and not unreachable.
var errQueued = pending("its listing is queued behind other backends that are slow or large")

var (
	errOverLimit = unreachable("its replies are over the limit of %d MiB", MaxReplyBytes>>20)
	errLongReply = errors.New("the reply is longer than was needed")
)

// A budget counts the bytes that are read, and ends the reading with an error.
type budget interface {
	grow(ctx context.Context, bytes int) error
}

// A shortReply is the budget of a reply that matters only if it is an error.
type shortReply struct{ bytes int }

func (r *shortReply) grow(_ context.Context, bytes int) error {
	r.bytes += bytes
	if r.bytes > maxReadBytes {
		return errLongReply
	}
	return nil
}

// A sizeClass limits how many listings at once may have read minBytes or more.
type sizeClass struct {
	minBytes int
	slots    *fairshare.Semaphore
}

// listingLimits bound the memory that backends can make us use, however many
// namespaces they are in.
type listingLimits struct {
	// started counts the listings that are queued or running.
	started *fairshare.Semaphore
	// classes are in order of size. A listing needs a slot of each that it has reached.
	classes []sizeClass
}

func newListingLimits() *listingLimits {
	type tier = fairshare.Tier
	return &listingLimits{
		started: fairshare.New(tier{PerNamespace: 2 * patientBatch, Total: 4096}, tier{PerNamespace: 32, Total: 8192}),
		classes: []sizeClass{
			{0, fairshare.New(tier{PerNamespace: 128, Total: 256}, tier{PerNamespace: 16, Total: 384}, tier{PerNamespace: 2, Total: 512})},
			{64 << 10, fairshare.New(tier{PerNamespace: 8, Total: 32}, tier{PerNamespace: 1, Total: 64})},
			{512 << 10, fairshare.New(tier{PerNamespace: 1, Total: 3})},
		},
	}
}

// A reservation is the memory that one listing may use.
type reservation struct {
	limits    *listingLimits
	namespace string
	// queued is set while the listing waits for a slot.
	queued atomic.Bool

	// mu lets a listing's requests grow it at the same time.
	mu    sync.Mutex
	bytes int
	// releases has one function for each size class that the listing holds a slot of.
	releases []func()
}

// grow counts more bytes, and waits until there is room for them.
func (r *reservation) grow(ctx context.Context, bytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes += bytes
	if r.bytes > MaxReplyBytes {
		return errOverLimit
	}
	for _, class := range r.limits.classes[len(r.releases):] {
		if r.bytes < class.minBytes {
			break
		}
		r.queued.Store(true)
		release, err := class.slots.Acquire(ctx, r.namespace, 1)
		r.queued.Store(false)
		if err != nil {
			return errQueued
		}
		r.releases = append(r.releases, release)
	}
	return nil
}

// shrink is for a listing that is done with its replies. It keeps only the
// smallest slot, which stands for the connections.
func (r *reservation) shrink() {
	r.bytes = 0
	r.releaseFrom(1)
}

// release gives back every slot.
func (r *reservation) release() { r.releaseFrom(0) }

func (r *reservation) releaseFrom(class int) {
	for _, release := range r.releases[class:] {
		release()
	}
	r.releases = r.releases[:class]
}
