package judge

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// maxNamedBackends bounds the names in one sentence.
const maxNamedBackends = 50

// A serverKey names one vMCP of one view.
type serverKey struct {
	view *workspace.View
	root toolhive.Ref
}

// joinUnlisted makes one finding of all those about a vMCP's backends whose tools are
// unknown. It also returns the names of those backends, by the new finding's Key.
func (g *Judge) joinUnlisted(result *Result) (findings []Finding, backendsByKey map[string][]string) {
	judgements := map[serverKey]*Judgement{}
	for i, j := range result.Judgements {
		judgements[serverKey{j.View, j.resolved.Root}] = &result.Judgements[i]
	}
	positions := map[serverKey]int{}
	unlisted := map[serverKey][]*surface.Backend{}
	for _, f := range result.Findings {
		server := serverKey{f.View, f.Root}
		b := unlistedBackend(&f.Weighed, judgements[server])
		if b != nil && unlisted[server] == nil {
			positions[server] = len(findings)
		}
		if b == nil || unlisted[server] == nil {
			findings = append(findings, f)
		}
		if b != nil {
			unlisted[server] = append(unlisted[server], b)
		}
	}

	backendsByKey = map[string][]string{}
	for server, backends := range unlisted {
		f := &findings[positions[server]]
		var names []string
		var resolved []*resolve.Backend
		for _, b := range backends {
			resolved = append(resolved, b.Backend)
			names = append(names, b.Name)
		}
		f.Message = describeUnlisted(backends) + uncheckedSteps(judgements[server], backends)
		f.Key = "unlisted " + f.Message + strings.Join(names, " ")
		if g.Cluster == nil || len(backends) > 1 {
			f.Remedy = g.Lists.HowToList(resolved, result.Workspace.Run)
		}
		backendsByKey[f.Key] = names
	}
	return findings, backendsByKey
}

// unlistedBackend returns the backend whose unknown tools a finding is about, or nil.
func unlistedBackend(f *policy.Weighed, j *Judgement) *surface.Backend {
	if j == nil || !f.Rule.Rule().NotChecked || f.AboutBackend == (toolhive.Ref{}) {
		return nil
	}
	for _, b := range j.Backends {
		isSubject := b.Place.Object == f.AboutBackend && (b.Workload != nil || b.Place.Path.Equal(f.Place.Path))
		if isSubject && !b.Catalog.Known() {
			return b
		}
	}
	return nil
}

// describeUnlisted has a sentence for each reason.
func describeUnlisted(backends []*surface.Backend) string {
	var reasons []string
	names := map[string][]string{}
	for _, b := range backends {
		reason := b.Catalog.Reason
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], text.Quote(b.Name))
	}
	sentences := make([]string, len(reasons))
	for i, reason := range reasons {
		group := names[reason]
		sentence := fmt.Sprintf("the tools of %s %s are unknown, so nothing about them is checked", text.Agree(len(group), "backend", "backends"), text.JoinUpTo(group, maxNamedBackends))
		if reason != toolsource.NotAsked {
			sentence += text.Agree(len(group), ": ", ". For each: ") + reason
		}
		sentences[i] = sentence + "."
		if i > 0 {
			sentences[i] = text.Sentence(sentence)
		}
	}
	return strings.Join(sentences, " ")
}

// uncheckedSteps returns a sentence that names the steps which may call the backends, or "".
func uncheckedSteps(j *Judgement, backends []*surface.Backend) string {
	var steps []string
	for _, composite := range j.Composites {
		for _, call := range composite.Calls {
			if call.Target != nil {
				continue
			}
			mayCall := slices.ContainsFunc(j.Suppliers(call.Tool), func(b *surface.Backend) bool { return slices.Contains(backends, b) })
			if mayCall && !hasFault(j, composite.PlaceOf(&call).Child("tool")) {
				steps = append(steps, text.Quote(call.ID)+" of "+text.Quote(composite.Name))
			}
		}
	}
	if len(steps) == 0 {
		return ""
	}
	return fmt.Sprintf(" That includes %s %s.", text.Agree(len(steps), "step", "steps"), text.Join(steps))
}

func hasFault(j *Judgement, place toolhive.Place) bool {
	return slices.ContainsFunc(j.Findings, func(f policy.Weighed) bool {
		return !f.Rule.Rule().NotChecked && f.Place.Object == place.Object && f.Place.Path.Equal(place.Path)
	})
}
