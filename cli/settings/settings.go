// Package settings reads .vmcp-guard.yaml, in which a repository says once what flags
// would say on every run.
//
// A pull request can edit that file. So this package runs nothing and dials nothing,
// and it gives out no path that leads out of the checkout, or to anything but a plain file.
package settings

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// Name is the name of the file.
const Name = ".vmcp-guard.yaml"

// A File is a repository's settings. The zero value stands for no file, and sets nothing.
type File struct {
	// Path leads to the file from the directory in which the search began.
	Path      string
	Release   release.Release
	Levels    policy.Levels
	Exclude   []string
	Audiences []authz.Audience

	snapshot, guardrails value
	backends             []backend

	// start is the directory in which the search began, and files are the paths from there.
	start string
	files *tree.Tree
	// top is the root of the checkout, or without Git the file's own directory.
	top *tree.Entry
}

// A value is a text of the file, with its place.
type value struct {
	text string
	at   yamlfile.Position
}

// A backend is one entry of the key backends.
type backend struct {
	name   string
	source value
}

// Find reads the settings that hold in a directory: the nearest file in it, or above it
// within its Git checkout. The empty string stands for the current directory.
// Even with an error, the result tells whether there is a file.
func Find(start string) (*File, error) {
	files := tree.New(start, nil)
	dir := files.At(".")
	f := &File{start: start, files: files, top: dir.Checkout()}
	if f.top == nil {
		f.top = dir
	}
	for ; ; dir = dir.Child("..") {
		if _, err := os.Lstat(filepath.Join(dir.RealPath, Name)); !errors.Is(err, fs.ErrNotExist) {
			f.Path = filepath.Join(dir.Path, Name)
			return f, f.read()
		}
		if dir == f.top {
			return &File{}, nil
		}
	}
}

func (f *File) read() error {
	if err := f.requireSafe(f.Path); err != nil {
		return yamlfile.ErrorIn(f.Path, err)
	}
	data, err := f.files.At(f.Path).Text()
	if err != nil {
		return yamlfile.ErrorIn(f.Path, err)
	}
	return f.decode(data)
}

// Exists reports whether a file was found.
func (f *File) Exists() bool { return f.Path != "" }

// String returns the path to show to the user.
func (f *File) String() string { return filepath.ToSlash(f.Path) }

// Dir leads to the file's directory from the one in which the search began.
func (f *File) Dir() string { return filepath.Dir(f.Path) }

// Snapshot returns the path of the snapshot, which need not exist yet, or "" if the file names none.
func (f *File) Snapshot() (string, error) {
	if f.snapshot.text == "" {
		return "", nil
	}
	path, err := f.locate(f.snapshot)
	return f.fromHere(path), err
}

// Guardrails loads the guardrails. It returns nil if the file names none.
func (f *File) Guardrails() (*guardrail.Set, error) {
	if f.guardrails.text == "" {
		return nil, nil
	}
	path, err := f.locate(f.guardrails)
	if err != nil {
		return nil, err
	}
	data, err := f.files.At(path).Text()
	if err != nil {
		return nil, yamlfile.Errorf(f.guardrails.at, "cannot read the guardrails in %v", yamlfile.ErrorIn(path, err))
	}
	set, err := guardrail.Parse(data)
	if err != nil {
		return nil, yamlfile.ErrorIn(path, err)
	}
	if set == nil {
		return nil, yamlfile.Errorf(f.guardrails.at, "%s has no guardrails; to run with none, leave out this key", filepath.ToSlash(path))
	}
	return set, nil
}

// Backends returns the entries of the key backends, as values of --backend. They may run
// commands and dial addresses, so use them only when the user has asked for that.
func (f *File) Backends() ([]string, error) {
	var flags []string
	for _, b := range f.backends {
		source := b.source.text
		if scheme, rest, _ := strings.Cut(source, ":"); strings.EqualFold(scheme, "file") {
			path, err := f.locate(value{strings.TrimPrefix(rest, "//"), b.source.at})
			if err != nil {
				return nil, err
			}
			source = "file:" + f.fromHere(path)
		}
		flags = append(flags, b.name+"="+source)
	}
	return flags, nil
}

// NamesSnapshot reports whether the file has the key snapshot.
func (f *File) NamesSnapshot() bool { return f.snapshot.text != "" }

// NamesBackends reports whether the key backends has any entry.
func (f *File) NamesBackends() bool { return len(f.backends) > 0 }

// HasBackend reports whether the key backends has an entry for a backend.
func (f *File) HasBackend(namespace, name string) bool {
	return slices.ContainsFunc(f.backends, func(b backend) bool { return b.name == name || b.name == namespace+"/"+name })
}

// locate returns where a path of the file leads, from the directory in which the search began.
func (f *File) locate(written value) (string, error) {
	path := filepath.FromSlash(written.text)
	if filepath.IsAbs(path) {
		return "", yamlfile.Errorf(written.at, "%s must be relative to this file", text.Quote(written.text))
	}
	path = filepath.Join(f.Dir(), path)
	if err := f.requireSafe(path); err != nil {
		return "", yamlfile.Errorf(written.at, "cannot use %s: %v", text.Quote(written.text), err)
	}
	return path, nil
}

// fromHere turns a path from the start of the search into one from the current directory.
func (f *File) fromHere(path string) string { return filepath.Join(f.start, path) }

// requireSafe accepts a plain file of the checkout, and a place in the checkout where there is nothing yet.
// Git's own directory does not count, since it may hold a token.
func (f *File) requireSafe(path string) error {
	e := f.files.At(".").Child(path)
	existing, missing := e, ""
	for existing.Err != nil {
		if _, err := os.Lstat(existing.RealPath); err == nil {
			return errors.New("it is behind a symbolic link that leads nowhere")
		}
		missing = filepath.Join(filepath.Base(existing.RealPath), missing)
		existing = existing.Child("..")
	}
	segments := strings.Split(strings.ToLower(existing.From(f.top)+"/"+filepath.ToSlash(missing)), "/")
	switch {
	case !existing.IsWithin(f.top) || slices.Contains(segments, ".git"):
		return errors.New("it leads out of the checkout")
	case e.IsDir():
		return errors.New("it is a directory")
	case e.Err == nil && !e.IsFile():
		return tree.ErrNotRegular
	case e.Err != nil && !errors.Is(e.Err, fs.ErrNotExist):
		return errors.New(yamlfile.ErrorIn(path, e.Err).Problem)
	default:
		return nil
	}
}
