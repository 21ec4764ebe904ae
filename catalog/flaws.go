package catalog

// Flaws is a set of things in a tool's schemas that a vMCP or its clients object to.
// What follows from each depends on the ToolHive release, and is not decided here.
type Flaws uint16

// The flaws that a vMCP objects to.
const (
	// Undecodable means that a schema does not fit the Go struct into which a vMCP reads it.
	Undecodable Flaws = 1 << iota
	// BadHeader is an x-mcp-header in the input schema that breaks MCP's rules.
	BadHeader
	// BadHeaderSeenFirst is a BadHeader for which MCP's Go SDK discards the tool
	// before the vMCP decodes it. It is looked for only beside Undecodable.
	BadHeaderSeenFirst
	// TooDeep means that the input schema is nested past MaxServedDepth.
	TooDeep
	// InputNotObject means that the input schema's root has a type other than object.
	InputNotObject
	// InputUntyped means that the input schema's root says something, but has no
	// type, properties or required names.
	InputUntyped
	// OutputNotObject means that the output schema's root has a type other than object.
	OutputNotObject

	// InvalidSchema means that the input schema is not valid JSON Schema 2020-12.
	// It and the flaws below it are those that clients object to.
	InvalidSchema
	// RootCombinator is a oneOf, anyOf or allOf at the input schema's root.
	RootCombinator
	// ArrayWithoutItems is an array in the input schema that has no items.
	ArrayWithoutItems
	// OddArgumentName is a top-level property whose name is not 1 to 64 of A-Za-z0-9_.-
	OddArgumentName
	// OutputDoesNotCompile means that the output schema has a $ref that leads nowhere, an unknown
	// type, or a constraint whose value is of the wrong kind.
	OutputDoesNotCompile
)

// MaxServedDepth is the deepest input schema that a vMCP accepts.
const MaxServedDepth = 64

// Has reports whether the set holds any of some flaws.
func (f Flaws) Has(some Flaws) bool { return f&some != 0 }

// SchemaFlaws are the flaws of one tool.
type SchemaFlaws struct {
	All Flaws
	// InCore are those that remain when the input schema's root is cut down to type,
	// properties, required, additionalProperties and $defs, as older vMCPs serve it.
	InCore Flaws
}

// An Inspection is what Inspect found.
type Inspection struct {
	SchemaFlaws
	// Where holds the first place of each flaw, as in "inputSchema/properties/a/type".
	// It is a backend's text, of bounded length.
	Where map[Flaws]string

	// pastDepthLimit is set if a schema has parts below MaxSchemaDepth.
	pastDepthLimit bool
}
