package text

import (
	"math"
	"sync/atomic"
)

// inFull counts the calls of ListInFull that are in force.
var inFull atomic.Int32

// ListInFull keeps every list in a message whole, until the function that it returns is called.
//
// It is for output that a program reads, and like a locale it holds for the whole process: the
// command line sets it before it judges anything. It changes wording, and never a verdict.
// The webhook must not call it, since whole lists have no bound.
func ListInFull() (restore func()) {
	inFull.Add(1)
	return func() { inFull.Add(-1) }
}

// Room returns how many items a list in a message may show, given the most that suit a person.
// Whatever shortens a list asks this.
func Room(most int) int {
	if inFull.Load() > 0 {
		return math.MaxInt
	}
	return most
}
