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
	// file is nil for what was not read from one.
	file *node
	// index counts the chunks before it in the file. No edit changes that.
	index int
	// start and offset are where text begins.
	start  Position
	offset int
	text   []byte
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
	_ = json.Unmarshal(data, &h, jsonutil.Lenient) // What is no mapping has no keys.
	return h
}

// text returns the string at a key, or "".
func (h head) text(key string) (s string) {
	_ = json.Unmarshal(h[key], &s, jsonutil.Lenient)
	return s
}

func (h head) name() string { return headOf(h["metadata"]).text("name") }

func (h head) is(group, kind string) bool {
	return h.text("kind") == kind && strings.HasPrefix(h.text("apiVersion"), group+"/")
}

func (h head) isToolHive() bool { return strings.HasPrefix(h.text("apiVersion"), toolhive.Group) }

// parse returns the mappings of a file, with lists opened. It skips the documents
// whose text isOfUse turns down.
func parse(file *node, text []byte, isOfUse func([]byte) bool) ([]*source, error) {
	chunks, isJSON, err := split(file, text)
	if err != nil {
		return nil, err
	}
	var sources []*source
	for _, c := range chunks {
		if !isOfUse(c.text) {
			continue
		}
		data := c.text
		if !isJSON {
			data, err = c.toJSON()
		}
		if err != nil {
			return nil, err
		}
		sources = c.open(sources, nil, data)
	}
	return sources, nil
}

// split cuts a file into its JSON values, or else into its YAML documents.
func split(file *node, text []byte) (chunks []*chunk, isJSON bool, err error) {
	chunks, err = splitJSON(file, text)
	if err == nil || filepath.Ext(file.path) == ".json" {
		return chunks, true, err
	}
	if bytes.Count(text, []byte("\n---")) > maxDocuments {
		return nil, false, fileError(file.path, errTooManyDocuments)
	}
	return splitYAML(file, text), false, nil
}

// After returns the position after some text that starts at p.
func (p Position) After(text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		p.Line += bytes.Count(text, []byte("\n"))
		p.Column = 1
		text = text[last+1:]
	}
	p.Column += utf8.RuneCount(text)
	return p
}

func splitJSON(file *node, text []byte) ([]*chunk, error) {
	var chunks []*chunk
	previous := &chunk{start: Position{file.shown(), 1, 1}}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsonutil.Lenient)
	for {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return chunks, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, jsonError(file.shown(), text, syntax)
		}
		if err != nil {
			return nil, fileError(file.path, err)
		}
		if len(chunks) == maxDocuments {
			return nil, fileError(file.path, errTooManyDocuments)
		}
		end := int(dec.InputOffset())
		offset := end - len(value)
		previous = &chunk{file: file, index: len(chunks), start: previous.start.After(text[previous.offset:offset]), offset: offset, text: text[offset:end]}
		chunks = append(chunks, previous)
	}
}

// CheckJSON returns an *Error with the line of the first fault in some JSON, or nil.
func CheckJSON(file string, text []byte) error {
	_, err := splitJSON(&node{path: file}, text)
	return err
}

func jsonError(file string, text []byte, syntax *jsontext.SyntacticError) error {
	offset := min(int(syntax.ByteOffset), len(text))
	problem := syntax.Err.Error()
	// The parser stops at a trailing comma, or at the bracket after it.
	if before := bytes.TrimRight(text[:offset], " \t\r\n"); len(before) > 0 && trailingComma.Match(text[len(before)-1:]) {
		offset = len(before) - 1
	}
	rest := bytes.TrimSpace(text[offset:])
	switch {
	case errors.Is(syntax.Err, io.ErrUnexpectedEOF):
		problem = "it ends too soon"
	case trailingComma.Match(rest):
		problem = "there is a comma after the last item"
	case bytes.HasPrefix(rest, []byte("<<<<<<<")):
		problem = "it has a merge conflict"
	}
	return &Error{Position{file, 1, 1}.After(text[:offset]), "not valid JSON: " + problem}
}

var trailingComma = regexp.MustCompile(`^,\s*[}\]]`)

// splitYAML cuts a stream at its document markers. As in kubectl, no anchor outlives
// its document.
func splitYAML(file *node, text []byte) []*chunk {
	if !bytes.ContainsRune(text, '\n') {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	current := &chunk{file: file, start: Position{file.shown(), 1, 1}}
	var chunks []*chunk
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
			chunks = append(chunks, current)
			current = &chunk{file: file, index: len(chunks)}
		}
		current.start = Position{file.shown(), number, 1}
		current.offset = start
		// A document may start on the line of its marker.
		if rest := bytes.TrimSpace(line[3:]); isDirective || len(rest) == 0 || rest[0] == '#' {
			current.start.Line++
			current.offset = end
		}
	}
	current.text = text[current.offset:]
	return append(chunks, current)
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// toJSON converts with kubectl's own library, so that "yes" and "010" mean what they will in the cluster.
func (c *chunk) toJSON() ([]byte, error) {
	if err := c.checkSize(); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSON(c.text)
	if err == nil {
		return data, nil
	}
	if c.root() != nil && !mentionsToolHive(c.text) && !containsAny(c.text, "compositeTools") {
		return nil, nil // It is another program's YAML, which has no JSON form.
	}
	if at, found := c.unquotedTemplate(); found {
		return nil, &Error{at, `not valid YAML: a value that starts with {{ must be in quotes, as in '{{.params.name}}'`}
	}
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	at := Position{File: c.start.File, Line: c.start.Line + max(line, 1) - 1}
	return nil, &Error{at, "not valid YAML: " + parts[2] + invisible(c.text)}
}

var templateStart = regexp.MustCompile(`(?::|-|,|\[)[ \t]*(\{\{)`)

// unquotedTemplate finds a {{ that YAML takes for the start of a mapping. The parser
// blames another line for it, or none.
func (c *chunk) unquotedTemplate() (at Position, found bool) {
	matches := templateStart.FindAllSubmatchIndex(c.text[:min(len(c.text), maxTemplateSearchBytes)], maxTemplatesTried)
	// A value that parses up to the braces, with a word in their place, has no quotes open.
	// It is no block of text either, if the braces alone then fail.
	for _, match := range matches {
		before := string(c.text[:match[2]])
		for _, closing := range []string{"", "}", "]", "}}", "}]", "}}]"} {
			_, withWord := yaml.YAMLToJSON([]byte(before + "x" + closing))
			_, withBraces := yaml.YAMLToJSON([]byte(before + "{{x}}" + closing))
			if withWord == nil && withBraces != nil {
				return c.start.After(c.text[:match[2]]), true
			}
			if withWord == nil {
				break
			}
		}
	}
	return Position{}, false
}

// These bound the search for an unquoted template, which parses the document again for each candidate.
const (
	maxTemplatesTried      = 200
	maxTemplateSearchBytes = 64 << 10
)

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
	h := headOf(data)
	if strings.HasSuffix(h.text("kind"), "List") && h["items"] != nil {
		within = within.Child("items")
		data = h["items"]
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
