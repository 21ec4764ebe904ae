package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/deflate"
	"vmcp-guard.dev/vmcp-guard/internal/weakcache"
)

// blockBytes is how much text is compressed together. Neighbouring tools repeat each
// other's words, but reading one definition decompresses its whole block.
const blockBytes = 48 << 10

// A block is the compressed text of several definitions. Their titles and descriptions
// are apart from their schemas, which are far larger and which guardrails do not read.
type block struct {
	id             uint64
	definitions    int
	prose, schemas deflate.Text
}

// A pair is one definition's part of a block's prose, or of its schemas.
type pair [2]string

var (
	// blocks is keyed by the SHA-256 of the text. Many backends run one image, so most text is held only once.
	blocks weakcache.Cache[[sha256.Size]byte, block]
	idSeed = maphash.MakeSeed()
)

// packDefinitions compresses definitions, and returns them in the same order.
func packDefinitions(definitions []listedDefinition) []PackedDefinition {
	packed := make([]PackedDefinition, 0, len(definitions))
	size := 0
	for i, definition := range definitions {
		size += definition.size()
		if size < blockBytes && i < len(definitions)-1 {
			continue
		}
		together := definitions[len(packed) : i+1]
		shared := blockOf(together, size)
		for position := range together {
			packed = append(packed, PackedDefinition{shared, int32(position)})
		}
		size = 0
	}
	return packed
}

// blockOf returns a block that holds definitions, whose text has that size.
func blockOf(definitions []listedDefinition, size int) *block {
	text := make([]byte, 0, size+len(definitions)*4*binary.MaxVarintLen32)
	for _, definition := range definitions {
		text = appendValues(text, definition[:2])
	}
	proseSize := len(text)
	for _, definition := range definitions {
		text = appendValues(text, definition[2:])
	}
	sum := sha256.Sum256(text)
	return blocks.Get(sum, func() *block {
		return &block{
			id: maphash.Comparable(idSeed, sum), definitions: len(definitions),
			prose: deflate.Compress(text[:proseSize]), schemas: deflate.Compress(text[proseSize:]),
		}
	})
}

func appendValues(text []byte, values []jsontext.Value) []byte {
	for _, value := range values {
		text = binary.AppendUvarint(text, uint64(len(value)))
		text = append(text, value...)
	}
	return text
}

// unpack returns the pairs in the block's prose or schemas.
func (b *block) unpack(text deflate.Text) []pair {
	rest := unpacker(text.Bytes())
	pairs := make([]pair, b.definitions)
	for i := range pairs {
		pairs[i] = pair{rest.text(), rest.text()}
	}
	return pairs
}
