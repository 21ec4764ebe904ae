// Package manifest reads ToolHive's objects from files, directories and streams as
// Kustomize, Flux and Argo CD would, and remembers where each field was written.
// It never uses the network, and runs no other program.
package manifest

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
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
	// Changes are read in place of the files that they change. It may be nil.
	Changes *Changes
	// Dir is the directory that relative paths start from. Empty means the current one.
	Dir string
}

// A Set is what some paths hold.
type Set struct {
	// Namespaces are sorted by name.
	Namespaces []Namespace
	// Standalone are configuration files of the vmcp command. Each is judged alone.
	Standalone []*Document
	// CRDs are the JSON of ToolHive's own, if the files have them.
	CRDs [][]byte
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
	// nodes holds every file and directory that has been looked at, by its real path.
	nodes map[string]*node
	// realPaths remembers where absolute paths lead, once links are followed.
	realPaths map[string]string
	// roots are the files and kustomizations at which reading may start.
	roots []root
	units []*unit
	// deployed holds the deployments that have been followed.
	deployed map[string]bool
	// variableSources is filled in when a Flux variable is first needed.
	variableSources map[variableRef][]variableSource
	noted           map[string]bool
}

func newReader(options Options) *reader {
	return &reader{
		Options: options, nodes: map[string]*node{}, realPaths: map[string]string{},
		deployed: map[string]bool{}, noted: map[string]bool{},
	}
}

// Read reads each path: a file, a directory, a Kustomize directory, or Stdin.
func Read(paths []string, options Options) (*Set, error) {
	for _, pattern := range options.Exclude {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("cannot exclude %q: %w", pattern, err)
		}
	}
	r := newReader(options)
	for _, path := range paths {
		if err := r.addPath(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	if err := r.readRoots(); err != nil {
		return nil, err
	}
	r.noteUnread()
	r.noteNamespaces()
	r.sortIntoNamespaces()
	return &r.Set, nil
}

func (r *reader) addPath(path string) error {
	if path == Stdin {
		data, err := readAll(r.Stdin)
		if err != nil {
			return fileError(StdinName, err)
		}
		return r.readData(r.newUnit(origin{path: []string{StdinName}}), &node{path: StdinName}, data, piped)
	}
	if isKustomization(path) {
		if file := r.node(path, r.absolute(path)); file.err != nil {
			return fileError(path, file.err)
		}
		path = filepath.Dir(path)
	}
	n := r.node(path, r.absolute(path))
	switch {
	case n.info == nil:
		return fileError(path, n.err)
	case !n.info.IsDir():
		r.roots = append(r.roots, root{n, named})
		return nil
	case n.kustomization != nil:
		r.roots = append(r.roots, root{n, named})
		return r.walk(n, true)
	default:
		return r.walk(n, false)
	}
}

func (r *reader) absolute(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func (r *reader) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !r.noted[note] {
		r.noted[note] = true
		r.Notes = append(r.Notes, note)
	}
}

// noteNamespaces warns of the usual reason for which a vMCP does not find its backends.
func (r *reader) noteNamespaces() {
	var documents []*Document
	for _, u := range r.units {
		documents = append(documents, u.documents...)
	}
	assumed := slices.IndexFunc(documents, func(d *Document) bool { return d.assumedNamespace })
	elsewhere := slices.IndexFunc(documents, func(d *Document) bool { return d.Object.GetNamespace() != r.Namespace })
	if assumed >= 0 && elsewhere >= 0 {
		r.note("Objects with no namespace, such as %s, were put in %q, apart from those in %q. Pass -n to choose theirs.",
			toolhive.RefTo(documents[assumed].Object), r.Namespace, documents[elsewhere].Object.GetNamespace())
	}
}
