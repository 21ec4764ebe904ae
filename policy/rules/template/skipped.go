// The part of template-reference that covers the steps which skip_remaining leaves out.

package template

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// checkSkippedByAnswer checks a field of a step's output that the composite's own output reads.
// That is built even after skip_remaining, when a later step has given only its defaultResults.
func (c *referenceCheck) checkSkippedByAnswer(u use, read int) {
	inOutput := u.StepIndex < 0
	if !inOutput || !u.Unguarded || u.Fallback || c.DefaultResults(read)[u.Keys[3]] {
		return
	}
	question := c.questionThatSkips(read)
	if question == nil || !c.facts.Config.Release.Has(release.SkipRemainingSkips) {
		return
	}
	c.report(u, 4, func() misread {
		return misread{
			problem: fmt.Sprintf("skip_remaining in step %s can skip step %s, whose defaultResults lack that field", text.Quote(question.ID), text.Quote(u.Keys[1])),
			remedy:  "Add it there, or guard the template with {{if}}.",
		}
	})
}

// questionThatSkips returns an elicitation with skip_remaining for which a step waits, or nil.
func (c *referenceCheck) questionThatSkips(step int) *toolhive.Step {
	for i, waits := range c.waitsFor(step) {
		earlier := &c.Steps[i]
		skips := earlier.OnDecline.Action == "skip_remaining" || earlier.OnCancel.Action == "skip_remaining"
		if waits && skips && i != step && earlier.Is(toolhive.StepElicitation) {
			return earlier
		}
	}
	return nil
}
