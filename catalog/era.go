package catalog

import "slices"

// An Era is a family of MCP's revisions. A server may list other tools, hints and
// schemas in each. The zero value is for a list whose era is not known.
type Era string

// The eras. Snapshots store these words.
const (
	// Handshake is every revision that begins with initialize.
	Handshake Era = "handshake"
	// Stateless has neither a handshake nor sessions.
	Stateless Era = "2026-07-28"
)

// A Conversation is what a listing showed of a backend, beside its tools.
type Conversation struct {
	// Era is the one that the tools were listed in.
	Era Era `json:"era,omitzero"`
	// OnlyEra is set if the backend is known to refuse the other one.
	OnlyEra bool `json:"onlyEra,omitzero"`
	// FailedList is the first of the lists below that the backend announces and then refuses, or "".
	FailedList string `json:"failedList,omitzero"`
	// Announced is the zero value if the listing did not show what the backend announces.
	Announced Capabilities `json:"announced,omitzero"`
}

// Capabilities are the kinds of thing that a server says it has.
type Capabilities struct {
	Tools     bool `json:"tools,omitzero"`
	Prompts   bool `json:"prompts,omitzero"`
	Resources bool `json:"resources,omitzero"`
}

// Known reports whether they come from a listing.
func (c Capabilities) Known() bool { return c != Capabilities{} }

// IsValid reports whether a listing could have ended so.
func (c Conversation) IsValid() bool {
	return slices.Contains([]Era{"", Handshake, Stateless}, c.Era) && slices.Contains([]string{"", ResourcesList, PromptsList, TemplatesList}, c.FailedList)
}

// The lists that a vMCP asks for beside the tools.
const (
	ResourcesList = "resources/list"
	PromptsList   = "prompts/list"
	TemplatesList = "resources/templates/list"
)
