// A mistyped reference shows up wherever its target is missed. These functions find
// the one field that is wrong, so that the other findings can give way to it.

package unchecked

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// reportStray reports a workload's groupRef, in the place of the steps that wait for the workload.
func reportStray(facts *facts.Facts, r *finding.Report, w toolhive.Workload, steps waitingSteps) {
	group := text.Quote(facts.Config.VMCP.Group())
	r.Add(finding.Finding{
		Place: toolhive.Place{Object: toolhive.RefTo(w), Path: toolhive.SpecPath.Child("groupRef").Child("name")},
		Key:   finding.Key("stray", w.GetName()), Topics: []string{finding.AbsentTopic(w.GetName())}, Related: append(steps.objects, facts.Config.Root),
		Message: fmt.Sprintf("MCPGroup %s does not exist, so %s is in no group, and the vMCP gets none of its tools.%s",
			text.Quote(w.Body().Spec.GroupRef.Name), text.Quote(w.GetName()), steps.unchecked("its tools")),
		Remedy: "Did you mean " + group + "?",
	})
}

// similarObject returns the object whose name a reference to a missing one most likely misspells.
func similarObject(facts *facts.Facts, r *finding.Report, missing toolhive.Ref) finding.Suggestion {
	return r.Suggest(missing.Name, func(yield func(string) bool) {
		for _, obj := range facts.Config.Namespace.All(missing.Kind) {
			if !yield(obj.GetName()) {
				return
			}
		}
	})
}
