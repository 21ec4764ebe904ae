// Package policy holds the table of rules, runs them, and weighs their findings. It is pure.
//
// A rule is a function from facts to findings, in a package under rules/ and with an entry
// in rules.go. Run calls the rules, and a Weigher gives their findings a level.
package policy

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Found is a finding with the rule that made it. It has no level yet.
type Found struct {
	finding.Finding
	Rule ID
	// Root is the vMCP through which it was found, or the object that was judged alone.
	Root toolhive.Ref
	// ReadsLists is set if what some backend lists may have a part in it.
	ReadsLists bool
}

// Unverified reports whether the finding stands for a check that could not be finished.
func (f *Found) Unverified() bool {
	if f.Rule.Rule().NotChecked || f.undecided() {
		return true
	}
	return f.Doubt != nil && (f.Doubt.OfOutcome || f.Rule.Default() == Deny)
}

// undecided reports whether the check lacked what it needs to decide either way.
func (f *Found) undecided() bool {
	return f.Doubt != nil && (f.Doubt.NoEvidence || len(f.Doubt.Placeholders) > 0)
}

// NotChecked returns a caller's own finding that something could not be checked.
func NotChecked(root toolhive.Ref, f finding.Finding) Found {
	return Found{Finding: f, Rule: Unverified, Root: root}
}

// Invalid returns a caller's own finding that an object would be refused.
func Invalid(root toolhive.Ref, f finding.Finding) Found {
	return Found{Finding: f, Rule: InvalidConfig, Root: root}
}

// Run runs every rule that is not off, and that has what it needs.
func Run(in facts.Input, settings *Settings) []Found {
	known := facts.New(in)
	switch {
	case in.Config.VMCP == nil:
		return run(known, withoutVMCP, settings)
	case known.IsMalformed():
		return run(known, ownText, settings)
	default:
		return run(known, wholeVMCP, settings)
	}
}

// RunOnText is Run for only the checks that read an object's own text, and need no backend.
func RunOnText(in facts.Input, settings *Settings) []Found {
	return run(facts.New(in), ownText, settings)
}

func run(known *facts.Facts, has scope, settings *Settings) []Found {
	var found []Found
	for _, rule := range rules {
		if settings.level(rule.ID) == Off && !rule.alwaysRuns {
			continue
		}
		for _, c := range rule.checks {
			if c.needs > has {
				continue
			}
			for _, f := range c.run(known) {
				if known.Config.Release.OlderThanModelled() {
					f = onOldRelease(f, rule, settings)
				}
				found = append(found, attribute(f, rule.ID, c.needs, known.Config.Root))
			}
		}
	}
	for _, f := range malformedWaivers(known.Config.Objects) {
		found = append(found, attribute(f, InvalidConfig, ownText, known.Config.Root))
	}
	return found
}

// attribute adds to a finding what follows from the check that made it.
func attribute(f finding.Finding, rule ID, needs scope, root toolhive.Ref) Found {
	if !finding.IsShared(f.Key) {
		f.Key = finding.Key(string(rule), f.Key)
	}
	f.Related = slices.DeleteFunc(f.Related, func(ref toolhive.Ref) bool { return ref == f.Place.Object })
	if needs == ownText && len(f.Related) == 0 {
		f.Cure = finding.InPlace
	}
	return Found{Finding: f, Rule: rule, Root: root, ReadsLists: needs != ownText && f.Cure != finding.InPlace}
}
