package workspace

import (
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A View is one namespace, with the objects of one variant of the files on top.
type View struct {
	*store.Namespace
	Variant *manifest.Variant
	// Documents are the objects that come from files. It is nil if only the cluster is read.
	Documents map[toolhive.Ref]*manifest.Document
	// Stored is the cluster's namespace without the files, if there are both.
	Stored *store.Namespace
	// only names the vMCPs to judge. Nil means all.
	only map[string]bool

	groupNames []string
}

// with returns the view with a variant's objects and release on top.
func (v *View) with(variant *manifest.Variant) *View {
	next := &View{Variant: variant, Stored: v.Stored, Documents: map[toolhive.Ref]*manifest.Document{}}
	maps.Copy(next.Documents, v.Documents)
	objects := make([]toolhive.Object, len(variant.Documents))
	for i, d := range variant.Documents {
		objects[i] = d.Object
		next.Documents[toolhive.RefTo(d.Object)] = d
	}
	next.Namespace = v.With(objects...)
	if variant.Release.Known() {
		next.Releases.Detected = variant.Release
	}
	// With no cluster, the files stand for what is stored.
	if v.Stored == nil {
		next.Namespace = next.Committed()
	}
	return next
}

// usersOf returns the names of the vMCPs that rest on some documents, or did so in the cluster.
func (v *View) usersOf(documents []*manifest.Document) map[string]bool {
	names := map[string]bool{}
	for ref := range v.withTheirWorkloads(documents) {
		users := slices.Concat(v.Users(ref), v.usersOfConfigMap(ref))
		if v.Stored != nil {
			users = slices.Concat(users, v.Stored.Users(ref))
		}
		for _, user := range users {
			names[user.Name] = true
		}
	}
	return names
}

// withTheirWorkloads returns the objects of some documents, and the workloads that refer to any of them.
func (v *View) withTheirWorkloads(documents []*manifest.Document) map[toolhive.Ref]bool {
	refs := map[toolhive.Ref]bool{}
	for _, d := range documents {
		refs[toolhive.RefTo(d.Object)] = true
	}
	for _, w := range slices.Concat(v.All(toolhive.KindMCPServer), v.All(toolhive.KindRemoteProxy)) {
		for ref := range toolhive.ReferencesOfWorkload(w) {
			if refs[ref] {
				refs[toolhive.RefTo(w)] = true
			}
		}
	}
	return refs
}

// Servers returns the configurations of the vMCPs to judge.
func (v *View) Servers() []*resolve.Config {
	var configs []*resolve.Config
	for _, obj := range v.All(toolhive.KindVMCP) {
		server, ok := obj.(*toolhive.VirtualMCPServer)
		if ok && v.Covers(server.Name) {
			configs = append(configs, resolve.VMCP(v.Namespace, server))
		}
	}
	return configs
}

// SharedSettings returns the definitions, tool configs and policies to judge even if no vMCP uses them.
func (v *View) SharedSettings() []toolhive.Object {
	objects := slices.Concat(v.All(toolhive.KindDefinition), v.All(toolhive.KindToolConfig), v.All(toolhive.KindAuthzConfig))
	return slices.DeleteFunc(objects, func(obj toolhive.Object) bool { return v.only != nil && v.Documents[toolhive.RefTo(obj)] == nil })
}

// Groups returns the names of the groups that the view's workloads are in.
func (v *View) Groups() []string {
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

// usersOfConfigMap returns the vMCPs that take their policies from an object, which may be of any kind.
func (v *View) usersOfConfigMap(ref toolhive.Ref) []*toolhive.VirtualMCPServer {
	if ref.Kind != toolhive.KindConfigMap {
		return nil
	}
	var users []*toolhive.VirtualMCPServer
	for _, obj := range v.All(toolhive.KindVMCP) {
		server, _ := obj.(*toolhive.VirtualMCPServer)
		if key := authz.ConfigMapOf(server); key != nil && key.Name == ref.Name {
			users = append(users, server)
		}
	}
	return users
}

// Covers reports whether the vMCP of some name is judged in this view.
func (v *View) Covers(name string) bool { return v.only == nil || v.only[name] }
