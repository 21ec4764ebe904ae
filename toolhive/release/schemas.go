package release

// What releases do with the schemas of backends' tools.
var (
	// InputMustBeObject means that a tool is left out of tools/list if the root of
	// its input schema has a type other than object.
	InputMustBeObject = Behaviour{"v0.40.0"}
	// OutputMayBeAnyType ends the time, from InputMustBeObject on, in which the
	// same held for the output schema.
	OutputMayBeAnyType = Behaviour{"v0.41.0"}
	// WholeSchemaIsServed means that every keyword at the root of an input schema
	// reaches clients, and that a root with no type is no longer taken for an object.
	WholeSchemaIsServed = Behaviour{"v0.41.0"}
	// HeadersAreChecked means that a tool with an invalid x-mcp-header, or a very
	// deep input schema, is discarded.
	HeadersAreChecked = Behaviour{"v0.41.0"}

	// OneSchemaLosesTheBackend is that one schema which the vMCP cannot decode
	// fails the listing of its whole backend.
	OneSchemaLosesTheBackend = Defect{Newest}
)
