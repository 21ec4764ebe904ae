package policy

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
)

// A Rule is one entry in the table of rules. Whatever the engine or the command line
// must know of a rule is a field here, so that they name none.
type Rule struct {
	ID      ID
	Default Level
	Summary string
	// Supersedes are the rules that say less of a mistake than this one does. A
	// finding of theirs is dropped if this rule reports the same place or topic, at
	// the same or a higher level.
	Supersedes []ID

	// NotChecked is set if its findings stand for checks that could not be made.
	NotChecked bool
	// BindsTenants is set if it holds tenants to an administrator's limit. No excuse
	// that a tenant can bring about then lets a new finding through.
	BindsTenants bool
	// EndsWithABackend is set if deleting a backend can end a finding.
	EndsWithABackend bool
	// EndsWithAFurtherTool is set if a tool of a backend that is not known could end a finding.
	EndsWithAFurtherTool bool
	// JudgesKeys is set if it finds fault with a key, whatever the value.
	JudgesKeys bool
	// OnlyOfChanges is set if it compares two states, and so finds nothing in one.
	OnlyOfChanges bool
	// HoldsOnOldReleases is set if its findings are proven even on a release that is older than any modelled.
	HoldsOnOldReleases bool
	// AwaitsReview is set if its findings tell of a change that nobody has approved, and not of a fault.
	AwaitsReview bool
	// AsksTheVMCP is set if it needs the list of the running vMCP.
	AsksTheVMCP bool
	// FixHidesNewcomers is set if its fix keeps the served tools as they are, and hides every
	// other backend. It is right only where all of the vMCP's backends are known.
	FixHidesNewcomers bool

	// alwaysRuns is set if its findings are needed even when it is off: they tell
	// whether the vMCP starts, and what was not checked.
	alwaysRuns bool
	checks     []check
}

// A check is one function of a rule, and what it needs before it can run.
type check struct {
	needs scope
	run   func(*facts.Facts) []finding.Finding
}

// A scope is how much a check needs before it can run.
type scope int

const (
	// ownText checks read one object's own text. A finding of theirs that names
	// no Related object is taken to be proven by that text.
	ownText scope = iota
	// withoutVMCP checks have something to say even of an object that no vMCP uses.
	withoutVMCP
	wholeVMCP
)

// Rules returns every rule, in the order in which findings of one level are shown.
func Rules() []Rule { return slices.Clone(rules) }

// position returns the rule's place in the table, or -1.
func (id ID) position() int {
	for i := range rules {
		if rules[i].ID == id {
			return i
		}
	}
	return -1
}

// Rule returns the entry of a valid id.
func (id ID) Rule() Rule { return rules[id.position()] }

// Default returns the rule's level where no administrator has set one.
func (id ID) Default() Level { return id.Rule().Default }

// ParseID checks a rule id. The error lists the valid ones.
func ParseID(name string) (ID, error) {
	if ID(name).position() >= 0 {
		return ID(name), nil
	}
	var valid []string
	for _, r := range rules {
		valid = append(valid, string(r.ID))
	}
	slices.Sort(valid)
	guess := ""
	if near, _ := text.Nearest(name, slices.Values(valid)); near != "" {
		guess = fmt.Sprintf(" (did you mean %q?)", near)
	}
	return "", fmt.Errorf("%s is not a rule id%s; the valid ones are %s", text.Quote(name), guess, strings.Join(valid, ", "))
}
