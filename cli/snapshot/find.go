package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ErrAbsent is Find's error for a backend of which the snapshot has no version at all.
var ErrAbsent = errors.New("it is not in the snapshot")

// Find returns the entry that best serves a backend. Its error is a clause that says why there is none.
func (s *Snapshot) Find(b *resolve.Backend, identity Identity) (*Backend, error) {
	key := KeyOf(b)
	// Once a backend has an entry of its own in this version, another's older digest must not hide a change.
	isCurrent := slices.ContainsFunc(s.Backends, func(e *Backend) bool { return e.Spec != "" && e.lists(key) })
	serves := func(e *Backend) bool { return e.serves(key, identity) && (e.Spec != "" || e.lists(key) || !isCurrent) }
	found := s.closest(b, func(e *Backend) bool { return serves(e) && !e.Guessed(identity) })
	if len(found) == 0 {
		found = s.closest(b, serves)
	}
	if len(found) == 0 {
		return nil, s.whyNone(b, identity)
	}
	if found[0].Guessed(identity) && slices.ContainsFunc(found, func(e *Backend) bool { return !e.SameTools(found[0]) }) {
		return nil, errors.New("its settings have a variable, and the snapshot has several versions of it (see --prune)")
	}
	return found[0], nil
}

// closest returns the entries that are nearest to a backend, among those that pass a test.
func (s *Snapshot) closest(b *resolve.Backend, passes func(*Backend) bool) []*Backend {
	var found []*Backend
	best := 0
	for _, e := range s.Backends {
		if !passes(e) {
			continue
		}
		switch closeness := e.closeness(b); {
		case closeness > best:
			found = []*Backend{e}
			best = closeness
		case closeness == best:
			found = append(found, e)
		}
	}
	return found
}

func (s *Snapshot) whyNone(b *resolve.Backend, identity Identity) error {
	named := s.closest(b, func(e *Backend) bool { return e.hasName(KeyOf(b)) })
	sameImage := slices.IndexFunc(named, func(e *Backend) bool { return e.Image == identity.Image })
	switch {
	case len(named) == 0:
		return ErrAbsent
	case sameImage < 0:
		return fmt.Errorf("the snapshot was taken of image %s, not of %s", text.Quote(named[0].Image), text.Quote(identity.Image))
	case named[sameImage].Spec == "" && named[sameImage].Settings == "":
		return fmt.Errorf("%w for this namespace, only for %s (see -n)", ErrAbsent, text.Quote(named[sameImage].ListedAs[0].Namespace))
	case identity.Image == "":
		return errors.New("the snapshot was taken of another URL, or with other settings")
	default:
		return errors.New("the snapshot was taken with other arguments or another environment, or with other settings")
	}
}

// Forget takes a backend out of the entries that serve it, and drops those that then list none.
func (s *Snapshot) Forget(b *resolve.Backend, identity Identity) {
	key := KeyOf(b)
	for _, e := range s.Backends {
		if e.serves(key, identity) && !e.Guessed(identity) {
			e.ListedAs = slices.DeleteFunc(slices.Clone(e.ListedAs), func(other Key) bool { return other == key })
		}
	}
	s.Backends = slices.DeleteFunc(s.Backends, func(e *Backend) bool { return len(e.ListedAs) == 0 })
}

// EntryToKeep returns the entry to carry into a new snapshot for a backend that
// cannot be listed, even if it is out of date. It may return nil.
func (s *Snapshot) EntryToKeep(b *resolve.Backend, identity Identity) *Backend {
	key := KeyOf(b)
	found, _ := s.Find(b, identity)
	for _, e := range s.Backends {
		if found == nil && e.lists(key) {
			found = e
		}
	}
	if found == nil {
		return nil
	}
	kept := *found
	if kept.lists(key) {
		kept.ListedAs = []Key{key}
	}
	return &kept
}

// digests returns the entry's digest, and the backend's that is to be compared with it.
func (e *Backend) digests(identity Identity) (saved string, current digest) {
	if e.Spec != "" {
		return e.Spec, identity.spec
	}
	return e.Settings, identity.version2
}

// serves reports whether an entry stands for a backend.
func (e *Backend) serves(key Key, identity Identity) bool {
	saved, current := e.digests(identity)
	switch {
	case e.Image != identity.Image:
		return false
	case saved == "" || current.sum == "":
		return e.lists(key)
	default:
		return saved == current.sum || e.Guessed(identity) && e.hasName(key)
	}
}

// Guessed reports whether only a backend's image and name can be compared with the entry,
// since its settings have a variable that was filled in where the entry was taken.
func (e *Backend) Guessed(identity Identity) bool {
	saved, current := e.digests(identity)
	return saved != "" && saved != current.sum && current.unfilled && !e.Unfilled
}

func (e *Backend) lists(key Key) bool { return slices.Contains(e.ListedAs, key) }

func (e *Backend) hasName(key Key) bool {
	return slices.ContainsFunc(e.ListedAs, func(other Key) bool { return other.Name == key.Name && other.Kind == key.Kind })
}

// closeness prefers the backend's own entry, since the content of a Secret or a ConfigMap
// can change a list too. Then it prefers one from which no other filter has hidden tools.
func (e *Backend) closeness(b *resolve.Backend) int {
	score := 0
	for _, holds := range []bool{
		e.lists(KeyOf(b)),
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

// Versions returns every list that the snapshot has under a backend's name, whatever image and settings gave it.
func (s *Snapshot) Versions(b *resolve.Backend) []catalog.Catalog {
	var lists []catalog.Catalog
	for _, e := range s.Backends {
		if e.hasName(KeyOf(b)) {
			lists = append(lists, e.Catalog())
		}
	}
	return lists
}
