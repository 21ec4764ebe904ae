// Package variant sorts what a repository deploys into the sets that can be in one cluster together.
//
// Two units are rivals if they define the same object, or disagree on a claim. The path
// segments at which rivals part, such as "staging" and "prod", are labels. A variant is
// a set of labels, and has each unit whose path has no other label.
package variant

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Unit is what is always deployed together: one build, or one plain file.
type Unit struct {
	// Path has the segments of the file or directory. For what a deployer applies,
	// it has those of the first deployer's directory, and then the deployers' names.
	Path []string
	// Scope is the directory or the cluster within which two equal objects are one.
	Scope string
	// Claims are facts on which all units of one cluster agree.
	Claims map[string]string
	// Objects are those that it defines, by namespace.
	Objects map[string][]Object
	// ClusterWide is set if it bears on every namespace, as ToolHive's operator does. It then has no objects.
	ClusterWide bool
}

// An Object is one definition of an object.
type Object struct {
	toolhive.Ref
	JSON []byte
}

// A Namespace is the units that bear on one namespace.
type Namespace struct {
	Name string
	// Shared are those that every variant has.
	Shared []*Unit
	// Variants is empty unless some of the units are rivals.
	Variants []Variant
}

// A Variant is one way in which a namespace is deployed.
type Variant struct {
	// Name is the directory that sets it apart, or else its labels.
	Name string
	// Key is its labels, on which two checkouts agree.
	Key string
	// Units are those that it has beside the shared ones.
	Units []*Unit
}

// Split returns the namespaces, sorted by name, and a sentence for each set of variants that says why they are apart.
func Split(units []*Unit) (namespaces []Namespace, reasons []string) {
	s := splitter{clusters: labels{}}
	inNamespace := map[string][]*Unit{}
	claims := map[string][]definition{}
	for _, u := range units {
		for name := range u.Objects {
			inNamespace[name] = append(inNamespace[name], u)
		}
		for key, value := range u.Claims {
			claims[key] = append(claims[key], definition{u, value})
		}
		if u.ClusterWide {
			s.clusterWide = append(s.clusterWide, u)
		}
	}
	for _, definitions := range claims {
		s.clusters.addBetween(definitions, 0)
	}

	explained := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(inNamespace)) {
		ns, reason := s.split(name, inNamespace[name])
		namespaces = append(namespaces, ns)
		var names, keys []string
		for _, v := range ns.Variants {
			names = append(names, v.Name)
			keys = append(keys, v.Key)
		}
		key := strings.Join(keys, "\x00")
		if len(names) > 1 && !explained[key] {
			explained[key] = true
			reasons = append(reasons, fmt.Sprintf("%s are judged apart, as %s.", text.Join(names), reason))
		}
	}
	return namespaces, reasons
}

// A splitter holds what is the same for every namespace.
type splitter struct {
	// clusters are the labels at which claims part.
	clusters    labels
	clusterWide []*Unit
}

func (s splitter) split(name string, units []*Unit) (ns Namespace, reason string) {
	all := maps.Clone(s.clusters)
	var contested []string
	for ref, definitions := range definitionsIn(name, units) {
		between := labels{}
		between.addBetween(definitions, 0)
		maps.Copy(all, between)
		if len(between) > 0 {
			contested = append(contested, ref.String())
		}
	}

	ns.Name = name
	var apart []labelled
	place := func(u labelled) {
		if len(u.labels) == 0 {
			ns.Shared = append(ns.Shared, u.Unit)
		} else {
			apart = append(apart, u)
		}
	}
	for _, u := range units {
		place(all.on(u))
	}
	for _, u := range s.clusterWide {
		place(s.clusters.on(u))
	}

	hasObjects := func(u *Unit) bool { return len(u.Objects[name]) > 0 }
	for _, set := range largestSets(apart) {
		v := newVariant(set, apart)
		if slices.ContainsFunc(v.Units, hasObjects) || slices.ContainsFunc(ns.Shared, hasObjects) {
			ns.Variants = append(ns.Variants, v)
		}
	}
	if len(contested) > 0 {
		return ns, slices.Min(contested) + " is defined more than once"
	}
	return ns, "they go to different clusters, or install different releases"
}

// definitionsIn returns the definitions of each object that a namespace has more than once.
func definitionsIn(namespace string, units []*Unit) map[toolhive.Ref][]definition {
	counts := map[toolhive.Ref]int{}
	for _, u := range units {
		for _, o := range u.Objects[namespace] {
			counts[o.Ref]++
		}
	}
	definitions := map[toolhive.Ref][]definition{}
	for _, u := range units {
		for _, o := range u.Objects[namespace] {
			// Each of a group's members may bring a copy of the group.
			if counts[o.Ref] == 1 || o.Kind == toolhive.KindGroup {
				continue
			}
			value := yamlfile.Canonical(o.JSON)
			// Equal servers in two directories are two deployments. Equal settings may just be shared.
			if o.Kind == toolhive.KindVMCP || o.Kind.IsWorkload() {
				value += u.Scope
			}
			definitions[o.Ref] = append(definitions[o.Ref], definition{u, value})
		}
	}
	return definitions
}

// newVariant returns the variant that has a set of labels.
func newVariant(set []string, units []labelled) Variant {
	var v Variant
	dirs := map[string]bool{}
	for _, u := range units {
		if !isSubset(u.labels, set) {
			continue
		}
		v.Units = append(v.Units, u.Unit)
		if len(u.labels) == len(set) {
			dirs[u.dir] = true
			v.Name = u.dir
		}
	}
	v.Key = strings.Join(each.Map(set, path.Base), "+")
	if len(dirs) != 1 {
		v.Name = v.Key
	}
	return v
}
