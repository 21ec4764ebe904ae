package fix

import (
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
)

// Reasons say why --fix left each finding.
type Reasons map[fixKey]string

// An Advisor adds to the findings of a report what there is to say of their fixes.
type Advisor struct {
	// Left is nil without --fix.
	Left Reasons
	// WithEdits adds the changes to files that would end a finding.
	WithEdits bool
	annotated int
}

// Annotate is for judge.Judge.Report.
func (a *Advisor) Annotate(described *report.Finding, same []judge.Finding) {
	_, whyNot := certainEdits(same)
	described.Fixable = whyNot == "" && same[0].Document() != nil && same[0].Position.File != manifest.StdinName
	if why := a.Left[keyOf(&same[0])]; why != "" && why != noFix {
		described.NotFixed = "Not fixed: " + why
	}
	if a.WithEdits && a.annotated < maxSuggested {
		described.Fixes = suggested(same)
	}
	a.annotated++
}

// maxSuggested bounds the findings for which SARIF gets edits, since each takes a parse of its file.
const maxSuggested = 1000

// suggested returns the changes to files that would end a fault. Unlike those of --fix, they have not been tried.
func suggested(same []judge.Finding) [][]manifest.FileChange {
	var choices [][]manifest.DocumentEdit
	if edits, whyNot := certainEdits(same); whyNot == "" {
		choices = append(choices, edits)
	} else if len(same) == 1 {
		for _, fix := range same[0].Fixes {
			choices = append(choices, inDocuments(&same[0], fix))
		}
	}
	var fixes [][]manifest.FileChange
	for _, edits := range choices {
		changes := &manifest.Changes{}
		if changes.Apply(edits...) == nil && len(changes.Files()) > 0 {
			fixes = append(fixes, changes.Files())
		}
	}
	return fixes
}
