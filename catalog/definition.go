package catalog

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"runtime"
	"strings"
	"sync"
	"weak"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// A Definition is what a model or a person reads of a tool, beside its name and hints.
type Definition struct {
	// Title is annotations.title. A vMCP does not pass on a tool's top-level title.
	Title       string
	Description string
	// InputSchema and OutputSchema are JSON as the backend wrote it, or "" if it gave none.
	InputSchema, OutputSchema string
}

// A PackedDefinition is a Definition in compressed form. Read it with a DefinitionReader.
// Equal values hold equal definitions, but unequal values may do so too.
// The zero value holds an empty definition.
type PackedDefinition struct {
	block *block
	// start and end are its place in the block's uncompressed text.
	start, end int
}

// Size returns the definition's share of the memory that its block takes, in bytes.
func (p PackedDefinition) Size() int {
	if p.block == nil {
		return 0
	}
	return len(p.block.compressed) * (p.end - p.start) / p.block.size
}

// A DefinitionReader unpacks definitions. It is quickest when it is given the tools
// of one catalog after those of another. The zero value is ready, for one goroutine.
type DefinitionReader struct {
	block *block
	text  string
}

// Read unpacks one definition.
func (r *DefinitionReader) Read(p PackedDefinition) Definition {
	if p.block == nil {
		return Definition{}
	}
	if r.block != p.block {
		r.block = p.block
		r.text = p.block.decompress()
	}
	parts := unpacker(r.text[p.start:p.end])
	return Definition{
		Title:        stringOf(parts.text()),
		Description:  stringOf(parts.text()),
		InputSchema:  parts.text(),
		OutputSchema: parts.text(),
	}
}

// stringOf decodes a JSON string. Any other value is returned as it was written.
func stringOf(value string) string {
	var s string
	if json.Unmarshal([]byte(value), &s, jsonutil.Lenient) != nil {
		return value
	}
	return s
}

// encodeDefinition joins the JSON values of a definition in the order in which Read takes them.
func encodeDefinition(title, description, input, output jsontext.Value) []byte {
	encoded := make([]byte, 0, len(title)+len(description)+len(input)+len(output)+4*binary.MaxVarintLen32)
	for _, value := range []jsontext.Value{title, description, input, output} {
		if value.Kind() == 'n' {
			value = nil
		}
		encoded = binary.AppendUvarint(encoded, uint64(len(value)))
		encoded = append(encoded, value...)
	}
	return encoded
}

// blockBytes is how much text is compressed together. Neighbouring tools repeat each
// other's words, but reading one definition decompresses its whole block.
const blockBytes = 48 << 10

// packDefinitions compresses the results of encodeDefinition.
func packDefinitions(encoded [][]byte) []PackedDefinition {
	packed := make([]PackedDefinition, len(encoded))
	total := 0
	for _, definition := range encoded {
		total += len(definition)
	}
	text := make([]byte, 0, min(total, 2*blockBytes))
	first := 0
	for i, definition := range encoded {
		packed[i] = PackedDefinition{start: len(text), end: len(text) + len(definition)}
		text = append(text, definition...)
		if len(text) < blockBytes && i < len(encoded)-1 {
			continue
		}
		shared := blockOf(text)
		for j := first; j <= i; j++ {
			packed[j].block = shared
		}
		text = text[:0]
		first = i + 1
	}
	return packed
}

// A block is the compressed text of several definitions.
type block struct {
	compressed string
	size       int
}

// blocks maps the SHA-256 of a text to a weak.Pointer to its block. Most listings repeat
// the last one, and many backends run one image, so most text is compressed only once.
var blocks sync.Map

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // Only a bad level is an error.
	return w
}}

// blockOf returns a block that holds text, which it does not keep.
func blockOf(text []byte) *block {
	sum := sha256.Sum256(text)
	stored, _ := blocks.Load(sum)
	pointer, _ := stored.(weak.Pointer[block])
	if existing := pointer.Value(); existing != nil {
		return existing
	}

	var compressed bytes.Buffer
	w, _ := compressors.Get().(*flate.Writer)
	w.Reset(&compressed)
	_, _ = w.Write(text) // A buffer takes every write.
	_ = w.Close()
	compressors.Put(w)

	created := &block{compressed: compressed.String(), size: len(text)}
	entry := weak.Make(created)
	blocks.Store(sum, entry)
	runtime.AddCleanup(created, func(sum [sha256.Size]byte) { blocks.CompareAndDelete(sum, entry) }, sum)
	return created
}

// A decompressor is kept for reuse, as its window and its buffer are larger than most blocks.
type decompressor struct {
	reader io.ReadCloser
	buffer [32 << 10]byte
}

var decompressors = sync.Pool{New: func() any { return &decompressor{reader: flate.NewReader(nil)} }}

func (b *block) decompress() string {
	d, _ := decompressors.Get().(*decompressor)
	defer decompressors.Put(d)
	resetter, _ := d.reader.(flate.Resetter)
	// blockOf wrote the block, so reading it cannot fail.
	_ = resetter.Reset(strings.NewReader(b.compressed), nil)
	var text strings.Builder
	text.Grow(b.size)
	_, _ = io.CopyBuffer(&text, d.reader, d.buffer[:])
	return text.String()
}
