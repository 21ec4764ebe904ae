package manifest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/variant"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A unit is what is always deployed together: one build, or one plain file.
type unit struct {
	origin
	documents []*Document
	installs  []install
}

// An origin says where a unit comes from, and so which other units it belongs with.
type origin struct {
	// path, scope and claims are those of a variant.Unit.
	path   []string
	scope  string
	claims map[string]string
	// namespace is for the objects that name none, if the deployer has one for them.
	namespace string
	// metadata is what the deployer sets on every object.
	metadata deployer.Metadata
	// deployer is the last one that led here, or nil.
	deployer *deployer.Deployer
	// undefined are the variables that the objects use, and that the deployer lacks.
	undefined []string
	// entry is the directory in which the first deployer was found.
	entry *tree.Entry
	// targets are the directories of the deployers that led here.
	targets []*tree.Entry
}

func originAt(e *tree.Entry) origin {
	if e.IsDir() {
		return origin{path: segmentsOf(e.Path), scope: e.Path, entry: e}
	}
	return origin{path: segmentsOf(e.Path), scope: filepath.Dir(e.Path), entry: e.Child("..")}
}

func segmentsOf(path string) []string {
	if path == "." {
		return nil
	}
	return strings.Split(filepath.ToSlash(path), "/")
}

// below returns the origin of one part of what a deployer applies.
func (o origin) below(path string) origin {
	o.path = slices.Concat(o.path, segmentsOf(path))
	return o
}

// through returns the origin of what a deployer applies, given the deployer's own.
func (o origin) through(d *deployer.Deployer) origin {
	next := origin{
		path: slices.Concat(o.path, []string{d.Name}), scope: o.scope, claims: maps.Clone(o.claims),
		namespace: d.Namespace, metadata: d.Metadata, deployer: d, entry: o.entry, targets: slices.Concat(o.targets, []*tree.Entry{d.Target}),
	}
	if len(o.targets) == 0 {
		// Two directories that each start a deployer of one name are two clusters.
		next.path = slices.Concat(segmentsOf(o.scope), []string{d.Name})
		next.claims = map[string]string{"deployer " + d.Name: o.scope}
	}
	if !d.IsFlux() || d.Cluster != "" {
		next.claims["cluster"] = d.Cluster
	}
	if d.Cluster != "" {
		next.path = slices.Concat([]string{d.Cluster}, next.path)
		next.scope += "\x00" + d.Cluster
	}
	return next
}

// parts returns the unit's objects and then its installs, if any, as package variant takes them.
func (u *unit) parts() []*variant.Unit {
	objects := &variant.Unit{Path: u.path, Scope: u.scope, Claims: u.claims, Objects: map[string][]variant.Object{}}
	for _, d := range u.documents {
		namespace := d.Object.GetNamespace()
		objects.Objects[namespace] = append(objects.Objects[namespace], variant.Object{Ref: toolhive.RefTo(d.Object), JSON: d.json})
	}
	parts := []*variant.Unit{objects}
	for _, found := range u.installs {
		claims := map[string]string{fmt.Sprint("install ", found.rank): found.release.Version()}
		parts = append(parts, &variant.Unit{Path: u.path, Scope: u.scope, Claims: claims, ClusterWide: true})
	}
	return parts
}

// sortIntoNamespaces works out the variants of each namespace.
func sortIntoNamespaces(units []*unit, a *account) []Namespace {
	var parts []*variant.Unit
	owners := map[*variant.Unit]*unit{}
	type place struct {
		*unit
		namespace string
	}
	inPlace := map[place][]*Document{}
	for _, u := range units {
		for _, part := range u.parts() {
			parts = append(parts, part)
			owners[part] = u
		}
		for _, d := range u.documents {
			at := place{u, d.Object.GetNamespace()}
			inPlace[at] = append(inPlace[at], d)
		}
	}
	gather := func(namespace string, parts []*variant.Unit) (documents []*Document, installs []install) {
		for _, part := range parts {
			if part.ClusterWide {
				installs = append(installs, owners[part].installs...)
			} else {
				documents = append(documents, inPlace[place{owners[part], namespace}]...)
			}
		}
		return documents, installs
	}

	split, reasons := variant.Split(parts)
	for _, reason := range reasons {
		a.note("%s", reason)
	}
	var namespaces []Namespace
	for _, found := range split {
		shared, sharedInstalls := gather(found.Name, found.Shared)
		ns := Namespace{Name: found.Name, Shared: shared, Release: installedRelease(sharedInstalls)}
		for _, v := range found.Variants {
			documents, installs := gather(found.Name, v.Units)
			ns.Variants = append(ns.Variants, Variant{v.Name, v.Key, documents, installedRelease(append(installs, sharedInstalls...))})
		}
		namespaces = append(namespaces, ns)
	}
	return namespaces
}
