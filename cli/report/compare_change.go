package report

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// The types of change for a finding that only one side has.
const (
	NewFinding   tooldiff.ChangeType = "new-finding"
	EndedFinding tooldiff.ChangeType = "ended-finding"
)

// A Change is one thing that happened to a vMCP.
type Change struct {
	Type tooldiff.ChangeType `json:"type"`
	// Tool is empty for a change that is not to one known tool.
	Tool string `json:"tool"`
	// Hint is the annotation that is safer, or less safe.
	Hint  string         `json:"hint,omitzero"`
	Grade tooldiff.Grade `json:"grade"`
	// Detail says what changed, as a clause.
	Detail string `json:"detail,omitzero"`
	// Audiences gain or lose Tools.
	Audiences []string `json:"audiences,omitempty"`
	Tools     []string `json:"tools,omitempty"`
	// Rule and Level are those of a finding.
	Rule  policy.ID    `json:"rule,omitzero"`
	Level policy.Level `json:"level,omitzero"`
	// Kind and Name are those of an object. Field is a path within it, or within a composite.
	Kind  toolhive.Kind `json:"kind,omitzero"`
	Name  string        `json:"name,omitzero"`
	Field string        `json:"field,omitzero"`
	// Added and Removed are the phrases of a rewording.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Override is set if an override gave the value before, or gives it now.
	Override bool  `json:"override,omitzero"`
	Before   *Tool `json:"before,omitzero"`
	After    *Tool `json:"after,omitzero"`
	// Reason says why a tool is lost, if that is known.
	Reason string `json:"reason,omitzero"`

	aspect catalog.Aspect
	// needsToken is set if the vMCP now asks its callers for one.
	needsToken bool
}

func describeChanges(found tooldiff.Comparison) []Change {
	described := map[*tooldiff.Tool]*Tool{}
	describeOnce := func(t *tooldiff.Tool) *Tool {
		if t != nil && described[t] == nil {
			described[t] = new(describe(*t))
		}
		return described[t]
	}
	needsToken := found.Assumed != nil && tooldiff.IncomingAuthOf(found.Assumed.Config.VMCP).Type == toolhive.AuthOIDC
	var reasons map[identity]string
	changes := make([]Change, len(found.Changes))
	for i, c := range found.Changes {
		changes[i] = Change{
			Type: c.Type, Tool: c.Name(), Grade: c.Grade, Detail: c.Detail, Audiences: c.Audiences, Tools: c.Tools,
			Kind: c.Object.Kind, Name: c.Object.Name, Field: c.Field, Added: c.Words.Added, Removed: c.Words.Removed,
			Override: c.ByOverride, Before: describeOnce(c.Before), After: describeOnce(c.After), aspect: c.Hint, needsToken: needsToken,
		}
		if c.Type == tooldiff.HintSafer || c.Type == tooldiff.HintLessSafe {
			changes[i].Hint = c.Hint.String()
		}
		if c.Type == tooldiff.Lost {
			if reasons == nil {
				reasons = reasonsForLoss(found)
			}
			changes[i].Reason = cmp.Or(found.Refusals[c.Before.Name], reasons[identityOf(c.Before)])
		}
	}
	return changes
}

// An identity stays the same when the vMCP renames a backend's tool.
type identity struct{ backend, name string }

func identityOf(t *tooldiff.Tool) identity {
	if t.Tool == nil {
		return identity{name: t.Name}
	}
	return identity{t.Tool.Backend.Name, t.Tool.Listed.Name}
}

const renamed = "renamed"

// reasonsForLoss says what has become of each tool, for whoever looks for it under an old name.
func reasonsForLoss(found tooldiff.Comparison) map[identity]string {
	reasons := map[identity]string{}
	isLost := map[identity]bool{}
	for _, c := range found.Changes {
		if c.Type == tooldiff.Lost {
			isLost[identityOf(c.Before)] = true
		}
	}
	for _, t := range found.After {
		if isLost[identityOf(&t)] {
			reasons[identityOf(&t)] = renamed + " to " + word(t.Name)
		}
	}
	s := found.Assumed
	if s == nil {
		return reasons
	}
	for t := range s.Tools {
		if absence := t.Absence(); absence != "" {
			reasons[identity{t.Backend.Name, t.Listed.Name}] = absence
		}
	}
	for _, c := range s.Composites {
		if absence := c.Absence(); absence != "" {
			reasons[identity{name: c.Name}] = absence
		}
	}
	return reasons
}

// compareFindings returns the findings that only one side has, where they are news: all of them on
// another release, those that stop the vMCP, and those that come or go while nothing else changes,
// as they do under other rules or guardrails.
func compareFindings(old, now *Version, hasOtherChanges bool) []Change {
	var isNews func(f *policy.Weighed) bool
	switch {
	case old.Surface != nil && now.Surface != nil && old.Server.Release.differs(now.Server.Release):
		isNews = func(*policy.Weighed) bool { return true }
	case old.outcome() != now.outcome() && now.outcome() != Absent:
		isNews = func(f *policy.Weighed) bool { return f.Fatal || f.Widespread && now.outcome() == ListFails }
	case !hasOtherChanges && now.outcome() != Absent:
		isNews = func(f *policy.Weighed) bool { return !f.Unverified() }
	default:
		return nil
	}
	var changes []Change
	for _, f := range findingsOnlyIn(now, old) {
		grade := tooldiff.Unknown
		if f.Level == policy.Deny {
			grade = tooldiff.Breaking
		}
		if isNews(&f) {
			changes = append(changes, describeFinding(NewFinding, grade, f))
		}
	}
	for _, f := range findingsOnlyIn(old, now) {
		grade := tooldiff.Compatible
		if !hasOtherChanges && f.Level == policy.Deny && f.Rule.Rule().BindsTenants {
			grade = tooldiff.LessSafe // The vMCP is as it was, so the limit has been lifted.
		}
		if isNews(&f) {
			changes = append(changes, describeFinding(EndedFinding, grade, f))
		}
	}
	return changes
}

func (r Release) differs(other Release) bool {
	return r.Version != other.Version || r.Detected != other.Detected
}

func findingsOnlyIn(one, other *Version) []policy.Weighed {
	keyOf := func(f policy.Weighed) string {
		return fmt.Sprint(f.Rule, " ", f.Level, " ", cmp.Or(f.Key, finding.FieldOf(f.Place)))
	}
	shared := map[string]bool{}
	for _, f := range other.Findings {
		shared[keyOf(f)] = true
	}
	return slices.DeleteFunc(slices.Clone(one.Findings), func(f policy.Weighed) bool { return shared[keyOf(f)] })
}

func describeFinding(what tooldiff.ChangeType, grade tooldiff.Grade, f policy.Weighed) Change {
	return Change{
		Type: what, Grade: grade, Rule: f.Rule, Level: f.Level, Detail: tooldiff.WithoutURLSecrets(f.Message),
		Kind: f.Place.Object.Kind, Name: f.Place.Object.Name, Field: f.Place.Path.String(),
	}
}
