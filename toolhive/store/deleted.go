package store

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// RecreationWindow is how long a deleted object is remembered.
	RecreationWindow = 2 * time.Minute
	// maxDeletedBytes bounds the specs that are remembered for one namespace, beyond the latest.
	maxDeletedBytes = 4 << 20
)

// Predecessor returns the object that a creation replaces, or nil. That is one of
// the same name that was deleted moments ago, or one whose deletion we have yet to see.
func (s *Store) Predecessor(namespace string, ref toolhive.Ref) toolhive.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sh := s.shards[namespace]; sh != nil && sh.objects[ref] != nil {
		return sh.objects[ref]
	}
	for _, obj := range slices.Backward(s.deleted[namespace]) {
		if toolhive.RefTo(obj) == ref {
			return obj
		}
	}
	return nil
}

// rememberDeleted keeps an object for the RecreationWindow. The caller holds s.mu.
func (s *Store) rememberDeleted(obj toolhive.Object) {
	if s.deleted == nil {
		s.deleted = map[string][]toolhive.Object{}
	}
	namespace := obj.GetNamespace()
	deleted := s.deleted[namespace]
	bytes := 0
	for _, earlier := range deleted {
		bytes += len(earlier.Manifest().Spec())
	}
	for bytes > maxDeletedBytes {
		bytes -= len(deleted[0].Manifest().Spec())
		deleted = slices.Delete(deleted, 0, 1)
	}
	s.deleted[namespace] = append(deleted, obj)

	// The timer holds only the name, so that a forgotten object can be freed.
	ref, uid := toolhive.RefTo(obj), obj.GetUID()
	time.AfterFunc(RecreationWindow, func() { s.forgetDeleted(namespace, ref, uid) })
}

func (s *Store) forgetDeleted(namespace string, ref toolhive.Ref, uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleted[namespace] = slices.DeleteFunc(s.deleted[namespace], func(obj toolhive.Object) bool {
		return toolhive.RefTo(obj) == ref && obj.GetUID() == uid
	})
	if len(s.deleted[namespace]) == 0 {
		delete(s.deleted, namespace)
	}
}
