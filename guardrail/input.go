package guardrail

import "iter"

// A Server is the variable "server".
type Server struct {
	Namespace string            `cel:"namespace"`
	Name      string            `cel:"name"`
	Labels    map[string]string `cel:"labels"`
	// Backends are the names of all its backends, the hidden ones too.
	Backends []string `cel:"backends"`
	// Anonymous is set if callers need no token.
	Anonymous bool `cel:"anonymous"`
	// Authorized is set if it has Cedar policies.
	Authorized bool `cel:"authorized"`
}

// A Tool is the variable "tool", and each item of "tools".
type Tool struct {
	Name string `cel:"name"`
	// Backend and OwnName are empty for a composite.
	Backend string `cel:"backend"`
	OwnName string `cel:"ownName"`
	// Backends are those that a call reaches: its own, or those of a composite's steps.
	Backends []string `cel:"backends"`
	// Description is filled in by Input.Describe, if an expression reads it.
	Description string `cel:"description"`
	Composite   bool   `cel:"composite"`
	ReadOnly    bool   `cel:"readOnly"`
	Destructive bool   `cel:"destructive"`
	OpenWorld   bool   `cel:"openWorld"`
	Idempotent  bool   `cel:"idempotent"`
}

// Input is one vMCP. The tools that its clients can call are divided into groups that tend
// to stay the same together, such as one backend's. Results are remembered for a group at a time.
type Input struct {
	Server Server
	// A group that was seen before is judged without a call of the functions below.
	Groups []Group
	// Tools yields the tools of a group, with no descriptions.
	Tools func(group int) iter.Seq[Tool]
	// Describe returns a tool's description. That is costly.
	Describe func(ToolRef) string
}

// A Group identifies some tools.
type Group struct {
	// Sum is a hash that changes whenever anything of the tools does.
	Sum uint64
	// Within may be the Sum of a group that has all of these tools, and more.
	Within uint64
}
