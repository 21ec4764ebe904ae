package manifest

import (
	"fmt"
	"path/filepath"
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A unit is what is always deployed together: one build, or one plain file.
type unit struct {
	origin
	documents []*Document
	installs  []install
	deployers []*deployer
}

// An origin says where a unit comes from, and so which other units it belongs with.
type origin struct {
	// path has the segments of the file or directory. For what a deployer applies,
	// it has those of the first deployer's directory, and then the deployers' names.
	path []string
	// scope is the directory or the cluster within which two equal objects are one.
	scope string
	// claims are facts on which all units of one cluster agree.
	claims map[string]string
	// namespace is for the objects that name none, if the deployer has one for them.
	namespace string
	// entry is the real path of the directory in which the first deployer was found.
	entry string
	// targets are the directories of the deployers that led here.
	targets []*node
}

func originAt(n *node) origin {
	if n.isDir() {
		return origin{path: segmentsOf(n.path), scope: n.path, entry: n.realPath}
	}
	return origin{path: segmentsOf(n.path), scope: filepath.Dir(n.path), entry: filepath.Dir(n.realPath)}
}

func segmentsOf(path string) []string {
	if path == "." {
		return nil
	}
	return strings.Split(filepath.ToSlash(path), "/")
}

func (r *reader) newUnit(from origin) *unit {
	u := &unit{origin: from}
	r.units = append(r.units, u)
	return u
}

// An objectID names an object across namespaces.
type objectID struct {
	namespace string
	toolhive.Ref
}

// finish refuses a unit that defines an object in two ways, and follows the unit's deployers.
func (r *reader) finish(u *unit) error {
	first := map[objectID]*Document{}
	for _, d := range u.documents {
		id := objectID{d.Object.GetNamespace(), toolhive.RefTo(d.Object)}
		earlier := first[id]
		if earlier != nil && !sameJSON(earlier.json, d.json) {
			return &Error{d.Locate(nil), fmt.Sprintf("%s is defined differently at %s; remove one of the two", id.Ref, earlier.Locate(nil))}
		}
		first[id] = d
	}
	for _, d := range u.deployers {
		if err := r.deploy(d, u.origin); err != nil {
			return err
		}
	}
	return nil
}
