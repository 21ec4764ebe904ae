// Package snapshot is the file that carries backends' tool lists to a place with no cluster.
// It holds no address, header, setting or time, so it changes only when a backend does.
package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	format = "vmcp-guard-snapshot"
	// Version is the newest format. Every release reads all earlier ones.
	Version = 3
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type file struct {
	header   `json:",inline"`
	Backends []*Backend `json:"backends"`
}

// fileVersion1 has an entry for each backend, and no digest of its settings.
type fileVersion1 struct {
	Backends []*struct {
		Key     `json:",inline"`
		Backend `json:",inline"`
	} `json:"backends"`
}

// A Snapshot holds tool lists. The zero value is empty.
type Snapshot struct {
	Backends []*Backend
}

// A Key names a backend. A static one has no Kind, and Server is the vMCP that lists it.
type Key struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Kind      toolhive.Kind `json:"kind,omitzero"`
	Server    string        `json:"server,omitzero"`
}

// KeyOf returns the key of b.
func KeyOf(b *resolve.Backend) Key {
	if b.Workload == nil {
		return Key{Namespace: b.Namespace, Name: b.Name, Server: b.Place.Object.Name}
	}
	return Key{Namespace: b.Namespace, Name: b.Name, Kind: b.Place.Object.Kind}
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Server, b.Server))
}

// A Backend is one saved tool list.
type Backend struct {
	// ListedAs are the backends that gave this list, sorted.
	ListedAs []Key `json:"listedAs"`
	// Image is what an MCPServer ran when it was listed.
	Image string `json:"image,omitzero"`
	// Spec is the digest of the backend's settings. An entry that comes from version 2
	// has that version's digest in Settings instead, and one from version 1 has neither.
	Spec     string `json:"spec,omitzero"`
	Settings string `json:"settings,omitzero"`
	// Unfilled is set if Spec is of settings that had a placeholder.
	Unfilled bool               `json:"unfilled,omitzero"`
	Through  catalog.ToolConfig `json:"through,omitzero"`
	Notes    []string           `json:"notes,omitempty"`
	// Conversation is empty in an entry that comes from before version 3.
	catalog.Conversation `json:",inline"`
	// Unannounced is set if the backend has tools for which a vMCP never asks.
	Unannounced bool `json:"unannounced,omitzero"`
	// Ambiguous are the names under which the backend listed different tools.
	Ambiguous []string       `json:"ambiguous,omitempty"`
	Tools     jsontext.Value `json:"tools"`

	catalog catalog.Catalog
}

// Catalog returns what the backend listed, as last known.
func (e *Backend) Catalog() catalog.Catalog { return e.catalog }

