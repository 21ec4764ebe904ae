package cli

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A view is one namespace, with the objects of one variant of the files on top.
type view struct {
	*store.Namespace
	variant   *manifest.Variant
	documents map[toolhive.Ref]*manifest.Document
	// stored is the cluster's namespace without the files, if there are both.
	stored *store.Namespace
	// only names the vMCPs to judge. Nil means all.
	only map[string]bool

	groupNames []string
}

// load returns the views of some paths, or of the cluster if there are none.
func (s *session) load(ctx context.Context, paths []string) (views []*view, notes []string, err error) {
	if len(paths) == 0 {
		views, err = s.loadCluster(ctx)
		return views, nil, err
	}
	set, err := manifest.Read(paths, s.readOptions())
	if err != nil {
		return nil, nil, err
	}
	s.fileCRDs = set.CRDs
	var crds []crd.CRD
	for _, data := range slices.Concat(set.CRDs, s.namedCRDs) {
		if decoded, err := crd.Decode(data); err == nil {
			crds = append(crds, decoded)
		}
	}
	for _, d := range set.Standalone {
		views = append(views, s.standaloneView(d))
	}
	for i := range set.Namespaces {
		more, err := s.loadNamespace(ctx, &set.Namespaces[i], crds)
		if err != nil {
			return nil, nil, err
		}
		views = append(views, more...)
	}
	for _, v := range views {
		s.lister.acceptAddressesOf(v)
	}
	return views, set.Notes, nil
}

func (s *session) loadCluster(ctx context.Context) ([]*view, error) {
	namespace := s.kube.namespace
	if s.allNamespaces {
		namespace = metav1.NamespaceAll
	}
	objects, err := s.kube.store(ctx, namespace)
	if err != nil {
		return nil, err
	}
	objects.GiveRelease(s.toolhiveVersion.Release)
	var views []*view
	for _, name := range objects.Namespaces() {
		views = append(views, &view{Namespace: objects.Namespace(name), variant: &manifest.Variant{}})
	}
	return views, nil
}

func (s *session) standaloneView(d *manifest.Document) *view {
	objects := &store.Store{}
	objects.GiveRelease(s.toolhiveVersion.Release)
	objects.Put(d.Object) // Only what is stored has an address.
	return &view{
		Namespace: objects.Namespace(d.Object.GetNamespace()), variant: &manifest.Variant{},
		documents: map[toolhive.Ref]*manifest.Document{toolhive.RefTo(d.Object): d},
	}
}

// loadNamespace returns a view for each variant, and one for the vMCPs on which no variant has any effect.
func (s *session) loadNamespace(ctx context.Context, ns *manifest.Namespace, crds []crd.CRD) ([]*view, error) {
	objects := &store.Store{}
	var stored *store.Namespace
	if s.kube != nil {
		var err error
		objects, err = s.kube.store(ctx, ns.Name)
		if err != nil {
			return nil, err
		}
	}
	objects.GiveRelease(s.toolhiveVersion.Release)
	if s.kube != nil {
		stored = objects.Namespace(ns.Name)
	}
	for _, definition := range crds {
		objects.SetFields(definition.Kind, definition.Fields)
	}
	empty := &view{Namespace: objects.Namespace(ns.Name), stored: stored}
	shared := empty.with(&manifest.Variant{Documents: ns.Shared, Release: ns.Release})
	if len(ns.Variants) == 0 && stored == nil {
		return []*view{shared}, nil
	}

	shared.only = shared.usersOf(ns.Shared)
	views := []*view{shared}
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

// with returns the view with a variant's objects and release on top.
func (v *view) with(variant *manifest.Variant) *view {
	next := &view{variant: variant, stored: v.stored, documents: map[toolhive.Ref]*manifest.Document{}}
	maps.Copy(next.documents, v.documents)
	objects := make([]toolhive.Object, len(variant.Documents))
	for i, d := range variant.Documents {
		objects[i] = d.Object
		next.documents[toolhive.RefTo(d.Object)] = d
	}
	next.Namespace = v.With(objects...)
	if variant.Release.Known() {
		next.Releases.Detected = variant.Release
	}
	// With no cluster, the files stand for what is stored.
	if v.stored == nil {
		next.Namespace = next.Committed()
	}
	return next
}

// usersOf returns the names of the vMCPs that rest on some documents, or did so in the cluster.
func (v *view) usersOf(documents []*manifest.Document) map[string]bool {
	names := map[string]bool{}
	for _, d := range documents {
		users := slices.Concat(v.Users(toolhive.RefTo(d.Object)), v.usersOfConfigMap(toolhive.RefTo(d.Object)))
		if v.stored != nil {
			users = slices.Concat(users, v.stored.Users(toolhive.RefTo(d.Object)))
		}
		for _, user := range users {
			names[user.Name] = true
		}
	}
	return names
}

// servers returns the configurations of the vMCPs to judge.
func (v *view) servers() []*resolve.Config {
	var configs []*resolve.Config
	for _, obj := range v.All(toolhive.KindVMCP) {
		server, ok := obj.(*toolhive.VirtualMCPServer)
		if ok && (v.only == nil || v.only[server.Name]) {
			configs = append(configs, resolve.VMCP(v.Namespace, server))
		}
	}
	return configs
}

// sharedSettings returns the definitions, tool configs and policies to judge even if no vMCP uses them.
func (v *view) sharedSettings() []toolhive.Object {
	objects := slices.Concat(v.All(toolhive.KindDefinition), v.All(toolhive.KindToolConfig), v.All(toolhive.KindAuthzConfig))
	return slices.DeleteFunc(objects, func(obj toolhive.Object) bool { return v.only != nil && v.documents[toolhive.RefTo(obj)] == nil })
}

func isServer(config *resolve.Config) bool { return config.VMCP != nil }

// groups returns the names of the groups that the view's workloads are in.
func (v *view) groups() []string {
	if v.groupNames != nil {
		return v.groupNames
	}
	names := []string{}
	for _, obj := range slices.Concat(v.All(toolhive.KindMCPServer), v.All(toolhive.KindRemoteProxy), v.All(toolhive.KindServerEntry)) {
		if w, ok := obj.(toolhive.Workload); ok && w.Body().Spec.GroupRef.Name != "" {
			names = append(names, w.Body().Spec.GroupRef.Name)
		}
	}
	v.groupNames = text.Distinct(names)
	return v.groupNames
}
