package judge

import (
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// notChecked returns how much it weighs that something in a namespace was not checked, and under which rule.
func (g *Judge) notChecked(namespace string) policy.Weighed {
	return g.Settings.Weigher(namespace, nil).Weigh(policy.NotChecked(toolhive.Ref{}, finding.Finding{}), "")
}

// addUnread reports the parts of the input that were not read. If that rule is off, they are still noted.
func (g *Judge) addUnread(check *report.Check, unread []manifest.Unread) {
	weight := g.notChecked("")
	for _, u := range unread {
		if weight.Level == policy.Off {
			check.Notes = append(check.Notes, u.String())
			continue
		}
		check.Add(report.Finding{Rule: weight.Rule, Level: weight.Level, Position: u.Position, Message: u.Message, Remedy: u.Remedy, Unverified: true})
	}
}

// weighUnverified makes one count of what is unverified drive the exit code too. A fault that is
// not proven keeps its own rule, and yet denies if unverified does. One that was waived is not counted.
func (g *Judge) weighUnverified(described *report.Finding, f *Finding) {
	switch {
	case f.Softened:
		described.Unverified = false
	case described.Unverified && g.notChecked(f.View.Name).Level == policy.Deny:
		described.Level = policy.Deny
	}
}

// doubtForUnread casts doubt on each finding that a backend in an unread part could end. Under
// prefixes a name says which backend it is of, and the rules allow for an absent one already.
func (j *Judgement) doubtForUnread(found []policy.Found, unread []manifest.Unread) {
	if len(unread) == 0 || j.View.Stored != nil || j.resolved.Strategy == toolhive.Prefix || !j.IsServer() || j.resolved.VMCP.Standalone {
		return
	}
	for i := range found {
		if f := &found[i]; f.Doubt == nil && f.Rule.Rule().EndsWithAFurtherTool {
			f.Doubt = &finding.Doubt{Reason: unread[0].File + " was not read in full, and may define a backend that has the tool"}
			f.Fixes = nil
		}
	}
}
