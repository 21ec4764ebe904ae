package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ErrAbsent is Find's error for a backend of which the snapshot has no version at all.
var ErrAbsent = errors.New("it is not in the snapshot")

// Find returns the entry that best serves a backend. Its error is a clause that says why there is none.
func (s *Snapshot) Find(b *resolve.Backend, identity Identity) (*Backend, error) {
	key := KeyOf(b)
	var best *Backend
	for _, e := range s.byImage[identity.Image] {
		if e.serves(key, identity) && (best == nil || e.closeness(b) > best.closeness(b)) {
			best = e
		}
	}
	if best != nil {
		return best, nil
	}
	for _, e := range s.Backends {
		if e.hasName(key) && (best == nil || e.closeness(b) > best.closeness(b)) {
			best = e
		}
	}
	switch {
	case best == nil:
		return nil, ErrAbsent
	case best.Image != identity.Image:
		return nil, fmt.Errorf("the snapshot was taken of image %s, not of %s", text.Quote(best.Image), text.Quote(identity.Image))
	case best.Settings == "":
		return nil, fmt.Errorf("%w for this namespace, only for %s (see -n)", ErrAbsent, text.Quote(best.ListedAs[0].Namespace))
	case identity.Image == "":
		return nil, errors.New("the snapshot was taken of another URL")
	default:
		return nil, errors.New("the snapshot was taken with other arguments or another environment")
	}
}

// EntryToKeep returns the entry to carry into a new snapshot for a backend that
// cannot be listed, even if it is out of date. It may return nil, and s may be nil.
func (s *Snapshot) EntryToKeep(b *resolve.Backend, identity Identity) *Backend {
	if s == nil {
		return nil
	}
	key := KeyOf(b)
	found, _ := s.Find(b, identity)
	for _, e := range s.Backends {
		if found == nil && slices.Contains(e.ListedAs, key) {
			found = e
		}
	}
	if found == nil {
		return nil
	}
	kept := *found
	if slices.Contains(kept.ListedAs, key) {
		kept.ListedAs = []Key{key}
	}
	return &kept
}

// serves reports whether an entry of the right image stands for a backend.
func (e *Backend) serves(key Key, identity Identity) bool {
	switch {
	case e.Settings == "" || identity.Settings == "":
		return slices.Contains(e.ListedAs, key)
	case identity.unfilled:
		return e.Settings == identity.Settings || e.hasName(key)
	default:
		return e.Settings == identity.Settings
	}
}

func (e *Backend) hasName(key Key) bool {
	return slices.ContainsFunc(e.ListedAs, func(other Key) bool { return other.Name == key.Name && other.Kind == key.Kind })
}

// closeness prefers the backend's own entry, since credentials and mounted files
// can change a list too. Then it prefers a list from which no filter has hidden more.
func (e *Backend) closeness(b *resolve.Backend) int {
	score := 0
	for _, holds := range []bool{
		slices.Contains(e.ListedAs, KeyOf(b)),
		e.hasName(KeyOf(b)),
		sameToolConfig(e.Through, b.ToolConfig.AtProxy()),
		len(e.Through.Allow) == 0,
	} {
		score *= 2
		if holds {
			score++
		}
	}
	return score
}
