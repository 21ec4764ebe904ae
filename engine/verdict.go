package engine

import (
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A verdict decides which findings a change is answered with, and which of them
// may deny it. These are the rules that keep the webhook out of the way of a fix.
type verdict struct {
	Change
	subject  toolhive.Ref
	findings []policy.Finding
	// unsettled is set if something was missing, or not live.
	unsettled bool
}

// add takes the findings of one configuration. Earlier gives those from before the change.
func (v *verdict) add(findings []policy.Finding, earlier func() []policy.Finding) {
	own := v.subject.Kind == toolhive.KindVMCP
	if len(findings) == 0 || own && findings[0].Level != policy.Deny {
		v.findings = append(v.findings, findings...)
		return
	}
	stored := tally(earlier())
	for _, f := range findings {
		old := stored.has(f)
		switch {
		case !own && old && !f.Involves(v.subject), !own && f.About == v.subject:
			continue // no news to whoever changes this object
		case old:
			f.Soften("the stored object has this problem too")
		case !v.deniable():
			f.Soften("deletions and changes to backends never are")
		case !v.canFix(&f):
			f.Soften("the fix belongs in " + f.Place.Object.String())
		case v.GitOpsDryRun && !v.selfContained(&f):
			f.Soften("this is a GitOps dry run, and another object of the same commit may cure it. The real write is denied unless one does")
		}
		v.findings = append(v.findings, f)
	}
}

// excusePartialCure lets a definition be fixed for one vMCP while others, which
// dropped it before, still do. StillDropped has each vMCP that dropped it before.
func (v *verdict) excusePartialCure(stillDropped map[toolhive.Ref]bool) {
	if !slices.Contains(slices.Collect(maps.Values(stillDropped)), false) {
		return
	}
	for i := range v.findings {
		if f := &v.findings[i]; stillDropped[f.Root] && !f.Fatal && !f.Local {
			f.Soften("this vMCP drops the composite already, and the change fixes it for another")
		}
	}
}

// canFix reports whether a finding is in the subject's own fields, or behind a reference that it adds.
func (v *verdict) canFix(f *policy.Finding) bool {
	now, isServer := v.New.(*toolhive.VirtualMCPServer)
	was, _ := v.Old.(*toolhive.VirtualMCPServer)
	added := func(ref toolhive.Ref) bool { return isServer && now.Refers(ref) && (was == nil || !was.Refers(ref)) }
	return f.Involves(v.subject) || added(f.Place.Object) || slices.ContainsFunc(f.Also, added)
}

// selfContained reports whether the subject's text alone proves a finding.
func (v *verdict) selfContained(f *policy.Finding) bool {
	return f.Local && f.Place.Object == v.subject
}

// deniedOnEvidence reports whether a denial rests on a backend or on another object.
func (v *verdict) deniedOnEvidence() bool {
	return slices.ContainsFunc(v.findings, func(f policy.Finding) bool { return f.Level == policy.Deny && !v.selfContained(&f) })
}

// known holds how grave each earlier finding of a key was. A second fault of a
// known kind is still new, and so is a graver one.
type known map[string][]int

func tally(findings []policy.Finding) known {
	k := known{}
	for _, f := range findings {
		k[f.Key] = append(k[f.Key], f.Severity())
	}
	for _, gravities := range k {
		slices.Sort(gravities)
	}
	return k
}

// has uses up one earlier finding that covers f, if any is left.
func (k known) has(f policy.Finding) bool {
	i, _ := slices.BinarySearch(k[f.Key], f.Severity())
	if i == len(k[f.Key]) {
		return false
	}
	k[f.Key] = slices.Delete(k[f.Key], i, i+1)
	return true
}
