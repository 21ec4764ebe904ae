package manifest

import (
	"fmt"
	"path/filepath"
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Variant is objects that can be in one cluster together. A repository has
// several if two of its directories, such as a staging and a production overlay,
// define the same object.
type Variant struct {
	// Name is the directory that sets it apart, or "" if it is the only variant.
	Name string
	// Key is Name below the path that was read, so that two checkouts agree on it.
	Key       string
	Documents []*Document
}

// A unit is what is deployed together: a Kustomize build, or the plain files of one directory.
type unit struct {
	dir, root string
	built     bool
	documents []*Document
}

// unit returns the unit for plain files in dir, which is at or below root.
func (r *reader) unit(dir, root string) *unit {
	for _, u := range slices.Backward(r.units) {
		if u.dir == dir && !u.built {
			return u
		}
	}
	r.units = append(r.units, &unit{dir: dir, root: root})
	return r.units[len(r.units)-1]
}

// An ID names an object across namespaces.
type ID struct {
	Namespace string
	toolhive.Ref
}

// IDOf returns the ID of obj.
func IDOf(obj toolhive.Object) ID { return ID{obj.GetNamespace(), toolhive.RefTo(obj)} }

// variants gives each unit that has a rival a variant of its own, with all the units that have none.
func (r *reader) variants() ([]Variant, error) {
	owners, rivals := map[ID]*unit{}, map[*unit]bool{}
	for _, u := range r.units {
		if err := u.dropRepeats(); err != nil {
			return nil, err
		}
		for _, d := range u.documents {
			if d.Standalone || d.Object.Manifest().Kind == toolhive.KindGroup {
				continue // each of a group's members may bring a copy of it
			}
			if owner := owners[IDOf(d.Object)]; owner != nil {
				if !rivals[u] {
					r.note("%s and %s both define %s, so each is judged apart from the other.",
						filepath.ToSlash(owner.dir), filepath.ToSlash(u.dir), toolhive.RefTo(d.Object))
				}
				rivals[owner], rivals[u] = true, true
			} else {
				owners[IDOf(d.Object)] = u
			}
		}
	}
	var shared []*Document
	for _, u := range r.units {
		if !rivals[u] {
			shared = append(shared, u.documents...)
		}
	}
	var all []Variant
	for _, u := range r.units {
		if rivals[u] {
			key, _ := filepath.Rel(u.root, u.dir)
			all = append(all, Variant{filepath.ToSlash(u.dir), filepath.ToSlash(key), slices.Concat(shared, u.documents)})
		}
	}
	if len(all) == 0 {
		all = []Variant{{Documents: shared}}
	}
	return all, nil
}

// dropRepeats keeps one of two equal definitions, and refuses two that differ.
func (u *unit) dropRepeats() error {
	first := map[ID]*Document{}
	var kept []*Document
	for _, d := range u.documents {
		switch earlier := first[IDOf(d.Object)]; {
		case d.Standalone: // each is a world of its own
			kept = append(kept, d)
		case earlier == nil:
			first[IDOf(d.Object)], kept = d, append(kept, d)
		case !sameJSON(earlier.json, d.json):
			return &Error{d.Locate(nil), fmt.Sprintf("%s is defined differently at %s; name only one of the two, or --exclude the other",
				toolhive.RefTo(d.Object), earlier.Locate(nil))}
		}
	}
	u.documents = kept
	return nil
}
