package yamlfile

import (
	"bytes"
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
)

// The limits keep any one file from taking much time or memory. The API server
// takes no object over 3 MiB, so only a long List comes near them.
const (
	MaxFileBytes = 64 << 20
	maxDocuments = 100_000
	// MaxDocumentBytes and maxDocumentValues hold for a document with its aliases written out.
	MaxDocumentBytes  = 16 << 20
	maxDocumentValues = 300_000
)

var (
	// ErrTooLarge refuses a file that is over MaxFileBytes.
	ErrTooLarge         = fmt.Errorf("it is over the limit of %d MiB", MaxFileBytes>>20)
	errTooManyDocuments = fmt.Errorf("it is over the limit of %d documents", maxDocuments)
)

// A size is how much a YAML value takes once its aliases are written out.
type size struct{ values, bytes int }

func (s size) tooLarge() bool { return s.values > maxDocumentValues || s.bytes > MaxDocumentBytes }

// checkSize refuses a document that would take too much memory to parse, or to expand.
func (d *document) checkSize() error {
	limit := fmt.Sprintf("the limit of %d MiB or %d values", MaxDocumentBytes>>20, maxDocumentValues)
	separators := bytes.Count(d.text, []byte("\n")) + bytes.Count(d.text, []byte(","))
	if (size{separators, len(d.text)}).tooLarge() {
		return &Error{d.start, "the document is over " + limit}
	}
	if !bytes.ContainsRune(d.text, '&') || !bytes.ContainsRune(d.text, '*') || d.root() == nil {
		return nil
	}
	if expandedSize(d.root(), map[*yamlv3.Node]size{}).tooLarge() {
		return &Error{d.start, "the document's aliases expand past " + limit}
	}
	return nil
}

// expandedSize measures each anchor once, and stops at the limit.
func expandedSize(n *yamlv3.Node, anchors map[*yamlv3.Node]size) size {
	if n.Alias != nil {
		return anchors[n.Alias]
	}
	if n.Anchor != "" {
		// An alias inside its own anchor would expand for ever.
		anchors[n] = size{values: maxDocumentValues + 1}
	}
	total := size{1, len(n.Value)}
	for _, child := range n.Content {
		inner := expandedSize(child, anchors)
		total.values += inner.values
		total.bytes += inner.bytes
		if total.tooLarge() {
			break
		}
	}
	if n.Anchor != "" {
		anchors[n] = total
	}
	return total
}

// CheckSize refuses YAML that is over the limits on a document. Call it before another parser gets the text.
func CheckSize(name string, text []byte) error {
	for _, d := range splitYAML(name, text) {
		if err := d.checkSize(); err != nil {
			return err
		}
	}
	return nil
}
