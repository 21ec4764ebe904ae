package release

// What differs between releases in authorization.
var (
	// NestedClaims means that Cedar sees objects in a token's claims, and lists within lists.
	NestedClaims = Behaviour{"v0.34.0"}
	// FalseHintsAreUnset means that Cedar does not see a backend's false readOnlyHint or idempotentHint.
	FalseHintsAreUnset = Behaviour{"v0.40.0"}
	// UnsetHintsAreFalse ends that. Cedar now sees those two on every tool that has any annotations.
	UnsetHintsAreFalse = Behaviour{"v0.41.0"}

	// FurtherStatementsAreDropped is that only the first statement of a policy string is read.
	FurtherStatementsAreDropped = Defect{Newest}
)
