package catalog

import (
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
	// position is its place among the block's definitions.
	position int32
}

// Size returns the definition's share of the memory that its block takes, in bytes.
func (p PackedDefinition) Size() int {
	if p.block == nil {
		return 0
	}
	return (p.block.prose.Memory() + p.block.schemas.Memory()) / p.block.definitions
}

// A DefinitionID is equal only for equal definitions. It does not keep one in memory.
type DefinitionID struct {
	block    uint64
	position int32
}

// ID identifies the definition within this process.
func (p PackedDefinition) ID() DefinitionID {
	if p.block == nil {
		return DefinitionID{}
	}
	return DefinitionID{p.block.id, p.position}
}

// A DefinitionReader unpacks definitions. It is quickest when it is given the tools
// of one catalog after those of another. The zero value is ready, for one goroutine.
type DefinitionReader struct {
	block *block
	// Each of these is nil until it is needed.
	prose, schemas []pair
}

// Read unpacks one definition.
func (r *DefinitionReader) Read(p PackedDefinition) Definition {
	if p.block == nil {
		return Definition{}
	}
	prose := r.proseOf(p)
	if r.schemas == nil {
		r.schemas = p.block.unpack(p.block.schemas)
	}
	schemas := r.schemas[p.position]
	return Definition{Title: stringOf(prose[0]), Description: stringOf(prose[1]), InputSchema: schemas[0], OutputSchema: schemas[1]}
}

// Description unpacks only the description, which is much quicker than Read.
func (r *DefinitionReader) Description(p PackedDefinition) string {
	if p.block == nil {
		return ""
	}
	return stringOf(r.proseOf(p)[1])
}

func (r *DefinitionReader) proseOf(p PackedDefinition) pair {
	if r.block != p.block {
		*r = DefinitionReader{block: p.block, prose: p.block.unpack(p.block.prose)}
	}
	return r.prose[p.position]
}

// stringOf decodes a JSON string. Any other value is returned as it was written.
func stringOf(value string) string {
	var s string
	if value == "" || json.Unmarshal([]byte(value), &s, jsonutil.Lenient) != nil {
		return value
	}
	return s
}

// A listedDefinition is a Definition as it was listed: title, description, input
// schema and output schema. A value that is absent or null is empty.
type listedDefinition [4]jsontext.Value

func newListedDefinition(title, description, input, output jsontext.Value) listedDefinition {
	definition := listedDefinition{title, description, input, output}
	for i, value := range definition {
		if value.Kind() == jsontext.KindNull {
			definition[i] = nil
		}
	}
	return definition
}

func (d listedDefinition) size() int { return len(d[0]) + len(d[1]) + len(d[2]) + len(d[3]) }
