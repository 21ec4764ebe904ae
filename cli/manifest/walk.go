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
	// tests are the files of vmcp-guard test. They are no manifests.
	tests []*tree.Entry
}

// IsTestName reports whether a file's name says that it holds tests.
func IsTestName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".vmcp-test.yaml") || strings.HasSuffix(name, ".vmcp-test.yml")
}

func (w *walker) addTest(e *tree.Entry) {
	if !slices.Contains(w.tests, e) {
		w.tests = append(w.tests, e)
	}
}

// addTestsOfChart finds the tests in a chart, whose other files are not read.
func (w *walker) addTestsOfChart(top, chart *node) {
	for _, file := range filesOfChart(chart.Entry) {
		if IsTestName(file.Path) && !w.graph.exclude.matchPath(file.Path, top.Path) {
			w.addTest(file)
		}
	}
}

func (w *walker) add(path string) error {
	e := w.graph.tree.At(filepath.Clean(path))
	if e.Err != nil {
		return yamlfile.ErrorIn(e.Path, e.Err)
	}
	if IsTestName(path) && !e.IsDir() {
		w.addTest(e)
		return nil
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
		w.addTestsOfChart(top, dir)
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
	case IsNeverRead(name), kustomize.IsFile(name):
		return
	case !entry.IsDir() && !isLink && !mayBeManifest:
		return
	case w.graph.exclude.matchPath(filepath.Join(dir.Path, name), top.Path):
		return
	case strings.HasPrefix(name, "."):
		how = passedOver
	}
	e := dir.Child(name)
	switch {
	case e.IsDir() && isLink && (how == passedOver || top.IsWithin(e)):
		return // A link back up would lead out of what the user named.
	case e.IsDir():
		w.visit(top, w.graph.node(e), how)
		return
	case IsTestName(name):
		w.addTest(e)
		return
	case !tree.IsManifestName(name) && !isTemplateOfUse(e):
		return
	}
	n := w.graph.node(e)
	if n.isTemplate {
		how = passedOver
	} else if dir.kustomization != nil && how == walked {
		how = besideKustomization
	}
	if n.holds != 0 || n.err != nil || n.templated != nil {
		w.roots = append(w.roots, root{n, how})
	}
}

// IsNeverRead reports whether a directory of that name is skipped, wherever it is.
func IsNeverRead(name string) bool {
	return name == ".git" || name == "node_modules" || name == "site-packages"
}
