// Package manifest reads ToolHive's objects from files, directories and streams as
// Kustomize, Flux and Argo CD would, and remembers where each field was written.
// It never uses the network, and runs no other program.
//
// Reading has four steps. A walk finds the roots, and with them a graph of what includes
// and deploys what. A loader reads each root from as high up as it is deployed. A collector
// sorts what was read into units. Last, an account is given of all that was not read.
package manifest

import (
	"io"
	"sync"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// Stdin is the path that stands for standard input, and StdinName its name in a Position.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// A Position is a place in a file.
type Position = yamlfile.Position

// Options say how to read.
type Options struct {
	// Namespace is given to objects that have none.
	Namespace string
	// NamespaceIsGuess is set if the user did not choose it.
	NamespaceIsGuess bool
	// Exclude holds patterns of the names and paths that a walk leaves out. They also accept an Unread.
	Exclude []string
	// ExcludeIn holds more such patterns, which mean the same whichever paths are read.
	ExcludeIn Patterns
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
	// Unread are the parts that bear on ToolHive's objects, and that were not read.
	Unread []Unread
	// Notes are sentences about what else was left out or assumed.
	Notes []string
	// Tests are the files of tests that lie among the paths. They have not been read.
	Tests []*tree.Entry
}

// A Namespace is the objects that the files put in one namespace.
type Namespace struct {
	Name string
	// Shared are the documents that every variant has.
	Shared []*Document
	// Release is the ToolHive that the files install for all variants, if any.
	Release release.Release
	// Variants is empty unless some of the objects cannot be in one cluster together.
	Variants []Variant
}

// A Variant is one way in which a namespace is deployed, such as staging or production.
type Variant struct {
	// Name is the directory that sets it apart, or else its Key.
	Name string
	// Key is the path segments that set it apart. Two checkouts agree on it.
	Key string
	// Documents are those that it has beside the shared ones.
	Documents []*Document
	// Release is the ToolHive that the files install for it, if any.
	Release release.Release
}

// Read reads each path: a file, a directory, a Kustomize directory, or Stdin.
func Read(paths []string, options Options) (*Set, error) {
	g := newGraph(paths, options)
	if err := g.exclude.validate(); err != nil {
		return nil, err
	}
	a := &account{graph: g, said: map[string]bool{}}
	c := &collector{namespace: options.Namespace, isGuess: options.NamespaceIsGuess, account: a}
	l := &loader{graph: g, collector: c, account: a, unrestricted: options.Unrestricted, followed: map[deployment]bool{}}
	l.variables = sync.OnceValue(func() variableIndex { return indexVariables(g) })
	w := &walker{graph: g}
	for _, path := range paths {
		var err error
		if path == Stdin {
			err = l.readStream(options.Stdin)
		} else {
			err = w.add(path)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := l.readRoots(w.roots); err != nil {
		return nil, err
	}
	a.addRest(w.roots)
	c.noteAssumedNamespace()
	namespaces := sortIntoNamespaces(c.units, a)
	return &Set{namespaces, c.standalone, c.crds, a.unread, a.notes, w.tests}, nil
}
