package manifest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Namespace is the objects that the files put in one namespace.
type Namespace struct {
	Name string
	// Shared are the documents that every variant has.
	Shared []*Document
	// Release is the ToolHive that the files install for all variants, if any.
	Release release.Release
	// Variants is empty unless some of the objects cannot be in one cluster together.
	Variants []Variant
}

// A Variant is one way in which a namespace is deployed, such as staging or production.
//
// Two units are rivals if they define the same object, install different releases or go to
// different clusters. The path segments at which rivals part, such as "staging" and
// "prod", are labels. A variant is a set of labels, and has each unit whose path has no other.
type Variant struct {
	// Name is the directory that sets it apart, or else its labels.
	Name string
	// Key is its labels, on which two checkouts agree.
	Key string
	// Documents are those that it has beside the shared ones.
	Documents []*Document
	// Release is the ToolHive that the files install for it, if any.
	Release release.Release
}

// A definition is one unit's version of something on which a cluster can have only one.
type definition struct {
	*unit
	value string
}

// labels holds segments. A segment that rivals share elsewhere in their paths is
// held with all that comes before it.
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
		for _, segment := range d.path {
			other, seen := usedBy[segment]
			usedBy[segment] = branch
			if seen && other != branch {
				usedBy[segment] = ""
			}
		}
	}
	for branch, members := range branches {
		ended := depth >= len(members[0].path)
		switch {
		case len(branches) == 1:
		case !ended && usedBy[members[0].path[depth]] == branch:
			l[members[0].path[depth]] = true
		default:
			l[branch] = true
		}
		if !ended {
			l.addBetween(members, depth+1)
		}
	}
}

// prefix returns the path up to and including one segment. Past the last, it ends in a dot.
func (u *unit) prefix(depth int) string {
	if depth >= len(u.path) {
		return "/" + strings.Join(u.path, "/") + "/."
	}
	return "/" + strings.Join(u.path[:depth+1], "/")
}

// A labelled is a unit with the labels that its path has.
type labelled struct {
	*unit
	// labels is sorted.
	labels []string
	// dir is the path up to the last label.
	dir string
}

