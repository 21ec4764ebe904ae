package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	yamlv3 "go.yaml.in/yaml/v3"
)

// The limits keep any one file from taking much time or memory. The API server
// takes no object over 3 MiB, so only a long List comes near them.
const (
	maxFileBytes = 64 << 20
	maxDocuments = 100_000
	// maxDocumentBytes and maxDocumentValues hold for a document with its aliases written out.
	maxDocumentBytes  = 16 << 20
	maxDocumentValues = 300_000
)

var (
	errTooLarge         = fmt.Errorf("it is over the limit of %d MiB", maxFileBytes>>20)
	errTooManyDocuments = fmt.Errorf("it is over the limit of %d documents", maxDocuments)
	errNotRegular       = errors.New("it is a pipe or a device, not a file")
)

// readAll reads a stream up to the limit on a file.
func readAll(stream io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(stream, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

// ReadFile returns the text of a file or a pipe that the user named, up to the limit on a file.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer func() { _ = file.Close() }()
	data, err := readAll(file)
	if err != nil {
		return nil, fileError(path, err)
	}
	return decodeText(data)
}

// largeFileMentionsToolHive searches a file a block at a time.
func largeFileMentionsToolHive(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	const blockSize, overlap = 1 << 20, 64
	block := make([]byte, blockSize+overlap)
	for offset := int64(0); ; offset += blockSize {
		n, err := file.ReadAt(block, offset)
		if mentionsToolHive(block[:n]) {
			return true
		}
		if err != nil {
			return false
		}
	}
}

// A size is how much a YAML value takes once its aliases are written out.
type size struct{ values, bytes int }

func (s size) tooLarge() bool { return s.values > maxDocumentValues || s.bytes > maxDocumentBytes }

// checkSize refuses a document that would take too much memory to parse, or to expand.
func (c *chunk) checkSize() error {
	limit := fmt.Sprintf("the limit of %d MiB or %d values", maxDocumentBytes>>20, maxDocumentValues)
	separators := bytes.Count(c.text, []byte("\n")) + bytes.Count(c.text, []byte(","))
	if (size{separators, len(c.text)}).tooLarge() {
		return &Error{c.start, "the document is over " + limit}
	}
	if !bytes.ContainsRune(c.text, '&') || !bytes.ContainsRune(c.text, '*') || c.root() == nil {
		return nil
	}
	if expandedSize(c.root(), map[*yamlv3.Node]size{}).tooLarge() {
		return &Error{c.start, "the document's aliases expand past " + limit}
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

// checkSizes is checkSize for each document of some YAML.
func checkSizes(file *node, text []byte) error {
	for _, c := range splitYAML(file, text) {
		if err := c.checkSize(); err != nil {
			return err
		}
	}
	return nil
}
