package variant

import (
	"path"
	"slices"
	"strings"
)

// A definition is one unit's version of something on which a cluster can have only one.
type definition struct {
	*Unit
	value string
}

// labels are the path segments at which rivals part. A segment that both rivals have
// somewhere cannot tell them apart, so its label is the whole path up to it.
type labels map[string]bool

// addBetween adds the segments, from depth on, at which different definitions part.
func (l labels) addBetween(definitions []definition, depth int) {
	if !slices.ContainsFunc(definitions, func(d definition) bool { return d.value != definitions[0].value }) {
		return
	}
	branches := map[string][]definition{}
	// usedBy has the branch in which a segment occurs, or "" if it occurs in several.
	usedBy := map[string]string{}
	for _, d := range definitions {
		branch := d.prefix(depth)
		branches[branch] = append(branches[branch], d)
		for _, segment := range d.Path {
			other, seen := usedBy[segment]
			usedBy[segment] = branch
			if seen && other != branch {
				usedBy[segment] = ""
			}
		}
	}
	for branch, members := range branches {
		ended := depth >= len(members[0].Path)
		switch {
		case len(branches) == 1:
		case !ended && usedBy[members[0].Path[depth]] == branch:
			l[members[0].Path[depth]] = true
		default:
			l[branch] = true
		}
		if !ended {
			l.addBetween(members, depth+1)
		}
	}
}

// prefix returns the path up to and including one segment. Past the last, it ends in a dot.
func (u *Unit) prefix(depth int) string {
	if depth >= len(u.Path) {
		return "/" + strings.Join(u.Path, "/") + "/."
	}
	return "/" + strings.Join(u.Path[:depth+1], "/")
}

// A labelled is a unit with the labels that its path has.
type labelled struct {
	*Unit
	// labels is sorted.
	labels []string
	// dir is the path up to the last label.
	dir string
}

func (l labels) on(u *Unit) labelled {
	found := labelled{Unit: u}
	for depth := 0; len(l) > 0 && depth <= len(u.Path); depth++ {
		candidates := []string{u.prefix(depth)}
		if depth < len(u.Path) {
			candidates = append(candidates, u.Path[depth])
		}
		for _, candidate := range candidates {
			if l[candidate] && !slices.Contains(found.labels, candidate) {
				found.labels = append(found.labels, candidate)
				found.dir = path.Clean(u.prefix(depth)[1:])
			}
		}
	}
	slices.Sort(found.labels)
	return found
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(label string) bool { return !slices.Contains(all, label) })
}

// largestSets returns the units' sets of labels, apart from those that are within another.
func largestSets(units []labelled) [][]string {
	var sets [][]string
	for _, u := range units {
		if !slices.ContainsFunc(sets, func(set []string) bool { return isSubset(u.labels, set) }) {
			sets = slices.DeleteFunc(sets, func(set []string) bool { return isSubset(set, u.labels) })
			sets = append(sets, u.labels)
		}
	}
	return sets
}