func (l labels) on(u *unit) labelled {
	found := labelled{unit: u}
	for depth := 0; len(l) > 0 && depth <= len(u.path); depth++ {
		candidates := []string{u.prefix(depth)}
		if depth < len(u.path) {
			candidates = append(candidates, u.path[depth])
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

// clusterLabels returns the labels that part clusters and releases. They hold in every namespace.
func (r *reader) clusterLabels() labels {
	claims := map[string][]definition{}
	for _, u := range r.units {
		for key, value := range u.claims {
			claims[key] = append(claims[key], definition{u, value})
		}
		for _, p := range u.installs {
			key := fmt.Sprint("install ", p.rank)
			claims[key] = append(claims[key], definition{u, p.release.Version()})
		}
	}
	found := labels{}
	for _, definitions := range claims {
		found.addBetween(definitions, 0)
	}
	return found
}

func (r *reader) sortIntoNamespaces() {
	documents := map[string]map[*unit][]*Document{}
	units := map[string][]*unit{}
	var installers []*unit
	for _, u := range r.units {
		if len(u.installs) > 0 {
			installers = append(installers, u)
		}
		for _, d := range u.documents {
			namespace := d.Object.GetNamespace()
			if documents[namespace] == nil {
				documents[namespace] = map[*unit][]*Document{}
			}
			if documents[namespace][u] == nil {
				units[namespace] = append(units[namespace], u)
			}
			documents[namespace][u] = append(documents[namespace][u], d)
		}
	}
	s := splitter{reader: r, clusters: r.clusterLabels(), installers: installers, explained: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(units)) {
		r.Namespaces = append(r.Namespaces, s.split(name, units[name], documents[name]))
	}
}

// A splitter finds the variants of each namespace.
type splitter struct {
	*reader
	clusters labels
	// installers are the units that install a release, whatever their namespace.
	installers []*unit
	// explained holds the keys of the variants that a note has explained.
	explained map[string]bool
}

func (s *splitter) split(name string, units []*unit, documents map[*unit][]*Document) Namespace {
	all := maps.Clone(s.clusters)
	rivalries := map[toolhive.Ref][]definition{}
	for ref, definitions := range definitionsOf(units, documents) {
		between := labels{}
		between.addBetween(definitions, 0)
		maps.Copy(all, between)
		if len(between) > 0 {
			rivalries[ref] = definitions
		}
	}

	ns := Namespace{Name: name}
	var apart []labelled
	for _, u := range units {
		found := all.on(u)
		if len(found.labels) == 0 {
			ns.Shared = append(ns.Shared, documents[u]...)
		} else {
			apart = append(apart, found)
		}
	}
	var sharedInstallers []*unit
	for _, u := range s.installers {
		if len(s.clusters.on(u).labels) == 0 {
			sharedInstallers = append(sharedInstallers, u)
		} else {
			apart = append(apart, s.clusters.on(u))
		}
	}
	ns.Release = installedRelease(sharedInstallers)

	for _, set := range largestSets(apart) {
		members := without(apart, func(u labelled) bool { return !isSubset(u.labels, set) })
		v := newVariant(set, members, documents, sharedInstallers)
		if len(v.Documents) > 0 || len(ns.Shared) > 0 {
			ns.Variants = append(ns.Variants, v)
		}
	}
	s.explain(ns.Variants, rivalries)
	return ns
}

// definitionsOf returns the definitions of each object that has more than one.
func definitionsOf(units []*unit, documents map[*unit][]*Document) map[toolhive.Ref][]definition {
	counts := map[toolhive.Ref]int{}
	for _, u := range units {
		for _, d := range documents[u] {
			counts[toolhive.RefTo(d.Object)]++
		}
	}
	definitions := map[toolhive.Ref][]definition{}
	for _, u := range units {
		for _, d := range documents[u] {
			ref := toolhive.RefTo(d.Object)
			// Each of a group's members may bring a copy of it.
			if counts[ref] == 1 || ref.Kind == toolhive.KindGroup {
				continue
			}
			value := canonical(d.json)
			// Equal servers in two directories are two deployments. Equal settings may just be shared.
			if ref.Kind == toolhive.KindVMCP || ref.Kind.IsWorkload() {
				value += u.scope
			}
			definitions[ref] = append(definitions[ref], definition{u, value})
		}
	}
	return definitions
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

func newVariant(set []string, members []labelled, documents map[*unit][]*Document, sharedInstallers []*unit) Variant {
	var v Variant
	var units []*unit
	dirs := map[string]bool{}
	seen := map[*unit]bool{}
	for _, member := range members {
		if seen[member.unit] {
			continue
		}
		seen[member.unit] = true
		units = append(units, member.unit)
		v.Documents = append(v.Documents, documents[member.unit]...)
		if len(member.labels) == len(set) {
			dirs[member.dir] = true
			v.Name = member.dir
		}
	}
	v.Release = installedRelease(slices.Concat(units, sharedInstallers))
	segments := make([]string, len(set))
	for i, label := range set {
		segments[i] = path.Base(label)
	}
	v.Key = strings.Join(segments, "+")
	if len(dirs) != 1 {
		v.Name = v.Key
	}
	return v
}

// explain says why there are variants, once for all namespaces that have the same ones.
func (s *splitter) explain(variants []Variant, rivalries map[toolhive.Ref][]definition) {
	var names, keys []string
	for _, v := range variants {
		names = append(names, v.Name)
		keys = append(keys, v.Key)
	}
	key := strings.Join(keys, "\x00")
	if len(variants) < 2 || s.explained[key] {
		return
	}
	s.explained[key] = true
	reason := "they go to different clusters, or install different releases"
	if len(rivalries) > 0 {
		first := slices.MinFunc(slices.Collect(maps.Keys(rivalries)), func(a, b toolhive.Ref) int { return strings.Compare(a.String(), b.String()) })
		reason = first.String() + " is defined more than once"
	}
	s.note("%s are judged apart, as %s.", text.Join(names), reason)
}
