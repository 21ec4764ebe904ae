package release

import "sync/atomic"

// A Reading answers, for one vMCP, what its release does.
//
// Some answers are not known: the release is not, or it may lie on either side of a change.
// The newer reading then takes every such change as made, and the older reading takes none.
// A reading remembers that it was asked such a question, so that the engine can judge the
// vMCP under both. Its copies share that memory, and are safe for concurrent use.
type Reading struct {
	Release
	older bool
	asked *questions
}

type questions struct{ open, onlyRead atomic.Bool }

// Newer returns the reading by which a vMCP is judged first, and by which its tools are shown.
func (r Release) Newer() Reading { return Reading{Release: r, asked: &questions{}} }

// Older returns the reading by which a vMCP is judged again.
func (r Release) Older() Reading { return Reading{Release: r, older: true, asked: &questions{}} }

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
		return !r.older
	case b.provesNothing:
		r.asked.onlyRead.Store(true)
		return !r.older
	default:
		return true
	}
}

// Guessed reports whether Has was asked something that is not known of the release.
func (r Reading) Guessed() bool { return r.asked.open.Load() }

// MayDiffer reports whether the other reading would have answered some question differently.
// Either Has has Guessed, or it has given an answer on which no denial may rest.
func (r Reading) MayDiffer() bool { return r.Guessed() || r.asked.onlyRead.Load() }
