package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// An arrival is how a file or a directory was come upon.
type arrival int

const (
	// walked is found below a directory that the user named.
	walked arrival = iota
	piped
	named
	// besideKustomization is read only if a kustomization lists it.
	besideKustomization
	// passedOver is hidden, a template, or below a kustomization that the user named. It is not read.
	passedOver
)

// A root is a file or a directory at which reading may start.
type root struct {
	*node
	how arrival
}

// A walker finds the roots in the paths that the user named.
type walker struct {
	graph   *graph
	roots   []root
	visited map[*node]bool
}

func (w *walker) add(path string) error {
	e := w.graph.tree.At(filepath.Clean(path))
	if e.Err != nil {
		return yamlfile.ErrorIn(e.Path, e.Err)
	}
	if kustomize.IsFile(path) {
		e = w.graph.tree.At(filepath.Dir(path))
	}
	n := w.graph.node(e)
	switch {
	case !n.IsDir():
		w.roots = append(w.roots, root{n, named})
		return nil
	case n.kustomization != nil:
		w.roots = append(w.roots, root{n, named})
		return w.walk(n, passedOver)
	default:
		return w.walk(n, walked)
	}
}

// walk makes a root of every kustomization, chart and manifest below a directory.
func (w *walker) walk(top *node, how arrival) error {
	if w.visited == nil {
		w.visited = map[*node]bool{}
	}
	w.visit(top, top, how)
	if top.err != nil {
		return yamlfile.ErrorIn(top.Path, top.err)
	}
	return nil
}

func (w *walker) visit(top, dir *node, how arrival) {
	if w.visited[dir] {
		return
	}
	w.visited[dir] = how == walked
	if dir.isChart() {
		w.roots = append(w.roots, root{dir, how})
		return
	}
	entries, err := os.ReadDir(dir.RealPath)
	dir.err = err
	if dir.kustomization != nil || err != nil {
		w.roots = append(w.roots, root{dir, how})
	}
	for _, entry := range entries {
		w.visitEntry(top, dir, entry, how)
	}
}

func (w *walker) visitEntry(top, dir *node, entry fs.DirEntry, how arrival) {
	name := entry.Name()
	isLink := entry.Type()&fs.ModeSymlink != 0
	mayBeManifest := tree.IsManifestName(name) || isTemplateName(name)
	switch {
	case name == ".git", name == "node_modules", kustomize.IsFile(name):
		return
	case !entry.IsDir() && !isLink && !mayBeManifest:
		return
	case w.graph.exclude.match(top.Path, filepath.Join(dir.Path, name)):
		return
	case isHidden(name):
		how = passedOver
	}
	e := dir.Child(name)
	switch {
	case e.IsDir() && isLink && (how == passedOver || top.IsWithin(e)):
		return // A link back up would lead out of what the user named.
	case e.IsDir():
		w.visit(top, w.graph.node(e), how)
		return
	case !mayBeManifest:
		return
	case isTemplateName(name):
		how = passedOver
	case dir.kustomization != nil && how == walked:
		how = besideKustomization
	}
	if n := w.graph.node(e); n.holds != 0 || n.err != nil {
		w.roots = append(w.roots, root{n, how})
	}
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// exclusions are the patterns of --exclude. They are known to be valid.
type exclusions []string

// match reports whether a pattern matches a path, its name, or its part below top.
func (x exclusions) match(top, path string) bool {
	return slices.ContainsFunc(x, func(pattern string) bool {
		below, _ := filepath.Rel(top, path)
		return slices.ContainsFunc([]string{filepath.Base(path), below, path}, func(candidate string) bool {
			matched, _ := filepath.Match(filepath.Clean(pattern), candidate)
			return matched
		})
	})
}

// matchOnTheWay reports whether a pattern matches a path below top, or a directory on the way to it.
func (x exclusions) matchOnTheWay(top, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if x.match(top, filepath.Join(top, path)) {
			return true
		}
	}
	return false
}
