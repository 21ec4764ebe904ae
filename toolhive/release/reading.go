package release

import "sync/atomic"

// A Reading answers, for one vMCP, what its release does.
//
// Some answers are not sure. A reading then answers as its Leaning says, and remembers
// that it was asked, so that the engine can judge the vMCP under another one. Its copies
// share that memory, and are safe for concurrent use.
type Reading struct {
	Release
	leaning Leaning
	asked   *questions
}

type questions struct{ open, onlyRead atomic.Bool }

// A Leaning says how a Reading answers where it is not sure.
type Leaning int8

const (
	// Newer takes every change that the release may have as made. A vMCP is judged so first, and its tools are shown so.
	Newer Leaning = iota
	// Older takes a change as made only if the release is sure to have it.
	Older
	// AsRun is Newer without the changes on which no denial may rest.
	AsRun
)

// Read returns a reading that has been asked nothing yet.
func (r Release) Read(leaning Leaning) Reading { return Reading{r, leaning, &questions{}} }

// Has reports whether the release behaves in a way that not all do. Ask it last in a
// condition: a question that has no sure answer costs the vMCP a second judgement.
func (r Reading) Has(b Behaviour) bool {
	earliest := r.version
	if !r.Known() {
		earliest = LastRun
	}
	switch {
	case b.isAbsentFrom(r.Version()):
		return false
	case !b.isPresentIn(earliest):
		r.asked.open.Store(true)
		return r.leaning != Older
	case b.provesNothing:
		r.asked.onlyRead.Store(true)
		return r.leaning != AsRun
	default:
		return true
	}
}

// Guessed reports whether Has was asked something on which Newer and Older differ.
func (r Reading) Guessed() bool { return r.asked.open.Load() }

// WentByDocuments reports whether Has was asked something on which Newer and AsRun differ.
func (r Reading) WentByDocuments() bool { return r.asked.onlyRead.Load() }
