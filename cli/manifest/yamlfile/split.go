package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	yamlv3 "go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// A document is one YAML document or JSON value of a file.
type document struct {
	// start and offset are where text begins.
	start  Position
	offset int
	text   []byte
	isJSON bool
	// tree is parsed when it is first needed, which several goroutines may find at once.
	tree  yamlv3.Node
	parse sync.Once
}

// root returns the document's top node, or nil if it is empty or does not parse.
func (d *document) root() *yamlv3.Node {
	d.parse.Do(func() { _ = yamlv3.Unmarshal(d.text, &d.tree) })
	if len(d.tree.Content) == 0 {
		return nil
	}
	return d.tree.Content[0]
}

// split cuts a file into its JSON values, or else into its YAML documents.
func split(name string, text []byte) ([]*document, error) {
	documents, err := splitJSON(name, text)
	if err == nil || filepath.Ext(name) == ".json" {
		return documents, err
	}
	if bytes.Count(text, []byte("\n---")) > maxDocuments {
		return nil, ErrorIn(name, errTooManyDocuments)
	}
	return splitYAML(name, text), nil
}

// CheckJSON returns an *Error with the line of the first fault in some JSON, or nil.
func CheckJSON(name string, text []byte) error {
	_, err := splitJSON(filepath.ToSlash(name), text)
	return err
}

func splitJSON(name string, text []byte) ([]*document, error) {
	var documents []*document
	previous := &document{start: Position{name, 1, 1}}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsonutil.Lenient)
	for len(documents) <= maxDocuments {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, explainJSON(name, text, err)
		}
		end := int(dec.InputOffset())
		offset := end - len(value)
		previous = &document{start: previous.start.After(text[previous.offset:offset]), offset: offset, text: text[offset:end], isJSON: true}
		documents = append(documents, previous)
	}
	return nil, ErrorIn(name, errTooManyDocuments)
}

// splitYAML cuts a stream at its document markers. As in kubectl, no anchor outlives its document.
func splitYAML(name string, text []byte) []*document {
	if !bytes.ContainsRune(text, '\n') {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	current := &document{start: Position{name, 1, 1}}
	var documents []*document
	number, end := 0, 0
	for line := range bytes.Lines(text) {
		start := end
		end += len(line)
		number++
		isMarker := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
		isMarker = isMarker && (len(line) == 3 || strings.IndexByte(" \t\r\n", line[3]) >= 0)
		isDirective := bytes.HasPrefix(line, []byte("%YAML "))
		if !isMarker && !isDirective {
			continue
		}
		if start > current.offset {
			current.text = text[current.offset:start]
			documents = append(documents, current)
		}
		current = &document{start: Position{name, number, 1}, offset: start}
		// A document may start on the line of its marker.
		if rest := bytes.TrimSpace(line[3:]); isDirective || len(rest) == 0 || rest[0] == '#' {
			current.start.Line++
			current.offset = end
		}
	}
	current.text = text[current.offset:]
	return append(documents, current)
}
