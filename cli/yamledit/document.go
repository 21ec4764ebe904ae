package yamledit

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
)

// A document is some text with its tree. The parser tells where each node starts, and
// the methods here work out where it ends.
type document struct {
	text string
	// parsed is text with a question mark for each byte that is not UTF-8, so offsets hold in both.
	parsed  string
	root    *yamlv3.Node
	parents map[*yamlv3.Node]*yamlv3.Node
	// lines holds the offset at which each line starts.
	lines  []int
	isJSON bool
}

// lineBreak matches all that the parser counts as one.
var lineBreak = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]")

func parse(text string) (*document, error) {
	d := &document{text: text, parsed: withValidUTF8(text), parents: map[*yamlv3.Node]*yamlv3.Node{}, lines: []int{0}}
	var top yamlv3.Node
	if yamlv3.Unmarshal([]byte(d.parsed), &top) != nil || len(top.Content) == 0 {
		return nil, errLayout
	}
	d.root = top.Content[0]
	d.isJSON = json.Valid([]byte(d.parsed))
	d.indexParents(d.root)
	for _, match := range lineBreak.FindAllStringIndex(d.parsed, -1) {
		d.lines = append(d.lines, match[1])
	}
	return d, nil
}

func withValidUTF8(text string) string {
	valid := []byte(text)
	for i, r := range text {
		if _, width := utf8.DecodeRuneInString(text[i:]); r == utf8.RuneError && width == 1 {
			valid[i] = '?'
		}
	}
	return string(valid)
}

func (d *document) indexParents(node *yamlv3.Node) {
	for _, inner := range node.Content {
		d.parents[inner] = node
		d.indexParents(inner)
	}
}

// replace returns the document with other text from start to end, in the document's own line ends.
func (d *document) replace(start, end int, with string) (*document, error) {
	if lineEnd := lineBreak.FindString(d.parsed); strings.HasPrefix(lineEnd, "\r") {
		with = strings.ReplaceAll(with, "\n", lineEnd)
	}
	if start > end || end > len(d.text) {
		return nil, errLayout
	}
	return parse(d.text[:start] + with + d.text[end:])
}

// start returns the offset of a node, its anchor and tag included.
func (d *document) start(node *yamlv3.Node) int {
	if node.Line > len(d.lines) {
		return len(d.parsed)
	}
	offset := d.lines[node.Line-1]
	for range node.Column - 1 {
		_, width := utf8.DecodeRuneInString(d.parsed[offset:])
		offset += width
	}
	return offset
}

var (
	properties   = regexp.MustCompile(`^(?:[&!][^\s,\]}]*\s+)*`)
	doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	flowClosing  = regexp.MustCompile(`^(?:[\s,:\[{]|#[^\r\n]*)*[\]}]`)
)

// contentStart returns the offset of a node, after its anchor and tag.
func (d *document) contentStart(node *yamlv3.Node) int {
	return d.after(d.start(node), properties)
}

// after returns the offset at which a pattern that starts at offset ends.
func (d *document) after(offset int, pattern *regexp.Regexp) int {
	return offset + len(pattern.FindString(d.parsed[offset:]))
}

// end returns the offset just after a node.
func (d *document) end(node *yamlv3.Node) int {
	start := d.contentStart(node)
	switch {
	case node.Alias != nil:
		return start + len("*"+node.Value)
	case isEmpty(node):
		return d.start(node)
	case node.Kind != yamlv3.ScalarNode && len(node.Content) == 0:
		return d.after(start, flowClosing)
	case node.Kind != yamlv3.ScalarNode && isFlow(node):
		return d.after(d.end(last(node)), flowClosing)
	case node.Kind != yamlv3.ScalarNode:
		return d.end(last(node))
	case node.Style&yamlv3.DoubleQuotedStyle != 0:
		return d.after(start, doubleQuoted)
	case node.Style&yamlv3.SingleQuotedStyle != 0:
		return d.after(start, singleQuoted)
	case isBlockScalar(node):
		start = d.lineEnd(start)
	}
	// Plain and block scalars have no escapes, so their words are in the text, in order.
	for word := range strings.FieldsSeq(node.Value) {
		if i := strings.Index(d.parsed[start:], word); i >= 0 {
			start += i + len(word)
		}
	}
	return start
}

// lineEnd returns the offset of the line break that follows an offset, or the end of the text.
func (d *document) lineEnd(offset int) int {
	if i := strings.IndexAny(d.parsed[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(d.parsed)
}

// linePrefix returns what its line has before an offset.
func (d *document) linePrefix(offset int) string {
	return d.parsed[strings.LastIndexAny(d.parsed[:offset], "\r\n")+1 : offset]
}

// dashColumn returns how far a block list's dashes are indented.
func (d *document) dashColumn(list *yamlv3.Node) int {
	before := d.parsed[:d.start(last(list))]
	return len(d.linePrefix(max(strings.LastIndexByte(before, '-'), 0)))
}

func last(node *yamlv3.Node) *yamlv3.Node { return node.Content[len(node.Content)-1] }
func isFlow(node *yamlv3.Node) bool       { return node.Style&yamlv3.FlowStyle != 0 }

// isEmpty reports whether a node is a null that is written as nothing.
func isEmpty(node *yamlv3.Node) bool { return node.Tag == "!!null" && node.Value == "" }

func isBlockScalar(node *yamlv3.Node) bool {
	return node.Style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) != 0
}
