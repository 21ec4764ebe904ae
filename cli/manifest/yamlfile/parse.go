package yamlfile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/cli/yamledit"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Contents are what a file holds. A fault in one document does not hide the others.
type Contents struct {
	Mappings []*Mapping
	Faults   []*Fault
}

// A Mapping is one object as it was written: a whole document, or an item of a list in it.
type Mapping struct {
	Object
	File File
	// Index counts the documents before its own in the file. No edit changes that.
	Index int
	// Within leads to it from the top of its document.
	Within *toolhive.Path

	document *document
}

// A Fault is a document, or a whole file, that could not be parsed.
type Fault struct {
	Text []byte
	// OnlyYAML is set for valid YAML that has no JSON form, as some other programs write it.
	OnlyYAML bool
	// Explain returns the *Error. It can take many more parses to find the cause.
	Explain func() error
}

// Parse returns the mappings of a file, with its lists opened.
func Parse(file File, text []byte) Contents {
	documents, err := split(file.Name, text)
	if err != nil {
		return Contents{Faults: []*Fault{{Text: text, Explain: func() error { return err }}}}
	}
	var contents Contents
	for index, d := range documents {
		data, fault := d.toJSON()
		if fault != nil {
			contents.Faults = append(contents.Faults, fault)
			continue
		}
		contents.open(Mapping{File: file, Index: index, document: d}, data)
	}
	return contents
}

// Err returns the error of the first fault, or nil.
func (c Contents) Err() error {
	if len(c.Faults) == 0 {
		return nil
	}
	return c.Faults[0].Explain()
}

// toJSON converts with kubectl's own library, so that "yes" and "010" mean what they will in the cluster.
func (d *document) toJSON() (jsontext.Value, *Fault) {
	if d.isJSON {
		return d.text, nil
	}
	if err := d.checkSize(); err != nil {
		return nil, &Fault{Text: d.text, Explain: func() error { return err }}
	}
	data, err := yaml.YAMLToJSON(d.text)
	if err != nil {
		return nil, &Fault{Text: d.text, OnlyYAML: d.root() != nil, Explain: func() error { return d.explainYAML(err) }}
	}
	return data, nil
}

// maxListDepth bounds how deep lists of lists are opened.
const maxListDepth = 8

// open adds the mapping in data, or those of the list in data. M says where data was written.
func (c *Contents) open(m Mapping, data jsontext.Value) {
	m.Object = NewObject(data)
	if strings.HasSuffix(m.Kind(), "List") && m.Fields["items"] != nil {
		m.Within = m.Within.Child("items")
		data = m.Fields["items"]
	} else if m.Fields != nil {
		c.Mappings = append(c.Mappings, &m)
		return
	}
	var items []jsontext.Value
	if len(m.Within.Segments()) >= maxListDepth || json.Unmarshal(data, &items, jsonutil.Lenient) != nil {
		return
	}
	for i, data := range items {
		item := m
		item.Within = m.Within.At(i)
		c.open(item, data)
	}
}

// Somewhere returns an empty mapping at the top of a file. It stands in for one that cannot be found.
func Somewhere(name string) *Mapping {
	return &Mapping{File: File{Name: name}, document: &document{start: Position{name, 1, 1}}}
}

// Written returns the text of the mapping's document, comments included.
func (m *Mapping) Written() []byte { return m.document.text }

// Find returns where some text first stands in the mapping's document, or else the document's start.
func (m *Mapping) Find(text string) Position {
	return m.document.start.After(m.document.text[:max(bytes.Index(m.document.text, []byte(text)), 0)])
}

// Locate follows a path as far as it goes, and says how far that was.
func (m *Mapping) Locate(p *toolhive.Path) (at Position, depth int) {
	start := m.document.start
	node := m.document.root()
	if node == nil {
		return start, 0
	}
	mark := node
	outer := m.Within.Segments()
	for i, segment := range slices.Concat(outer, p.Segments()) {
		key, value := yamledit.Child(node, segment)
		if value == nil {
			break
		}
		mark = key
		node = value
		depth = max(i+1-len(outer), 0)
	}
	at = Position{start.File, start.Line + mark.Line - 1, mark.Column}
	if mark.Line == 1 {
		at.Column += start.Column - 1
	}
	return at, depth
}
