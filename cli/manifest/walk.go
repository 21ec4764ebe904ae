package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A walker looks through one directory that the user named.
type walker struct {
	*reader
	top *node
}

// walk makes a root of every kustomization and manifest below a directory. If they
// are bystanders, they are not read, and those that may hold a vMCP get a note.
func (r *reader) walk(top *node, bystanders bool) error {
	how := walked
	if bystanders {
		how = passedOver
	}
	return walker{r, top}.visit(top, how)
}

func (w walker) visit(dir *node, how arrival) error {
	if dir.walked {
		return nil
	}
	dir.walked = how == walked
	if dir.kustomization != nil || w.chartOf(dir) != nil {
		w.roots = append(w.roots, root{dir, how})
	}
	if w.chartOf(dir) != nil {
		return nil
	}
	entries, err := os.ReadDir(dir.realPath)
	if err != nil && dir == w.top {
		return fileError(dir.path, err)
	}
	if err != nil {
		w.note("%v, so it was not checked.", fileError(dir.path, err))
	}
	for _, entry := range entries {
		if err := w.visitEntry(dir, entry, how); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) visitEntry(dir *node, entry fs.DirEntry, how arrival) error {
	name := entry.Name()
	isLink := entry.Type()&fs.ModeSymlink != 0
	switch {
	case name == ".git", name == "node_modules", isKustomization(name):
		return nil
	case !entry.IsDir() && !isLink && !isManifestName(name) && !isTemplateName(name):
		return nil
	case w.excluded(w.top.path, filepath.Join(dir.path, name)):
		return nil
	case isHidden(name):
		how = passedOver
	}
	n := w.child(dir, name)
	switch {
	case n.isDir() && isLink && (how == passedOver || isWithin(w.top.realPath, n.realPath)):
		return nil // A link back up would lead out of what the user named.
	case n.isDir():
		return w.visit(n, how)
	case isTemplateName(name):
		how = passedOver
	case !isManifestName(name):
		return nil
	case dir.kustomization != nil && how == walked:
		how = besideKustomization
	}
	w.scan(n)
	if n.holds != 0 || n.err != nil {
		w.roots = append(w.roots, root{n, how})
	}
	return nil
}

// isWithin reports whether an absolute path is dir, or lies below it.
func isWithin(path, dir string) bool {
	below, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(below)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func isManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// isTemplateName reports whether some other program may make manifests of the file.
func isTemplateName(name string) bool {
	extensions := []string{".j2", ".jinja", ".tpl", ".tmpl", ".gotmpl", ".template", ".jsonnet", ".libsonnet", ".cue", ".tf"}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// excluded reports whether --exclude matches a path, its name, or its part below top.
func (r *reader) excluded(top, path string) bool {
	if len(r.Exclude) == 0 {
		return false
	}
	below, _ := filepath.Rel(top, path)
	for _, pattern := range r.Exclude {
		for _, candidate := range []string{filepath.Base(path), below, path} {
			// Read has checked the pattern.
			if matched, _ := filepath.Match(filepath.Clean(pattern), candidate); matched {
				return true
			}
		}
	}
	return false
}
