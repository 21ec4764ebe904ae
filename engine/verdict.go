package engine

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A verdict is the answer to a change. Its methods decide which findings the
// change is told of, and which it must not be denied for. They are what keeps the
// webhook out of the way of a fix, and of a sound commit.
type verdict struct {
	Change
	subject  toolhive.Ref
	findings []policy.Finding
	// incomplete is set if some object was missing, or some tool list not live.
	incomplete bool
}

// excuse returns the findings that are news to whoever makes the change, each
// with the reason, if there is one, for which it may not deny. Ages are in the order of found, which it overwrites.
func (v *verdict) excuse(found []policy.Finding, ages []age) []policy.Finding {
	news := found[:0]
	for i, f := range found {
		if v.isNews(&f, ages[i]) {
			f.Excuse = v.excuseFor(&f, ages[i])
			if f.Excuse == "" && v.mayAwaitPruning(&f) {
				f.Remedy += " If this commit also deletes one of the backends, delete it in an earlier commit: Flux and Helm delete last."
			}
			if f.Excuse == "" && v.mayPrecedeCure(&f) {
				f.Remedy += " If a later object of this commit would cure it, split the commit, and apply that object first."
			}
			news = append(news, f)
		}
	}
	return news
}

// mayAwaitPruning reports whether a collision could end when Flux or Helm deletes a
// backend. No request shows that such a deletion is coming, so it excuses nothing.
func (v *verdict) mayAwaitPruning(f *policy.Finding) bool {
	return v.Ordered && v.subject.Kind == toolhive.KindVMCP && f.Cure == policy.InAnyObject &&
		(f.Rule == policy.ToolCollision || f.Rule == policy.CompositeCollision)
}

// isNews reports whether a finding concerns the changed object. All of a vMCP's do.
func (v *verdict) isNews(f *policy.Finding, a age) bool {
	if v.subject.Kind == toolhive.KindVMCP {
		return true
	}
	return f.AboutBackend != v.subject && (a != stored || f.Involves(v.subject))
}

// excuseFor returns why the change may not be denied for a finding, or "" if it may.
func (v *verdict) excuseFor(f *policy.Finding, a age) string {
	switch {
	case a == stored && v.Recreation:
		return "the object of this name that was just deleted had this problem too"
	case a == stored:
		return "the stored object has this problem too"
	case a == uncovered:
		return "it shows only now that this change fixes another problem"
	case !v.deniable():
		return "deletions and changes to backends never are"
	case !v.canFix(f):
		return "the fix belongs in " + f.Place.Object.String()
	case v.GitOpsDryRun && !v.provenBySubject(f):
		return "this is a GitOps dry run, and another object of the same commit may cure it. The real write is denied unless one does"
	case v.mayPrecedeCure(f) && f.Rule != policy.Guardrail: // Anyone can claim to be Flux or Helm.
		return "Flux and Helm write this object before the vMCP that uses it, and an edit to that vMCP in the same commit may cure it. If none does, the audit reports it"
	default:
		return ""
	}
}

// excusePartialCure is for a vMCP that dropped a definition's composite before the
// change and still does, while the change fixes the definition for another vMCP.
func excusePartialCure(found []policy.Finding) {
	for i := range found {
		if f := &found[i]; f.Excuse == "" && f.Rule != policy.Guardrail && !f.Fatal && f.Cure != policy.InPlace {
			f.Excuse = "this vMCP drops the composite already, and the change fixes it for another"
		}
	}
}

// canFix reports whether a finding is in the subject's own fields, or behind a reference that it adds.
func (v *verdict) canFix(f *policy.Finding) bool {
	return f.Involves(v.subject) || v.addsReferenceTo(f.Place.Object) || slices.ContainsFunc(f.Related, v.addsReferenceTo)
}

func (v *verdict) addsReferenceTo(ref toolhive.Ref) bool {
	now, isVMCP := v.New.(*toolhive.VirtualMCPServer)
	was, _ := v.Old.(*toolhive.VirtualMCPServer)
	return isVMCP && now.Refers(ref) && (was == nil || !was.Refers(ref))
}

// provenBySubject reports whether the subject's text alone proves a finding.
func (v *verdict) provenBySubject(f *policy.Finding) bool {
	return f.Cure == policy.InPlace && f.Place.Object == v.subject
}

// mayPrecedeCure reports whether the write may be followed by one that ends a finding, with no way to put that one first.
func (v *verdict) mayPrecedeCure(f *policy.Finding) bool {
	return v.Ordered && v.subject.Kind != toolhive.KindVMCP && v.vmcpCouldCure(f)
}

// vmcpCouldCure reports whether an ordinary edit to the vMCP that uses the subject could end a finding.
func (v *verdict) vmcpCouldCure(f *policy.Finding) bool {
	return f.Root.Kind == toolhive.KindVMCP && (f.Cure == policy.InAnyObject || f.Place.Object != v.subject)
}

// deniedOnEvidence reports whether a denial rests on a backend or on another object.
func (v *verdict) deniedOnEvidence() bool {
	return slices.ContainsFunc(v.findings, func(f policy.Finding) bool { return f.Level == policy.Deny && !v.provenBySubject(&f) })
}
