// Package snapshot is the file that carries backends' catalogs to a place with no cluster.
// It holds no address, header or time, so it has no secret and changes only when a backend does.
package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	format = "vmcp-guard-snapshot"
	// Version is the newest format. Every release reads all earlier ones.
	Version = 1
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type file struct {
	header   `json:",inline"`
	Backends []*Backend `json:"backends"`
}

// A Snapshot holds one entry for each backend.
type Snapshot map[Key]*Backend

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

// A Backend is the saved catalog of one backend.
type Backend struct {
	Key `json:",inline"`
	// Image is what an MCPServer ran when it was listed.
	Image   string             `json:"image,omitzero"`
	Through catalog.ToolConfig `json:"through,omitzero"`
	Notes   []string           `json:"notes,omitempty"`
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
func NewBackend(b *resolve.Backend, c catalog.Catalog) (*Backend, error) {
	e := &Backend{Key: KeyOf(b), Through: c.Through, Notes: c.Notes, catalog: c}
	if b.Workload != nil {
		e.Image = b.Workload.Body().Spec.Image
	}
	tools := make([]tool, len(c.Tools))
	for i, listed := range c.Tools {
		raw := jsontext.Value(listed.Raw)
		err := raw.Format(jsonutil.Lenient, jsontext.ReorderRawObjects(true))
		if err = errors.Join(err, json.Unmarshal(raw, &tools[i], jsonutil.Lenient)); err != nil {
			return nil, fmt.Errorf("saving tool %s of %s: %w", text.Quote(listed.Name), text.Quote(b.Name), err)
		}
		if listed.Ambiguous { // keep only what the twins agree on
			e.Ambiguous = append(e.Ambiguous, listed.Name)
			tools[i].Annotations = listed.Hints
			if listed.Input == "" && listed.Output == "" {
				tools[i].InputSchema, tools[i].OutputSchema = nil, nil
			}
		}
	}
	var err error
	e.Tools, err = json.Marshal(tools, jsonutil.Lenient)
	return e, err
}

// Encode returns the file's content.
func (s Snapshot) Encode() ([]byte, error) {
	f := file{header: header{format, Version}}
	for _, e := range s {
		f.Backends = append(f.Backends, e)
	}
	slices.SortFunc(f.Backends, func(a, b *Backend) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Server, b.Server))
	})
	data, err := json.Marshal(f, jsonutil.Lenient, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// Decode reads a file's content.
func Decode(data []byte) (Snapshot, error) {
	var f file
	switch err := json.Unmarshal(data, &f.header); {
	case err != nil:
		return nil, fmt.Errorf("not a snapshot: %w", err)
	case f.Format != format || f.Version < 1:
		return nil, errors.New("not a snapshot: make one with vmcp-guard snapshot")
	case f.Version > Version:
		return nil, fmt.Errorf("the snapshot has format version %d, and this vmcp-guard reads up to version %d: upgrade vmcp-guard", f.Version, Version)
	}
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, fmt.Errorf("the snapshot is damaged: %w", err)
	}
	s := Snapshot{}
	for _, e := range f.Backends {
		if e == nil || s[e.Key] != nil {
			return nil, errors.New("the snapshot is damaged: a backend is null, or is there twice")
		}
		var err error
		if e.catalog, err = catalog.Parse(catalog.LastKnown, e.Tools); err != nil {
			return nil, fmt.Errorf("the snapshot is damaged: the tool list of %s %w", text.Quote(e.Name), err)
		}
		e.catalog.Through = e.Through
		for _, note := range e.Notes {
			if note = text.Plain(note, 1000); !slices.Contains(e.catalog.Notes, note) {
				e.catalog.Notes = append(e.catalog.Notes, note)
			}
		}
		for _, name := range e.Ambiguous {
			if t := e.catalog.Find(name); t != nil {
				t.Ambiguous = true
			}
		}
		s[e.Key] = e
	}
	return s, nil
}
