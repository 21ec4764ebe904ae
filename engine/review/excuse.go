package review

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// An excuser decides which faults a change is told of, and which it must not be denied
// for. It is what keeps the webhook out of the way of a fix, and of a sound commit.
type excuser struct {
	Change
	subject toolhive.Ref
	// inEarlierWave is set if Argo CD writes the subject in an earlier wave than the vMCP.
	inEarlierWave bool
	// curesForAnother is set for a vMCP that dropped the changed definition's composite
	// and still does, while the change fixes the definition for another vMCP.
	curesForAnother bool
}

// concerns reports whether whoever makes the change is to be told of a fault. A vMCP's author is told of all.
func (x excuser) concerns(f *fault) bool {
	if x.subject.Kind == toolhive.KindVMCP {
		return true
	}
	return f.AboutBackend != x.subject && (f.age != stored || f.Involves(x.subject))
}

// excuseFor returns why the change may not be denied for a fault, or "" if it may.
func (x excuser) excuseFor(f *fault) string {
	switch {
	case f.age == stored && x.Recreation:
		return "the object of this name that was just deleted had this problem too"
	case f.age == stored:
		return "the stored object has this problem too"
	case f.age == uncovered:
		return "it shows only now that this change fixes another problem"
	case f.age == ofRemoval:
		return "this change only takes tools away. The audit reports what is left"
	case !x.deniable():
		return "deletions and changes to backends never are"
	case !x.canFix(f):
		return "the fix belongs in " + f.Place.Object.String()
	case x.GitOpsDryRun && !x.provenBySubject(f):
		return "this is a GitOps dry run, and another object of the same commit may cure it. The real write is denied unless one does"
	case f.Rule.Rule().BindsTenants: // Anyone can claim a tool's name, so what follows would be a way around the rule.
		return ""
	case x.Recreation && x.ByArgoCD:
		return "Argo CD has just deleted the object of this name, so a denial would lose it. The audit reports the problem"
	case x.mayPrecedeCure(f) && x.inEarlierWave:
		return "Argo CD writes this object in an earlier wave than the vMCP that uses it, and an edit to that vMCP in the same commit may cure it. If none does, the audit reports it"
	case x.mayPrecedeCure(f):
		return "Flux and Helm write this object before the vMCP that uses it, and an edit to that vMCP in the same commit may cure it. If none does, the audit reports it"
	case x.curesForAnother && !f.Fatal && f.Cure != finding.InPlace:
		return "this vMCP drops the composite already, and the change fixes it for another"
	default:
		return ""
	}
}

// withAdvice returns a fault's finding. If a sound commit could be denied for it, the remedy says how to split that commit.
func (x excuser) withAdvice(f *fault) policy.Found {
	found := f.Found
	switch {
	case x.excuseFor(f) != "":
	case x.ByArgoCD && x.mayAwaitPruning(f):
		found.Remedy += " If this commit also deletes one of the backends under PruneLast, delete it in an earlier commit."
	case x.Ordered && x.mayAwaitPruning(f):
		found.Remedy += " If this commit also deletes one of the backends, delete it in an earlier commit: Flux and Helm delete last."
	case x.mayPrecedeCure(f):
		found.Remedy += " If a later object of this commit would cure it, split the commit, and apply that object first."
	}
	return found
}

// mayAwaitPruning reports whether a fault could end when the commit deletes a
// backend. No request shows that such a deletion is coming, so it excuses nothing.
func (x excuser) mayAwaitPruning(f *fault) bool {
	return x.subject.Kind == toolhive.KindVMCP && f.Cure == finding.InAnyObject && f.Rule.Rule().EndsWithABackend
}

// canFix reports whether a fault is in the subject's own fields, or behind a reference that it adds.
func (x excuser) canFix(f *fault) bool {
	return f.Involves(x.subject) || x.addsReferenceTo(f.Place.Object) || slices.ContainsFunc(f.Related, x.addsReferenceTo)
}

func (x excuser) addsReferenceTo(ref toolhive.Ref) bool {
	now, isVMCP := x.New.(*toolhive.VirtualMCPServer)
	was, _ := x.Old.(*toolhive.VirtualMCPServer)
	return isVMCP && now.Refers(ref) && (was == nil || !was.Refers(ref))
}

// provenBySubject reports whether the subject's text alone proves a fault.
func (x excuser) provenBySubject(f *fault) bool {
	return f.Cure == finding.InPlace && f.Place.Object == x.subject
}

// mayPrecedeCure reports whether the commit may go on to edit the vMCP that uses the
// subject, so that the fault ends, and the writer offers no way to put that edit first.
func (x excuser) mayPrecedeCure(f *fault) bool {
	vmcpCouldCure := f.Root.Kind == toolhive.KindVMCP && (f.Cure == finding.InAnyObject || f.Place.Object != x.subject)
	return (x.Ordered || x.inEarlierWave) && x.subject.Kind != toolhive.KindVMCP && vmcpCouldCure
}
