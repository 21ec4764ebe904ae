package manifest

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A chunk is one YAML document or JSON value of a file.
type chunk struct {
	// start is where text begins.
	start Position
	text  []byte
	// tree is parsed only when a position is asked for.
	tree *yamlv3.Node
}

// A source is one mapping as it was written: a whole chunk, or an item of a list in it.
type source struct {
	*chunk
	within *toolhive.Path
	head   head
	json   []byte
}

// A head is the top level of a mapping.
type head map[string]jsontext.Value

func headOf(data []byte) head {
	var h head
	_ = json.Unmarshal(data, &h, jsonutil.Lenient) // what is no mapping has no keys
	return h
}

// text returns the string at a key, or "".
func (h head) text(key string) (s string) {
	_ = json.Unmarshal(h[key], &s, jsonutil.Lenient)
	return s
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parse returns the mappings of a file, with lists opened.
func parse(file string, text []byte) ([]*source, error) {
	text = []byte(lineBreaks.Replace(string(text)))
	var sources []*source
	chunks, err := splitJSON(file, text)
	if err == nil {
		for _, c := range chunks {
			sources = c.open(sources, nil, c.text)
		}
		return sources, nil
	} else if filepath.Ext(file) == ".json" {
		return nil, err
	}
	for _, c := range splitYAML(file, text) {
		data, err := c.toJSON()
		if err != nil {
			return nil, err
		}
		sources = c.open(sources, nil, data)
	}
	return sources, nil
}

func positionAt(file string, text []byte, offset int) Position {
	before := text[:min(offset, len(text))]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return Position{file, bytes.Count(before, []byte("\n")) + 1, column + 1}
}

func splitJSON(file string, text []byte) ([]*chunk, error) {
	var chunks []*chunk
	for dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsonutil.Lenient); ; {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return chunks, nil
		} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, &Error{positionAt(file, text, int(syntax.ByteOffset)), "not valid JSON: " + syntax.Err.Error()}
		} else if err != nil {
			return nil, fileError(file, err)
		}
		end := int(dec.InputOffset())
		chunks = append(chunks, &chunk{start: positionAt(file, text, end-len(value)), text: text[end-len(value) : end]})
	}
}

// splitYAML cuts a stream at its document markers. As in kubectl, no anchor outlives its document.
func splitYAML(file string, text []byte) []*chunk {
	chunks := []*chunk{{start: Position{file, 1, 1}}}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if bytes.HasPrefix(line, []byte("%YAML ")) {
			line = []byte("\n")
		}
		marker := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
		if marker && (len(line) == 3 || strings.IndexByte(" \t\n", line[3]) >= 0) {
			chunks = append(chunks, &chunk{start: Position{file, number, 1}})
			if rest := bytes.TrimSpace(line[3:]); len(rest) == 0 || rest[0] == '#' {
				chunks[len(chunks)-1].start.Line++
				continue
			}
		}
		last := chunks[len(chunks)-1]
		last.text = append(last.text, line...)
	}
	return chunks
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// toJSON converts with kubectl's own library, so that "yes" and "010" mean what they will in the cluster.
func (c *chunk) toJSON() ([]byte, error) {
	data, err := yaml.YAMLToJSON(c.text)
	if err == nil {
		return data, nil
	}
	if c.root() != nil && !mentionsToolHive(c.text) {
		return nil, nil // another program's YAML, which has no JSON form
	}
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return nil, &Error{Position{File: c.start.File, Line: c.start.Line + max(line, 1) - 1}, "not valid YAML: " + parts[2] + invisible(c.text)}
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

// invisible names a likely cause of a syntax error that an editor does not show.
func invisible(text []byte) string {
	switch {
	case tabIndent.Match(text):
		return " (the document is indented with tabs, and YAML takes only spaces)"
	case bytes.ContainsRune(text, '\u00a0'):
		return " (the document has a no-break space, U+00A0, which YAML does not take for a space)"
	default:
		return ""
	}
}

// maxListDepth bounds how deep lists of lists are opened.
const maxListDepth = 8

// open appends the mapping in data, or those of the list in data.
func (c *chunk) open(sources []*source, within *toolhive.Path, data jsontext.Value) []*source {
	if h := headOf(data); strings.HasSuffix(h.text("kind"), "List") && h["items"] != nil {
		within, data = within.Child("items"), h["items"]
	} else if h != nil {
		return append(sources, &source{c, within, h, data})
	}
	var items []jsontext.Value
	if len(within.Segments()) < maxListDepth && json.Unmarshal(data, &items, jsonutil.Lenient) == nil {
		for i, item := range items {
			sources = c.open(sources, within.At(i), item)
		}
	}
	return sources
}
