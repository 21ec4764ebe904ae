// Package store holds ToolHive objects, and gives them out one namespace at a time.
package store

import (
	"maps"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Store holds the objects of a cluster or of a set of files. The only way to
// read it is one Namespace at a time, so no check can cross namespaces.
// The zero value is empty and ready for concurrent use.
type Store struct {
	mu     sync.Mutex
	shards map[string]*shard
	// deleted holds, by namespace, the objects that were deleted moments ago, the oldest first.
	deleted   map[string][]toolhive.Object
	releases  Releases
	fields    map[toolhive.Kind]*crd.Fields // replaced, never modified
	forbidden map[toolhive.Kind]bool        // replaced, never modified
}

type shard struct {
	objects map[toolhive.Ref]toolhive.Object
	frozen  *index // nil after a change, until the next read
}

// Put adds or replaces an object, and returns the one it replaced.
func (s *Store) Put(obj toolhive.Object) toolhive.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shards == nil {
		s.shards = map[string]*shard{}
	}
	sh := s.shards[obj.GetNamespace()]
	if sh == nil {
		sh = &shard{objects: map[toolhive.Ref]toolhive.Object{}}
		s.shards[obj.GetNamespace()] = sh
	}
	old := sh.objects[toolhive.RefTo(obj)]
	sh.objects[toolhive.RefTo(obj)] = obj
	sh.frozen = nil
	return old
}

// Delete removes an object, if it is there.
func (s *Store) Delete(namespace string, ref toolhive.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shards[namespace]
	if sh == nil {
		return
	}
	old := sh.objects[ref]
	delete(sh.objects, ref)
	sh.frozen = nil
	if old != nil && ref.Kind.ShapesTools() {
		s.rememberDeleted(old)
	}
	if len(sh.objects) == 0 {
		delete(s.shards, namespace)
	}
}

// SetFields records the keys that the installed CRD of a kind knows.
// Without it, or with nil, a kind is judged by the ToolHive version that we model.
func (s *Store) SetFields(kind toolhive.Kind, fields *crd.Fields) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[toolhive.Kind]*crd.Fields{}
	maps.Copy(next, s.fields)
	next[kind] = fields
	s.fields = next
}

// SetForbidden records whether we lack the right to read a kind.
func (s *Store) SetForbidden(kind toolhive.Kind, forbidden bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[toolhive.Kind]bool{}
	maps.Copy(next, s.forbidden)
	next[kind] = forbidden
	s.forbidden = next
}

// Releases is what is known of the ToolHive that is installed. Each may be the zero Release.
type Releases struct {
	// Given is the release that the administrator has named. It overrides all that is detected.
	Given release.Release
	// Detected is that of the operator, which a vMCP runs on unless it has an image of its own.
	Detected release.Release
}

// GiveRelease sets Releases.Given.
func (s *Store) GiveRelease(r release.Release) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releases.Given = r
}

// DetectRelease sets Releases.Detected.
func (s *Store) DetectRelease(r release.Release) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releases.Detected = r
}

// Namespaces returns the sorted names of the namespaces that hold anything.
func (s *Store) Namespaces() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.shards))
}

// Namespace returns one namespace as it is now. Later changes do not show in it.
func (s *Store) Namespace(name string) *Namespace {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shards[name]
	if sh == nil {
		sh = &shard{}
	}
	if sh.frozen == nil {
		sh.frozen = newIndex(maps.Clone(sh.objects))
	}
	return &Namespace{Name: name, Releases: s.releases, stored: sh.frozen, fields: s.fields, forbidden: s.forbidden}
}
