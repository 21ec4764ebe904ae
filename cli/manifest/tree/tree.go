// Package tree gives safe access to the files of a repository. It has one Entry for each
// file or directory, by however many paths and links that is reached.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// ErrNotRegular refuses a file that could block for ever.
var ErrNotRegular = errors.New("it is a pipe or a device, not a file")

// A Tree holds the entries that have been looked at.
type Tree struct {
	dir     string
	edited  map[string][]byte
	entries map[string]*Entry
}

// New returns a tree whose relative paths start from dir. Edited holds, by real path,
// the bytes to read in place of a file's own.
func New(dir string, edited map[string][]byte) *Tree {
	return &Tree{dir, edited, map[string]*Entry{}}
}

// An Entry is a file or a directory, which need not exist.
type Entry struct {
	// Path is the first name by which it was reached, and RealPath is its one name on the disk.
	Path, RealPath string
	// Info is nil if it does not exist, and Err then says why.
	Info fs.FileInfo
	Err  error

	tree     *Tree
	contents *yamlfile.Contents
}

// At returns the entry at a path.
func (t *Tree) At(path string) *Entry {
	located := path
	if !filepath.IsAbs(path) {
		located = filepath.Join(t.dir, path)
	}
	if abs, err := filepath.Abs(located); err == nil {
		located = abs
	}
	return t.entry(path, located)
}

// Child returns the entry at a path that is absolute, or relative to e.
func (e *Entry) Child(path string) *Entry {
	if filepath.IsAbs(path) {
		return e.tree.entry(path, path)
	}
	return e.tree.entry(filepath.Join(e.Path, path), filepath.Join(e.RealPath, path))
}

func (t *Tree) entry(path, abs string) *Entry {
	if known := t.entries[abs]; known != nil {
		return known
	}
	e := &Entry{Path: path, RealPath: abs, tree: t}
	e.Info, e.Err = os.Stat(abs)
	// A link such as /dev/stdin can be opened, and yet leads to no path.
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		e.RealPath = target
	}
	if t.entries[e.RealPath] == nil {
		t.entries[e.RealPath] = e
	}
	return t.entries[e.RealPath]
}

// Name returns the path to show to the user.
func (e *Entry) Name() string { return filepath.ToSlash(e.Path) }

// IsDir reports whether it is a directory.
func (e *Entry) IsDir() bool { return e.Info != nil && e.Info.IsDir() }

// IsFile reports whether it is a regular file.
func (e *Entry) IsFile() bool { return e.Info != nil && e.Info.Mode().IsRegular() }

// IsWithin reports whether it is dir, or lies below it.
func (e *Entry) IsWithin(dir *Entry) bool { return filepath.IsLocal(e.From(dir)) }

// From returns the path that leads to it from dir.
func (e *Entry) From(dir *Entry) string {
	path, err := filepath.Rel(dir.RealPath, e.RealPath)
	if err != nil {
		return e.RealPath
	}
	return filepath.ToSlash(path)
}

// Ancestors returns the directories above it, the nearest first, but not the root of the disk.
// They end at the root of its Git checkout, if it is in one.
func (e *Entry) Ancestors() []*Entry {
	var dirs []*Entry
	for dir := e.Child(".."); dir != dir.Child(".."); dir = dir.Child("..") {
		dirs = append(dirs, dir)
		if dir.isCheckout() {
			break
		}
	}
	return dirs
}

// Checkout returns the root of the Git checkout that it is or lies in, or nil.
func (e *Entry) Checkout() *Entry {
	for _, dir := range append([]*Entry{e}, e.Ancestors()...) {
		if dir.isCheckout() {
			return dir
		}
	}
	return nil
}

func (e *Entry) isCheckout() bool { return e.Child(".git").Info != nil }

// Text returns the text of a regular file. It opens nothing else.
func (e *Entry) Text() ([]byte, error) {
	switch {
	case e.Err != nil:
		return nil, e.Err
	case e.IsDir():
		return nil, errors.New("it is a directory")
	case !e.IsFile():
		return nil, ErrNotRegular
	case e.Info.Size() > yamlfile.MaxFileBytes:
		return nil, yamlfile.ErrTooLarge
	}
	if edited := e.tree.edited[e.RealPath]; edited != nil {
		return yamlfile.Decode(edited), nil
	}
	if e.Info.Size() == 0 {
		return nil, nil // The files of /proc have no size, and some of them never end.
	}
	data, err := os.ReadFile(e.RealPath)
	return yamlfile.Decode(data), err
}

// File returns the entry's names.
func (e *Entry) File() yamlfile.File { return yamlfile.File{Name: e.Name(), RealPath: e.RealPath} }

// Contents parses a file, once. One that cannot be read has none.
func (e *Entry) Contents() yamlfile.Contents {
	if e.contents == nil {
		text, _ := e.Text()
		e.contents = new(yamlfile.Parse(e.File(), text))
	}
	return *e.contents
}

// IsManifestName reports whether a file's name says that it is YAML or JSON.
func IsManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// Reachable returns start and all that next leads to from it, each once.
func Reachable[T comparable](start T, next func(T) []T) []T {
	found := []T{start}
	seen := map[T]bool{start: true}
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