// tool is what is kept of a tool. Icons and _meta are dropped: no check reads them, and they can hold anything.
type tool struct {
	Name         string         `json:"name"`
	Title        jsontext.Value `json:"title,omitzero"`
	Description  jsontext.Value `json:"description,omitzero"`
	Annotations  catalog.Hints  `json:"annotations,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
}

// NewBackend records a catalog whose tools have Raw.
func NewBackend(b *resolve.Backend, identity Identity, c catalog.Catalog) (*Backend, error) {
	e := &Backend{
		ListedAs: []Key{KeyOf(b)}, Image: identity.Image, Spec: identity.spec.sum, Unfilled: identity.spec.unfilled,
		Through: c.Through, Notes: c.Notes, Conversation: c.Conversation, Unannounced: c.Unannounced, catalog: c,
	}
	tools := make([]tool, len(c.Tools))
	for i, listed := range c.Tools {
		raw := jsontext.Value(listed.Raw)
		err := raw.Format(jsonutil.Lenient, jsontext.ReorderRawObjects(true))
		err = errors.Join(err, json.Unmarshal(raw, &tools[i], jsonutil.Lenient))
		if err != nil {
			return nil, fmt.Errorf("saving tool %s of %s: %w", text.Quote(listed.Name), text.Quote(b.Name), err)
		}
		// Of tools that share a name, only what they agree on is kept.
		if listed.Ambiguous {
			e.Ambiguous = append(e.Ambiguous, listed.Name)
			tools[i].Annotations = listed.Hints
			if listed.Input == "" && listed.Output == "" {
				tools[i].InputSchema = nil
				tools[i].OutputSchema = nil
			}
		}
	}
	var err error
	e.Tools, err = json.Marshal(tools, jsonutil.Lenient)
	return e, err
}

// SameTools reports whether two entries have the same list, under the same tool config.
func (e *Backend) SameTools(other *Backend) bool {
	mine, theirs := e.Tools.Clone(), other.Tools.Clone()
	err := errors.Join(mine.Canonicalize(jsonutil.Lenient), theirs.Canonicalize(jsonutil.Lenient))
	return err == nil && bytes.Equal(mine, theirs) && sameToolConfig(e.Through, other.Through) &&
		e.Unannounced == other.Unannounced && e.FailedList == other.FailedList &&
		(e.Announced == other.Announced || !e.Announced.Known() || !other.Announced.Known())
}

func sameToolConfig(a, b catalog.ToolConfig) bool {
	return slices.Equal(a.Allow, b.Allow) && maps.Equal(a.Rename, b.Rename)
}

// sameVersion reports whether two entries are the same list, of the same image and settings.
func (e *Backend) sameVersion(other *Backend) bool {
	return e.Image == other.Image && e.Spec == other.Spec && e.Settings == other.Settings && e.SameTools(other)
}

// Without returns the entries that another snapshot lacks.
func (s *Snapshot) Without(other *Snapshot) []*Backend {
	return slices.DeleteFunc(slices.Clone(s.Backends), func(e *Backend) bool { return slices.ContainsFunc(other.Backends, e.sameVersion) })
}

// Add stores a list once, however many backends gave it.
func (s *Snapshot) Add(e *Backend) {
	for _, other := range s.Backends {
		if other.sameVersion(e) && other.Conversation == e.Conversation {
			other.ListedAs = slices.Concat(other.ListedAs, e.ListedAs)
			slices.SortFunc(other.ListedAs, compareKeys)
			other.ListedAs = slices.Compact(other.ListedAs)
			return
		}
	}
	s.Backends = append(s.Backends, new(*e))
}

// Encode returns the file's content.
func (s *Snapshot) Encode() ([]byte, error) {
	f := file{header{format, Version}, slices.Clone(s.Backends)}
	slices.SortStableFunc(f.Backends, func(a, b *Backend) int {
		return cmp.Or(compareKeys(a.ListedAs[0], b.ListedAs[0]), cmp.Compare(a.Image, b.Image), cmp.Compare(a.Spec, b.Spec), cmp.Compare(a.Settings, b.Settings))
	})
	data, err := json.Marshal(f, jsonutil.Lenient, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// Decode reads a file's content, in any version up to Version.
func Decode(data []byte) (*Snapshot, error) {
	var h header
	err := json.Unmarshal(data, &h)
	switch {
	case err != nil || h.Format != format || h.Version < 1:
		return nil, errors.New("not a snapshot, as the snapshot command writes them")
	case h.Version > Version:
		return nil, fmt.Errorf("the snapshot has format version %d, and this vmcp-guard reads up to version %d: upgrade vmcp-guard", h.Version, Version)
	}
	entries, err := decodeEntries(data, h.Version)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("the snapshot is damaged: the value at %s has the wrong type", text.Quote(string(semantic.JSONPointer)))
	}
	if err != nil {
		return nil, fmt.Errorf("the snapshot is damaged: %w", err)
	}
	s := &Snapshot{}
	for _, e := range entries {
		if e == nil || len(e.ListedAs) == 0 {
			return nil, errors.New("the snapshot is damaged: an entry names no backend")
		}
		if !e.IsValid() {
			return nil, fmt.Errorf("the snapshot is damaged: the entry of %s has an unknown era or failedList", text.Quote(e.ListedAs[0].Name))
		}
		if err := e.parseTools(); err != nil {
			return nil, fmt.Errorf("the snapshot is damaged: the tool list of %s %w", text.Quote(e.ListedAs[0].Name), err)
		}
		s.Backends = append(s.Backends, e)
	}
	return s, nil
}

func decodeEntries(data []byte, version int) ([]*Backend, error) {
	if version > 1 {
		var f file
		err := json.Unmarshal(data, &f)
		return f.Backends, err
	}
	var f fileVersion1
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	}
	entries := make([]*Backend, len(f.Backends))
	for i, old := range f.Backends {
		if old != nil {
			old.ListedAs = []Key{old.Key}
			entries[i] = &old.Backend
		}
	}
	return entries, nil
}

func (e *Backend) parseTools() error {
	parsed, err := catalog.Parse(catalog.LastKnown, e.Tools)
	if err != nil {
		return err
	}
	parsed.LacksTitles = true
	parsed.Through = e.Through
	parsed.Conversation = e.Conversation
	parsed.Unannounced = e.Unannounced
	for _, note := range e.Notes {
		note = text.Plain(note, 1000)
		if !slices.Contains(parsed.Notes, note) {
			parsed.Notes = append(parsed.Notes, note)
		}
	}
	for _, name := range e.Ambiguous {
		if t := parsed.Find(name); t != nil {
			t.Ambiguous = true
		}
	}
	e.catalog = parsed
	return nil
}

// Read reads a snapshot file. For no path, it returns nil.
func Read(path string) (*Snapshot, error) {
	if path == "" {
		return nil, nil
	}
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	if err := yamlfile.CheckJSON(path, data); err != nil {
		return nil, err
	}
	saved, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// Names returns the backends that some entries list, as NAMESPACE/NAME.
func Names(entries []*Backend) []string {
	var names []string
	for _, e := range entries {
		for _, key := range e.ListedAs {
			names = append(names, key.Namespace+"/"+key.Name)
		}
	}
	return text.Distinct(names)
}
