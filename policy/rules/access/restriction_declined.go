// The part of restriction-ignored that covers a question whose answer does not stop the steps after it.

package access

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// IgnoredAnswers reports each skip_remaining after which a tool runs all the same.
func IgnoredAnswers(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, w := range facts.Workflows {
		for i := range min(len(w.Steps), workflow.MaxSteps) {
			if step := &w.Steps[i]; step.Is(toolhive.StepElicitation) {
				checkAnswer(facts, &r, w, i, "onDecline", step.OnDecline, "declined")
				checkAnswer(facts, &r, w, i, "onCancel", step.OnCancel, "cancelled")
			}
		}
	}
	return r.Findings()
}

func checkAnswer(facts *facts.Facts, r *finding.Report, w *workflow.Workflow, question int, field string, on toolhive.OnAnswer, verb string) {
	if on.Action != "skip_remaining" {
		return
	}
	var sure, conditional []string
	for i := range w.Calls {
		call := &w.Calls[i]
		later := &w.Steps[call.Index]
		switch {
		case w.Level(call.Index) <= w.Level(question) || conditionReadsSteps(w, call.Index):
		case w.ShieldOfCall(call) == workflow.Condition:
			conditional = append(conditional, later.ID)
		default:
			sure = append(sure, later.ID)
		}
	}
	steps := slices.Concat(sure, conditional)
	if len(steps) == 0 || facts.Config.Release.Has(release.SkipRemainingSkips) {
		return
	}
	place := w.Place.Child("steps").At(question).Child(field).Child("action")
	r.Add(finding.Finding{
		Place: place, Key: w.Address(place), Advisory: len(sure) == 0,
		Message: fmt.Sprintf("skip_remaining skips nothing in this release of ToolHive, so %s %s would run although the user %s.",
			text.Agree(len(steps), "step", "steps"), text.QuoteAll(steps), verb),
		Remedy: "Write abort, or give the later steps a condition on the answer.",
		Fixes:  finding.PossibleFix(finding.Set(place, "abort")),
	})
}

// conditionReadsSteps reports whether a step's condition reads an earlier result, and so may follow from the answer.
func conditionReadsSteps(w *workflow.Workflow, step int) bool {
	condition := w.Conditions[step]
	return condition != nil && slices.ContainsFunc(condition.Refs, func(ref tmpl.Ref) bool { return len(ref.Keys) > 0 && ref.Keys[0] == "steps" })
}
