package yamledit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	yamlv3 "go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// set writes a value at a path, and makes the mappings that are missing on the way.
func (d *document) set(path *toolhive.Path, data jsontext.Value) (*document, error) {
	value, err := nodeOf(data)
	if err != nil {
		return nil, err
	}
	at, missing := d.find(path)
	for _, segment := range slices.Backward(missing) {
		if segment.Index >= 0 {
			return nil, errLayout
		}
		value = &yamlv3.Node{Kind: yamlv3.MappingNode, Content: []*yamlv3.Node{stringNode(segment.Key), value}}
	}
	if len(missing) > 0 && at.value.Alias != nil {
		at.value = at.value.Alias
	}
	if len(missing) > 0 && at.value.Kind == yamlv3.MappingNode {
		return d.extend(at.value, value)
	}
	return d.replaceValue(at, value)
}

func (d *document) appendItem(list *yamlv3.Node, data jsontext.Value) (*document, error) {
	item, err := nodeOf(data)
	if err != nil {
		return nil, err
	}
	if len(list.Content) > 0 && isFlow(last(list)) {
		item.Style |= yamlv3.FlowStyle
	}
	return d.extend(list, &yamlv3.Node{Kind: yamlv3.SequenceNode, Content: []*yamlv3.Node{item}})
}

// extend adds the content of one mapping or list to the end of another.
func (d *document) extend(collection, more *yamlv3.Node) (*document, error) {
	parent := d.parents[collection]
	if len(collection.Content) == 0 && parent != nil && parent.Kind == yamlv3.MappingNode {
		key := parent.Content[slices.Index(parent.Content, collection)-1]
		return d.replaceValue(entry{parent, key, collection}, more)
	}
	if len(collection.Content) == 0 {
		return d.replace(d.contentStart(collection), d.end(collection), d.inFlow(more))
	}
	lastEntry := last(collection)
	if collection.Kind == yamlv3.MappingNode {
		lastEntry = collection.Content[len(collection.Content)-2]
	}
	end := d.end(last(collection))
	if isFlow(collection) {
		separator := ", "
		if prefix := d.linePrefix(d.start(lastEntry)); strings.TrimSpace(prefix) == "" {
			separator = ",\n" + prefix
		}
		added := d.inFlow(more)
		return d.replace(end, end, separator+added[1:len(added)-1])
	}
	column := lastEntry.Column - 1
	if collection.Kind == yamlv3.SequenceNode {
		column = d.dashColumn(collection)
	}
	end = d.endOfEntry(d.lineEnd(end), column, last(collection))
	return d.replaceLines(end, end, "\n"+strings.Repeat(" ", column)+d.inBlock(more, column), more, column)
}

// replaceValue writes another value for an entry. A string keeps the old one's quotes.
func (d *document) replaceValue(at entry, value *yamlv3.Node) (*document, error) {
	if at.parent == nil {
		return nil, errLayout
	}
	old := at.value
	start, end := d.contentStart(old), d.end(old)
	if isEmpty(old) {
		start = end
	}
	keepQuotes(old, value)
	isOneLine := value.Kind == yamlv3.ScalarNode && !strings.Contains(value.Value, "\n")
	staysFlow := isFlow(old) && len(old.Content) > 0
	isBlock := len(old.Content) > 0 && !isFlow(old)
	if isFlow(at.parent) || at.parent.Kind == yamlv3.SequenceNode || staysFlow || isOneLine && !isBlock {
		written := d.inFlow(value)
		if isOneLine && !isFlow(at.parent) {
			written = d.inBlock(value, 0)
		}
		if isEmpty(old) {
			written = " " + written
		}
		return d.replace(start, end, written)
	}

	// The value starts on its key's line, so the pair is written anew from the colon on.
	pair := &yamlv3.Node{Kind: yamlv3.MappingNode, Content: []*yamlv3.Node{stringNode("k"), value}}
	firstLine, rest, _ := strings.Cut(strings.TrimPrefix(d.inBlock(pair, at.key.Column-1), "k"), "\n")
	comment := d.text[end:d.lineEnd(end)]
	return d.replaceLines(d.end(at.key), d.lineEnd(end), strings.TrimSuffix(firstLine+comment+"\n"+rest, "\n"), value, at.key.Column-1)
}

func keepQuotes(old, value *yamlv3.Node) {
	quotes := old.Style & (yamlv3.SingleQuotedStyle | yamlv3.DoubleQuotedStyle)
	if value.Tag == "!!str" && quotes != 0 {
		value.Style = quotes
	}
}

func (d *document) rename(at entry, name string) (*document, error) {
	key := stringNode(name)
	keepQuotes(at.key, key)
	return d.replace(d.contentStart(at.key), d.end(at.key), d.inFlow(key))
}

var (
	spaces         = regexp.MustCompile(`^[ \t]*`)
	commaAndSpaces = regexp.MustCompile(`^\s*,\s*`)
	restOfLine     = regexp.MustCompile(`^[ \t]*(?:\r\n|\n|\r)`)
)

// remove takes a key away. A comment on its line stays.
func (d *document) remove(at entry) (*document, error) {
	if at.parent == nil || at.parent.Kind != yamlv3.MappingNode {
		return nil, errLayout
	}
	siblings := at.parent.Content
	position := slices.Index(siblings, at.key)
	start, end := d.start(at.key), d.end(at.value)
	prefix := d.linePrefix(start)
	switch {
	case isFlow(at.parent) && position > 0 && at.value == last(at.parent):
		return d.replace(d.end(siblings[position-1]), end, "")
	case isFlow(at.parent):
		return d.replace(start, d.after(end, commaAndSpaces), "")
	case len(siblings) == 2:
		// With no key left, the mapping would turn into null.
		before := strings.TrimRight(d.parsed[:start], " \r\n")
		if strings.HasSuffix(before, ":") && !strings.Contains(d.linePrefix(len(before)), "#") {
			return d.replace(len(before), end, " {}")
		}
		return d.replace(start, end, "{}")
	case strings.TrimSpace(prefix) != "" && d.after(end, restOfLine) > end:
		// The key follows a list's dash, so the next line moves up.
		return d.replace(start, d.after(d.after(end, restOfLine), spaces), "")
	case d.after(end, restOfLine) > end:
		return d.replace(start-len(prefix), d.after(end, restOfLine), "")
	default:
		return d.replace(start, d.after(end, spaces), "")
	}
}
