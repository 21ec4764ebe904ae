package manifest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/atomicfile"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/yamledit"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Changes are edits to files that have not been written yet. The zero value has none.
// An edit changes only the text of its field, so comments, order, quoting, anchors,
// the encoding and the line ends all stay.
type Changes struct {
	// files are keyed by their real paths.
	files map[string]FileChange
}

// A FileChange is one file before and after its edits.
type FileChange struct {
	// Path names the file as the user knows it.
	Path          string
	Before, After []byte
}

// Clone returns changes that can be added to without changing c.
func (c *Changes) Clone() *Changes { return &Changes{maps.Clone(c.files)} }

// edited returns the bytes of each changed file, by its real path. C may be nil.
func (c *Changes) edited() map[string][]byte {
	if c == nil {
		return nil
	}
	files := map[string][]byte{}
	for realPath, file := range c.files {
		files[realPath] = file.After
	}
	return files
}

// Files returns the files that change, sorted by path, with their content as UTF-8.
func (c *Changes) Files() []FileChange {
	var files []FileChange
	for _, file := range c.files {
		files = append(files, FileChange{file.Path, yamlfile.Decode(file.Before), yamlfile.Decode(file.After)})
	}
	slices.SortFunc(files, func(a, b FileChange) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// Write replaces the files, as atomicfile.Write does. Named are the paths that were read.
func (c *Changes) Write(ctx context.Context, named []string) error {
	var files []atomicfile.File
	for realPath, file := range c.files {
		files = append(files, atomicfile.File{Name: file.Path, Path: realPath, Before: file.Before, After: file.After})
	}
	slices.SortFunc(files, func(a, b atomicfile.File) int { return cmp.Compare(a.Name, b.Name) })
	return atomicfile.Write(ctx, named, files...)
}

// Annotation returns the edit that sets an annotation in the file that defines a document. Under
// Kustomize, that is the patch which sets the annotation now, if one does, and otherwise the base.
func Annotation(d *Document, key, value string) (DocumentEdit, error) {
	encoded, err := json.Marshal(value)
	place := toolhive.Place{Object: toolhive.RefTo(d.Object), Path: toolhive.AnnotationsPath.Child(key)}
	return DocumentEdit{d, finding.Edit{Op: finding.OpSet, Place: place, Value: encoded}}, err
}

// A DocumentEdit is an edit to the object of a document.
type DocumentEdit struct {
	Document *Document
	finding.Edit
}

// Apply makes all of the edits, or none. Its error is a clause that says why not.
func (c *Changes) Apply(edits ...DocumentEdit) error {
	var files []yamlfile.File
	byDocument := map[yamlfile.File]map[int][]finding.Edit{}
	for _, edit := range edits {
		s, located, err := edit.locate()
		if err != nil {
			return err
		}
		if byDocument[s.File] == nil {
			files = append(files, s.File)
			byDocument[s.File] = map[int][]finding.Edit{}
		}
		byDocument[s.File][s.Index] = append(byDocument[s.File][s.Index], located)
	}
	edited := &Changes{map[string]FileChange{}}
	for _, target := range files {
		file, err := c.current(edited, target)
		if err != nil {
			return err
		}
		indexes := slices.Sorted(maps.Keys(byDocument[target]))
		file.After, err = yamlfile.EditDocuments(target, file.After, indexes, func(index int, text []byte) ([]byte, error) {
			return yamledit.Apply(text, byDocument[target][index]...)
		})
		if err != nil {
			return err
		}
		edited.files[target.RealPath] = file
	}
	if c.files == nil {
		c.files = map[string]FileChange{}
	}
	for realPath, file := range edited.files {
		c.files[realPath] = file
		if bytes.Equal(file.Before, file.After) {
			delete(c.files, realPath)
		}
	}
	return nil
}

// current returns a file with the changes so far: those of pending, or else those of c.
func (c *Changes) current(pending *Changes, file yamlfile.File) (FileChange, error) {
	for _, changes := range []*Changes{pending, c} {
		if change, found := changes.files[file.RealPath]; found {
			return change, nil
		}
	}
	data, err := os.ReadFile(file.RealPath)
	return FileChange{file.Name, data, data}, err
}

// locate returns the mapping that an edit belongs in, and the edit with paths from the top of its YAML document.
func (e DocumentEdit) locate() (*yamlfile.Mapping, finding.Edit, error) {
	d, edit := e.Document, e.Edit
	s := d.sourceToEdit(edit)
	switch {
	case s == nil:
		return nil, edit, errors.New("the value comes from an inline patch, a transformer or a variable")
	case s.File.RealPath == "":
		return nil, edit, errors.New("the object is not in a file")
	case s.Fields["sops"] != nil:
		return nil, edit, errors.New("the file is encrypted, and an edit would break its checksum")
	case d.Field(edit.Place.Path) == nil || edit.To != nil && d.Field(edit.To) == nil:
		return nil, edit, errors.New("a configuration file of the vmcp command has no such field")
	}
	edit.Place.Path = join(s.Within, d.Field(edit.Place.Path))
	if edit.To != nil {
		edit.To = join(s.Within, d.Field(edit.To))
	}
	return s, edit, nil
}

func join(outer, inner *toolhive.Path) *toolhive.Path {
	for _, segment := range inner.Segments() {
		outer = outer.Then(segment)
	}
	return outer
}

// sourceToEdit returns the base or the patch that has the last word on an edit's field, or nil.
func (d *Document) sourceToEdit(edit finding.Edit) *yamlfile.Mapping {
	sources := d.sources()
	// A patch replaces a list whole, so a new key in an item belongs where the item is.
	path := edit.Place.Path
	for path.InList() && d.Value(path) == nil {
		path = path.Parent()
	}
	final := d.Value(path)
	if final == nil || d.Standalone {
		return sources[0]
	}
	for _, s := range slices.Backward(sources) {
		written := yamlfile.ValueAt(s.JSON, path)
		if yamlfile.Same(written, final) || written != nil && isCollection(final) {
			return s
		}
	}
	return nil
}

func isCollection(value jsontext.Value) bool { return value.Kind() == '[' || value.Kind() == '{' }

// File returns the path of the file that the edit would change, or "".
func (e DocumentEdit) File() string {
	s := e.Document.sourceToEdit(e.Edit)
	if s == nil || s.File.RealPath == "" {
		return ""
	}
	return s.File.Name
}
