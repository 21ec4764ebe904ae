// Package workspace loads the objects that a command works on: from files, from a
// cluster, or from files that are laid over a cluster.
package workspace

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cli/advice"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A Source says where objects come from.
type Source struct {
	// Paths are the files and directories. With none, the objects are the cluster's.
	Paths []string
	// Files says how to read the paths.
	Files manifest.Options
	// Cluster is nil offline.
	Cluster       *Cluster
	AllNamespaces bool
	// Release overrides the one that is detected, if it is known.
	Release release.Release
	// CRDs are the JSON of ToolHive's CRDs. They win over those among the files.
	CRDs [][]byte
	// Notes say how the run was set up. They start the notes of what is loaded, so every report has them.
	Notes []string
	// Run words the commands that read the same. Its paths are filled in by Load.
	Run advice.Run
}

// A Workspace is what a Source held when it was loaded.
type Workspace struct {
	Views []*View
	// Unread are the parts of the files that bear on ToolHive's objects, and that were not read.
	Unread []manifest.Unread
	// Notes are sentences about what else was left out or assumed.
	Notes []string
	// CRDs are those among the files, and then those of the Source.
	CRDs [][]byte
	// Tests are the files of tests among the paths.
	Tests []*tree.Entry
	// Run words the commands that read the same.
	Run advice.Run
}

// Caveats returns a sentence for each unread part, and then the notes.
func (w *Workspace) Caveats() []string {
	var sentences []string
	for _, u := range w.Unread {
		sentences = append(sentences, u.String())
	}
	return append(sentences, w.Notes...)
}

// Edited returns a source that reads the files as they would be after some changes.
func (s Source) Edited(changes *manifest.Changes) Source {
	s.Files.Changes = changes
	return s
}

// Load reads the objects.
func (s Source) Load(ctx context.Context) (*Workspace, error) {
	if len(s.Paths) == 0 {
		return s.loadCluster(ctx)
	}
	set, err := manifest.Read(s.Paths, s.Files)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Unread: set.Unread, Notes: slices.Concat(s.Notes, set.Notes), CRDs: slices.Concat(set.CRDs, s.CRDs), Tests: set.Tests, Run: s.Run}
	w.Run.Paths = s.Paths
	var crds []crd.CRD
	for _, data := range w.CRDs {
		if decoded, err := crd.Decode(data); err == nil {
			crds = append(crds, decoded)
		}
	}
	for _, d := range set.Standalone {
		w.Views = append(w.Views, s.standaloneView(d))
	}
	for i := range set.Namespaces {
		views, err := s.loadNamespace(ctx, &set.Namespaces[i], crds)
		if err != nil {
			return nil, err
		}
		w.Views = append(w.Views, views...)
	}
	return w, nil
}

func (s Source) loadCluster(ctx context.Context) (*Workspace, error) {
	namespace := s.Cluster.Namespace
	if s.AllNamespaces {
		namespace = metav1.NamespaceAll
	}
	objects, err := s.Cluster.store(ctx, namespace)
	if err != nil {
		return nil, err
	}
	objects.GiveRelease(s.Release)
	w := &Workspace{Notes: slices.Clone(s.Notes), Run: s.Run}
	for _, name := range objects.Namespaces() {
		w.Views = append(w.Views, &View{Namespace: objects.Namespace(name), Variant: &manifest.Variant{}})
	}
	return w, nil
}

func (s Source) standaloneView(d *manifest.Document) *View {
	objects := &store.Store{}
	objects.GiveRelease(s.Release)
	objects.Put(d.Object)
	return &View{
		Namespace: objects.Namespace(d.Object.GetNamespace()), Variant: &manifest.Variant{},
		Documents: map[toolhive.Ref]*manifest.Document{toolhive.RefTo(d.Object): d},
	}
}

// loadNamespace returns a view for each variant, and one for the vMCPs on which no variant has any effect.
func (s Source) loadNamespace(ctx context.Context, ns *manifest.Namespace, crds []crd.CRD) ([]*View, error) {
	objects := &store.Store{}
	var stored *store.Namespace
	if s.Cluster != nil {
		var err error
		objects, err = s.Cluster.store(ctx, ns.Name)
		if err != nil {
			return nil, err
		}
	}
	objects.GiveRelease(s.Release)
	if s.Cluster != nil {
		stored = objects.Namespace(ns.Name)
	}
	for _, definition := range crds {
		objects.SetFields(definition.Kind, definition.Fields)
	}
	empty := &View{Namespace: objects.Namespace(ns.Name), Stored: stored}
	shared := empty.with(&manifest.Variant{Documents: ns.Shared, Release: ns.Release})
	if len(ns.Variants) == 0 && stored == nil {
		return []*View{shared}, nil
	}

	shared.only = shared.usersOf(ns.Shared)
	views := []*View{shared}
	for i := range ns.Variants {
		variant := &ns.Variants[i]
		v := shared.with(variant)
		v.only = v.usersOf(variant.Documents)
		if variant.Release != ns.Release {
			maps.Copy(v.only, v.usersOf(ns.Shared))
		}
		maps.DeleteFunc(shared.only, func(name string, _ bool) bool { return v.only[name] })
		views = append(views, v)
	}
	return views, nil
}

// WithoutFiles returns the same vMCPs as the cluster has them.
func (w *Workspace) WithoutFiles() *Workspace {
	stored := &Workspace{}
	for _, v := range w.Views {
		if v.Stored != nil {
			stored.Views = append(stored.Views, &View{Namespace: v.Stored, Variant: v.Variant, only: v.only})
		}
	}
	return stored
}
