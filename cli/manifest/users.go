package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// OtherUsers returns a function that names a kustomization which includes a file and
// lies outside some paths, or returns "". An edit to that file may be wrong for it.
// It searches the Git checkout, or failing that the current directory.
func OtherUsers(paths []string, options Options) func(file string) string {
	r := newReader(options)
	var named []*node
	search := sync.OnceFunc(func() {
		for _, path := range paths {
			if isKustomization(path) {
				path = filepath.Dir(path)
			}
			named = append(named, r.node(path, r.absolute(path)))
		}
		// What cannot be read is no user that we know of.
		_ = r.walk(r.checkoutOf(named[0]), false)
	})
	return func(path string) string {
		if path == "" {
			return ""
		}
		search()
		file := r.node(path, r.absolute(path))
		for _, dir := range file.above() {
			isTop := dir.kustomization != nil && (!dir.listed || len(dir.deployedBy) > 0)
			if isTop && dir.realPath != filepath.Dir(file.realPath) && !wasRead(dir, named) {
				return dir.shown()
			}
		}
		return ""
	}
}

// wasRead reports whether a kustomization is below a named path, or is included or deployed from there.
func wasRead(dir *node, named []*node) bool {
	leadingHere := dir.reachable(func(n *node) []*node { return slices.Concat(n.includedBy, n.deployedBy) })
	return slices.ContainsFunc(leadingHere, func(n *node) bool {
		return slices.ContainsFunc(named, func(top *node) bool {
			return n == top || top.kustomization == nil && isWithin(n.realPath, top.realPath)
		})
	})
}

func (r *reader) checkoutOf(n *node) *node {
	for up := "."; ; up = filepath.Join(up, "..") {
		dir := filepath.Join(n.realPath, up)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return r.child(n, up)
		}
		if filepath.Dir(dir) == dir {
			break
		}
	}
	if current := r.node(".", r.absolute(".")); isWithin(n.realPath, current.realPath) && filepath.Dir(current.realPath) != current.realPath {
		return current
	}
	return r.child(n, "..")
}
