package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A node is a file or a directory. Nodes form a graph of what includes and deploys
// what, which tells the few things that are worth building from the rest.
type node struct {
	// path is its name for the user, and realPath is its one name on the disk.
	path, realPath string
	// info is nil if it does not exist.
	info fs.FileInfo
	// err says why it cannot be read.
	err   error
	holds content

	// kustomization is set for a directory that has one.
	kustomization *kustomization
	// includes are the resources and components of a kustomization, or the entries
	// of a plain directory that is deployed.
	includes   []*node
	includedBy []*node
	// listed is set if a kustomization names it, even as a patch.
	listed bool
	// deployers are those that a file holds, as they are written.
	deployers []*deployer
	// deployedBy are the files whose deployers point at it.
	deployedBy []*node

	// text is kept only for a file that holds something wanted.
	text []byte
	// sources are a file's mappings, once they have been asked for.
	sources []*source

	// switchedOff is set if only something that is not deployed leads to it.
	switchedOff bool

	scanned, expanded, walked, read bool
}

func (n *node) shown() string { return filepath.ToSlash(n.path) }
func (n *node) isDir() bool   { return n.info != nil && n.info.IsDir() }

// node returns the node at an absolute path, which the user knows by another.
// It reads the kustomization of a directory, and all that this includes.
func (r *reader) node(path, abs string) *node {
	realPath, info, err := r.resolve(abs)
	if known := r.nodes[realPath]; known != nil {
		return known
	}
	n := &node{path: path, realPath: realPath, info: info, err: err}
	r.nodes[realPath] = n
	if n.isDir() {
		r.loadKustomization(n)
	}
	return n
}

// child returns the node at a path that is relative to a directory.
func (r *reader) child(dir *node, path string) *node {
	if filepath.IsAbs(path) {
		return r.node(path, path)
	}
	return r.node(filepath.Join(dir.path, path), filepath.Join(dir.realPath, path))
}

// resolve follows the links in an absolute path, at the cost of one system call for most.
func (r *reader) resolve(abs string) (realPath string, info fs.FileInfo, err error) {
	if known := r.nodes[abs]; known != nil {
		return abs, known.info, known.err
	}
	dir := filepath.Dir(abs)
	realDir, known := r.realPaths[dir]
	if !known {
		realDir = dir
		if dir != abs {
			realDir, _, _ = r.resolve(dir)
		}
		r.realPaths[dir] = realDir
	}
	realPath = filepath.Join(realDir, filepath.Base(abs))
	info, err = os.Lstat(realPath)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return realPath, info, err
	}
	info, err = os.Stat(realPath)
	// A link such as /dev/stdin can be opened, and yet leads to no path.
	if target, linkErr := filepath.EvalSymlinks(realPath); linkErr == nil {
		realPath = target
	}
	return realPath, info, err
}

// scan finds out what a file holds.
func (r *reader) scan(n *node) {
	if n.scanned || n.isDir() {
		return
	}
	n.scanned = true
	text, err := r.textOf(n)
	if err != nil {
		n.err = err
		if errors.Is(err, errTooLarge) && largeFileMentionsToolHive(n.realPath) {
			n.mark(hasObjects)
		}
		return
	}
	n.mark(contentOf(text))
	if n.holds.has(inherited) {
		n.text = text
	}
	if n.holds.has(hasDeployers) {
		r.linkDeployers(n)
	}
}

// mark records what a node holds, on it and on all that lead to it.
func (n *node) mark(c content) {
	if n.holds&c == c {
		return
	}
	n.holds |= c
	for _, parent := range n.includedBy {
		parent.mark(c & inherited)
	}
	if c.has(wanted) {
		for _, file := range n.deployedBy {
			file.mark(deploysWanted)
		}
	}
}

func (r *reader) include(parent, child *node) {
	parent.includes = append(parent.includes, child)
	child.includedBy = append(child.includedBy, parent)
	r.scan(child)
	parent.mark(child.holds & inherited)
}

// expand makes a plain directory include its manifests and its directories, as a deployer does.
func (r *reader) expand(dir *node) {
	if dir.expanded || dir.kustomization != nil || !dir.isDir() || r.chartOf(dir) != nil {
		return
	}
	dir.expanded = true
	entries, _ := os.ReadDir(dir.realPath) // A directory that cannot be read deploys nothing.
	for _, entry := range entries {
		name := entry.Name()
		if isHidden(name) || !entry.IsDir() && !isManifestName(name) {
			continue
		}
		child := r.child(dir, name)
		if !r.excluded("", child.path) {
			r.include(dir, child)
			r.expand(child)
		}
	}
}

// reachable returns n and all that next leads to from it, each once.
func (n *node) reachable(next func(*node) []*node) []*node {
	found := []*node{n}
	seen := map[*node]bool{n: true}
	for i := 0; i < len(found); i++ {
		for _, other := range next(found[i]) {
			if !seen[other] {
				seen[other] = true
				found = append(found, other)
			}
		}
	}
	return found
}

// below returns n and all that it includes.
func (n *node) below() []*node { return n.reachable(func(n *node) []*node { return n.includes }) }

// above returns n and all that include it.
func (n *node) above() []*node { return n.reachable(func(n *node) []*node { return n.includedBy }) }

// isDeployed reports whether a deployer points at n, or at something that includes it.
func (n *node) isDeployed() bool {
	return slices.ContainsFunc(n.above(), func(n *node) bool { return len(n.deployedBy) > 0 })
}
