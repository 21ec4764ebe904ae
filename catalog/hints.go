package catalog

import (
	"fmt"
)

// A Hint is one MCP tool annotation. Declaring nothing differs from declaring false.
// +kubebuilder:validation:Type=boolean
type Hint int8

// The values of a Hint.
const (
	Unset Hint = iota
	False
	True
)

// HintOf returns the Hint that declares value.
func HintOf(value bool) Hint {
	if value {
		return True
	}
	return False
}

func (h Hint) String() string { return [...]string{"unset", "false", "true"}[h] }

func (h Hint) json() string { return [...]string{"null", "false", "true"}[h] }

// MarshalJSON writes true, false or null.
func (h Hint) MarshalJSON() ([]byte, error) { return []byte(h.json()), nil }

// UnmarshalJSON reads true, false or null.
func (h *Hint) UnmarshalJSON(data []byte) error {
	for _, hint := range [...]Hint{False, True, Unset} {
		if string(data) == hint.json() {
			*h = hint
			return nil
		}
	}
	return fmt.Errorf("a hint must be %s or %s", True, False)
}

// Hints are a tool's behavioural annotations.
type Hints struct {
	ReadOnly    Hint `json:"readOnlyHint,omitzero"`
	Destructive Hint `json:"destructiveHint,omitzero"`
	Idempotent  Hint `json:"idempotentHint,omitzero"`
	OpenWorld   Hint `json:"openWorldHint,omitzero"`
}

// An Aspect picks one of the four hints.
type Aspect int

// The aspects, in the order that messages use.
const (
	ReadOnly Aspect = iota
	Destructive
	OpenWorld
	Idempotent
)

var (
	// Aspects holds all four aspects.
	Aspects = [...]Aspect{ReadOnly, Destructive, OpenWorld, Idempotent}
	// SafetyAspects are those that a vMCP derives for a composite from its steps.
	SafetyAspects = [...]Aspect{ReadOnly, Destructive, OpenWorld}
)

// String returns the hint's JSON key.
func (a Aspect) String() string {
	return [...]string{"readOnlyHint", "destructiveHint", "openWorldHint", "idempotentHint"}[a]
}

// Safe returns the value that tells clients to worry less.
func (a Aspect) Safe() Hint { return HintOf(a == ReadOnly || a == Idempotent) }

// Cautious returns the other value, which is also MCP's default.
func (a Aspect) Cautious() Hint { return HintOf(a.Safe() == False) }

// Claim says in words what the safe value means.
func (a Aspect) Claim() string {
	return [...]string{"read-only", "non-destructive", "closed-world", "idempotent"}[a]
}

// At returns the address of one hint.
func (h *Hints) At(a Aspect) *Hint {
	return [...]*Hint{&h.ReadOnly, &h.Destructive, &h.OpenWorld, &h.Idempotent}[a]
}

// Get returns one hint.
func (h Hints) Get(a Aspect) Hint { return *h.At(a) }

// Claims reports whether the hint is declared, and safe.
func (h Hints) Claims(a Aspect) bool { return h.Get(a) == a.Safe() }

// With returns h with every hint that top declares put in.
func (h Hints) With(top Hints) Hints {
	for _, a := range Aspects {
		if value := top.Get(a); value != Unset {
			*h.At(a) = value
		}
	}
	return h
}
