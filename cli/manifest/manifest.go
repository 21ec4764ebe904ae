// Package manifest reads ToolHive's objects from files, directories, Kustomize
// directories and streams, and remembers where each field was written.
// It never uses the network, and runs no other program.
package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// Stdin is the path that stands for standard input, and StdinName its name in a Position.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// Options say how to read.
type Options struct {
	// Namespace is given to objects that have none.
	Namespace string
	// Exclude holds patterns of names and paths that a directory's walk leaves out.
	Exclude []string
	// Unrestricted lets a kustomization read files outside its own directory.
	Unrestricted bool
	Stdin        io.Reader
}

// A Set is what some paths hold.
type Set struct {
	// Variants has at least one item.
	Variants []Variant
	// CRDs are ToolHive's own, if the files have them.
	CRDs []crd.CRD
	// Notes are sentences about what was left out or assumed.
	Notes []string
}

// A Position is a place in a file. Line and Column count from 1, and are 0 if unknown.
type Position struct {
	File   string `json:"file,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// An Error is a fault in a file.
type Error struct {
	Position
	Problem string
}

func (e *Error) Error() string { return e.String() + ": " + e.Problem }

type reader struct {
	Options
	Set
	units []*unit
	// seen holds the absolute paths of the files and kustomizations already read.
	seen map[string]bool
}

// Read reads each path: a file, a directory, a Kustomize directory, or Stdin.
func Read(paths []string, options Options) (*Set, error) {
	for _, pattern := range options.Exclude {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("cannot exclude %q: %w", pattern, err)
		}
	}
	r := &reader{Options: options, seen: map[string]bool{}}
	for _, path := range paths {
		if err := r.readPath(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	var err error
	r.Variants, err = r.variants()
	r.noteNamespaces()
	return &r.Set, err
}

func (r *reader) readPath(path string) error {
	if path == Stdin {
		data, err := io.ReadAll(r.Stdin)
		if err != nil {
			return fmt.Errorf("reading standard input: %w", err)
		}
		return r.readData(r.unit(StdinName, ""), StdinName, data, piped)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileError(path, err)
	case isKustomization(path):
		return r.build(filepath.Dir(path), filepath.Dir(path))
	case !info.IsDir():
		return r.readFile(path, filepath.Dir(path), named)
	case kustomizationIn(path) != "":
		return r.build(path, path)
	default:
		return r.walk(path)
	}
}

// first reports whether a path is new to the reader.
func (r *reader) first(path string) bool {
	path = absolute(path)
	defer func() { r.seen[path] = true }()
	return !r.seen[path]
}

func (r *reader) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// noteNamespaces warns of the usual reason for which a vMCP does not find its backends.
func (r *reader) noteNamespaces() {
	var assumed, elsewhere *Document
	for _, u := range r.units {
		for _, d := range u.documents {
			if d.assumedNamespace && assumed == nil {
				assumed = d
			} else if d.Object.GetNamespace() != r.Namespace {
				elsewhere = d
			}
		}
	}
	if assumed != nil && elsewhere != nil {
		r.note("Objects with no namespace, such as %s, were put in %q, apart from those in %q. Pass -n to choose theirs.",
			toolhive.RefTo(assumed.Object), r.Namespace, elsewhere.Object.GetNamespace())
	}
}

// absolute returns the one name that a file has, however it was reached.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
