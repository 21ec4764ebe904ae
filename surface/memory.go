package surface

import (
	"slices"
	"sync"
)

// A memory holds the large parts of one surface.
type memory struct {
	backends   []Backend
	tools      []Tool
	composites []Composite
	calls      []Call
}

var released = sync.Pool{New: func() any { return &memory{} }}

func newMemory() *memory {
	m, _ := released.Get().(*memory)
	return m
}

// allot gives an empty part of a memory so many values, and returns it. They are zero, other than tools.
func allot[T any](part *[]T, count int) []T {
	*part = slices.Grow(*part, count)[:count]
	return *part
}

func empty[T any](part *[]T) {
	clear(*part)
	*part = (*part)[:0]
}

// Release lets later surfaces have the memory of some, of which any may be nil. It is optional, and is
// for callers that build many. Nothing may use them afterwards, nor their backends, tools and composites.
func Release(surfaces ...*Surface) {
	for _, s := range surfaces {
		if s == nil {
			continue
		}
		m := s.memory
		*s = Surface{}
		empty(&m.backends)
		m.tools = m.tools[:0] // addTools overwrites every one.
		empty(&m.composites)
		empty(&m.calls)
		released.Put(m)
	}
}
