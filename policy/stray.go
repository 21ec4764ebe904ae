// A mistyped reference shows up wherever its target is missed. These functions find
// the one field that is wrong, so that the other findings can give way to it.

package policy

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// strayWorkloads returns the workloads that are most likely meant to be in the vMCP's
// group: theirs does not exist, and is a slip away from it.
func (facts *Facts) strayWorkloads() []toolhive.Workload {
	ns := facts.Config.Namespace
	exists := func(group string) bool { return ns.Get(toolhive.Ref{Kind: toolhive.KindGroup, Name: group}) != nil }
	if facts.Config.VMCP == nil || !exists(facts.Config.VMCP.Group()) {
		return nil
	}
	group := facts.Config.VMCP.Group()
	var strays []toolhive.Workload
	for _, kind := range []toolhive.Kind{toolhive.KindMCPServer, toolhive.KindRemoteProxy, toolhive.KindServerEntry} {
		for _, obj := range ns.All(kind) {
			w, _ := obj.(toolhive.Workload)
			own := w.Body().Spec.GroupRef.Name
			if own == group || own == "" || exists(own) {
				continue
			}
			// Groups such as team-a and team-b are a slip apart too, so another vMCP's group is no typo.
			if near, _ := text.Nearest(own, slices.Values([]string{group})); near != "" && !facts.someServerUses(own) {
				strays = append(strays, w)
			}
		}
	}
	return strays
}

func (facts *Facts) someServerUses(group string) bool {
	return slices.ContainsFunc(facts.Config.Namespace.All(toolhive.KindVMCP), func(obj toolhive.Object) bool {
		v, ok := obj.(*toolhive.VirtualMCPServer)
		return ok && v.Group() == group
	})
}

func hasWorkload(workloads []toolhive.Workload, name string) bool {
	return slices.ContainsFunc(workloads, func(w toolhive.Workload) bool { return w.GetName() == name })
}

// reportStray reports a workload's groupRef, in the place of the steps that wait for the workload.
func reportStray(facts *Facts, r *report, w toolhive.Workload, steps waitingSteps) {
	group := text.Quote(facts.Config.VMCP.Group())
	r.add(Finding{
		Place: toolhive.Place{Object: toolhive.RefTo(w), Path: toolhive.SpecPath.Child("groupRef").Child("name")},
		Key:   key("stray", w.GetName()), Topics: []string{absentTopic(w.GetName())}, Related: append(steps.objects, facts.Config.Root),
		Message: fmt.Sprintf("MCPGroup %s does not exist, so %s is in no group, and the vMCP gets none of its tools.%s",
			text.Quote(w.Body().Spec.GroupRef.Name), text.Quote(w.GetName()), steps.unchecked("its tools")),
		Remedy: "Did you mean " + group + "?",
	})
}

// similarObject returns the object whose name a reference to a missing one most likely misspells.
func (facts *Facts) similarObject(r *report, missing toolhive.Ref) suggestion {
	return r.suggest(missing.Name, func(yield func(string) bool) {
		for _, obj := range facts.Config.Namespace.All(missing.Kind) {
			if !yield(obj.GetName()) {
				return
			}
		}
	})
}

// groupIsMistyped reports whether the vMCP's group does not exist, and one of a similar name does.
func (facts *Facts) groupIsMistyped(r *report) bool {
	group := toolhive.Ref{Kind: toolhive.KindGroup, Name: facts.Config.VMCP.Group()}
	return facts.Config.Namespace.Get(group) == nil && facts.similarObject(r, group).name != ""
}

// absentTopic is a workload that the vMCP expects, and that is not in its group.
func absentTopic(workload string) string { return key("absent", workload) }
