package store

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// A Namespace is an immutable view of one namespace: what is stored, and what is
// only proposed on top of it. Checks read the proposal. Addresses and credentials
// come from stored objects alone, because anyone may be able to propose.
type Namespace struct {
	Name     string
	Releases Releases

	stored    *index
	proposed  map[toolhive.Ref]toolhive.Object // a nil toolhive.Object is a deletion
	fields    map[toolhive.Kind]*crd.Fields
	forbidden map[toolhive.Kind]bool
	// overlaid maps each selection that proposed alters to its objects, once they are asked for.
	overlaid *sync.Map
}

// A selection is the objects of a kind, or the members of a group.
type selection struct {
	kind  toolhive.Kind
	group string
}

type index struct {
	objects map[toolhive.Ref]toolhive.Object
	kinds   func() map[toolhive.Kind][]toolhive.Object
	members func() map[string][]toolhive.Workload
}

func newIndex(objects map[toolhive.Ref]toolhive.Object) *index {
	x := &index{objects: objects}
	x.kinds = sync.OnceValue(func() map[toolhive.Kind][]toolhive.Object {
		kinds := map[toolhive.Kind][]toolhive.Object{}
		for _, obj := range slices.SortedFunc(maps.Values(objects), byName) {
			kinds[obj.Manifest().Kind] = append(kinds[obj.Manifest().Kind], obj)
		}
		return kinds
	})
	x.members = sync.OnceValue(func() map[string][]toolhive.Workload {
		members := map[string][]toolhive.Workload{}
		for _, obj := range objects {
			if w, ok := obj.(toolhive.Workload); ok {
				group := w.Body().Spec.GroupRef.Name
				members[group] = append(members[group], w)
			}
		}
		for _, group := range members {
			slices.SortFunc(group, byName)
		}
		return members
	})
	return x
}

func byName[T toolhive.Object](a, b T) int {
	return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.Manifest().Kind, b.Manifest().Kind))
}

// With returns the namespace with objects proposed.
func (n *Namespace) With(objects ...toolhive.Object) *Namespace {
	next := n.fork()
	for _, obj := range objects {
		next.proposed[toolhive.RefTo(obj)] = obj
	}
	return next
}

// Without returns the namespace with deletions proposed.
func (n *Namespace) Without(refs ...toolhive.Ref) *Namespace {
	next := n.fork()
	for _, ref := range refs {
		next.proposed[ref] = nil
	}
	return next
}

func (n *Namespace) fork() *Namespace {
	next := *n
	next.proposed = map[toolhive.Ref]toolhive.Object{}
	maps.Copy(next.proposed, n.proposed)
	next.overlaid = &sync.Map{}
	return &next
}

// Committed returns a namespace in which all that n proposes is stored.
// It is for objects that were read from the API server.
func (n *Namespace) Committed() *Namespace {
	if len(n.proposed) == 0 {
		return n
	}
	objects := maps.Collect(maps.All(n.stored.objects))
	maps.Copy(objects, n.proposed)
	maps.DeleteFunc(objects, func(_ toolhive.Ref, obj toolhive.Object) bool { return obj == nil })
	return &Namespace{Name: n.Name, Releases: n.Releases, stored: newIndex(objects), fields: n.fields, forbidden: n.forbidden}
}

// Same reports whether two views from one Store saw the same stored objects.
func (n *Namespace) Same(other *Namespace) bool { return n.stored == other.stored }

// Get returns an object, or nil.
func (n *Namespace) Get(ref toolhive.Ref) toolhive.Object {
	if obj, ok := n.proposed[ref]; ok {
		return obj
	}
	return n.Stored(ref)
}

// Stored returns an object as it is stored, whatever is proposed, or nil.
func (n *Namespace) Stored(ref toolhive.Ref) toolhive.Object { return n.stored.objects[ref] }

// All returns the objects of one kind, sorted by name. The slice is shared.
func (n *Namespace) All(kind toolhive.Kind) []toolhive.Object {
	isOfKind := func(obj toolhive.Object) bool { return obj.Manifest().Kind == kind }
	return overlay(n, selection{kind: kind}, n.stored.kinds()[kind], isOfKind)
}

// Members returns the workloads of a group, sorted by name. The slice is shared.
func (n *Namespace) Members(group string) []toolhive.Workload {
	if group == "" {
		return nil
	}
	isMember := func(w toolhive.Workload) bool { return w.Body().Spec.GroupRef.Name == group }
	return overlay(n, selection{group: group}, n.stored.members()[group], isMember)
}

// overlay applies n's proposals to a sorted selection of stored objects.
func overlay[T toolhive.Object](n *Namespace, name selection, stored []T, selects func(T) bool) []T {
	if len(n.proposed) == 0 {
		return stored
	}
	earlier, _ := n.overlaid.Load(name)
	if objects, known := earlier.([]T); known {
		return objects
	}
	var added []T
	touched := false
	for ref, obj := range n.proposed {
		if old, ok := n.Stored(ref).(T); ok && selects(old) {
			touched = true
		}
		if next, ok := obj.(T); ok && selects(next) {
			added = append(added, next)
			touched = true
		}
	}
	if !touched {
		return stored
	}
	for _, obj := range stored {
		if _, replaced := n.proposed[toolhive.RefTo(obj)]; !replaced {
			added = append(added, obj)
		}
	}
	slices.SortFunc(added, byName)
	added = slices.Clip(added)
	n.overlaid.Store(name, added)
	return added
}

// Fields returns the keys that a kind's spec may have: by its CRD, or else by our table.
func (n *Namespace) Fields(kind toolhive.Kind) *crd.Fields {
	if installed := n.fields[kind]; installed != nil {
		return installed
	}
	return crd.ModelledFields(kind)
}

// Forbidden reports whether we may not read a kind, so that an object of it may exist unseen.
func (n *Namespace) Forbidden(kind toolhive.Kind) bool { return n.forbidden[kind] }

// HasCRD reports whether Fields comes from the kind's own CRD, rather than from our model.
func (n *Namespace) HasCRD(kind toolhive.Kind) bool { return n.fields[kind] != nil }

// Account accounts for the fields of some objects, by the table and the CRDs that are at hand.
func (n *Namespace) Account(objects ...toolhive.Object) *crd.Account {
	account := &crd.Account{}
	for _, obj := range objects {
		account.Add(obj, n.fields[obj.Manifest().Kind])
	}
	return account
}
