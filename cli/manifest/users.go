package manifest

import (
	"path/filepath"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

// OtherUsers returns a function that names a kustomization which includes a file and
// lies outside some paths, or returns "". An edit to that file may be wrong for it.
// It searches the Git checkout, or failing that the current directory.
func OtherUsers(paths []string, options Options) func(file string) string {
	g := newGraph(paths, options)
	var named []*node
	search := sync.OnceFunc(func() {
		for _, path := range paths {
			if kustomize.IsFile(path) {
				path = filepath.Dir(path)
			}
			named = append(named, g.node(g.tree.At(path)))
		}
		// What cannot be read is no user that we know of.
		_ = (&walker{graph: g}).walk(g.node(surroundings(g.tree, named[0].Entry)), walked)
	})
	return func(path string) string {
		if path == "" {
			return ""
		}
		search()
		file := g.node(g.tree.At(path))
		for _, dir := range file.above() {
			isTop := dir.kustomization != nil && (!dir.listed || len(dir.deployedBy) > 0)
			if isTop && dir.Entry != file.Child("..") && !wasRead(dir, named) {
				return dir.Name()
			}
		}
		return ""
	}
}

// wasRead reports whether a kustomization is below a named path, or is included or deployed from there.
func wasRead(dir *node, named []*node) bool {
	return slices.ContainsFunc(dir.leadingHere(), func(n *node) bool {
		return slices.ContainsFunc(named, func(top *node) bool {
			return n == top || top.kustomization == nil && n.IsWithin(top.Entry)
		})
	})
}

// surroundings returns the Git checkout that an entry is in, or else the current
// directory if that has the entry, or else the entry's parent.
func surroundings(t *tree.Tree, e *tree.Entry) *tree.Entry {
	if checkout := e.Checkout(); checkout != nil {
		return checkout
	}
	if current := t.At("."); e.IsWithin(current) && current.Child("..") != current {
		return current
	}
	return e.Child("..")
}
