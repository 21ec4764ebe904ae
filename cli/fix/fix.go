// Package fix edits files to end the findings that have one right answer.
package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxFixRounds bounds how often one fix may make way for another.
const maxFixRounds = 10

// A fixKey is equal for the findings that must be fixed together, because they are in one text.
type fixKey struct {
	rule policy.ID
	// position is that of the field. For visibility-missing it is that of the vMCP's
	// base, since every overlay's members need their entries at once.
	position manifest.Position
}

func keyOf(f *judge.Finding) fixKey {
	if d := f.Document(); d != nil && f.Rule == policy.VisibilityMissing {
		return fixKey{f.Rule, d.Locate(nil)}
	}
	return fixKey{f.Rule, f.Position}
}

// A findingID follows a finding across edits, which move its position.
type findingID struct {
	server serverID
	object toolhive.Ref
	rule   policy.ID
	key    string
}

// A serverID follows a vMCP, or an object that is judged alone, from one reading of the files to the next.
type serverID struct {
	variant, namespace string
	root               toolhive.Ref
}

func idOf(f *judge.Finding) findingID {
	return findingID{serverID{f.View.Variant.Key, f.View.Name, f.Root}, f.Place.Object, f.Rule, f.Key}
}

// inDocuments ties each edit of a fix to its document. It returns nil if one is for an object of the cluster.
func inDocuments(f *judge.Finding, fix finding.Fix) []manifest.DocumentEdit {
	var edits []manifest.DocumentEdit
	for _, edit := range fix.Edits {
		d := f.View.Documents[edit.Place.Object]
		if d == nil {
			return nil
		}
		edits = append(edits, manifest.DocumentEdit{Document: d, Edit: edit})
	}
	return edits
}

// The reasons for which a finding has no edits to try.
const (
	noFix        = "It has no automatic fix."
	noCertainFix = "The remedy is for you to choose or confirm."
)

// certainEdits returns the edits that end all of some findings, or else a sentence that says why there are none.
func certainEdits(findings []judge.Finding) (edits []manifest.DocumentEdit, whyNot string) {
	for _, f := range findings {
		i := slices.IndexFunc(f.Fixes, func(fix finding.Fix) bool { return fix.Certain })
		switch {
		case i < 0 && f.WhyNoFix != "":
			return nil, f.WhyNoFix + foundIn(&f)
		case i < 0 && len(f.Fixes) > 0:
			return nil, noCertainFix
		case i < 0:
			return nil, noFix
		case f.Doubt != nil && f.Doubt.NoEvidence, inDocuments(&f, f.Fixes[i]) == nil:
			return nil, "What it rests on is not among the files."
		}
		edits = append(edits, inDocuments(&f, f.Fixes[i])...)
	}
	return edits, ""
}

func foundIn(f *judge.Finding) string {
	if f.View.Variant.Name == "" {
		return ""
	}
	return " That is so in " + text.Quote(f.View.Variant.Name) + "."
}

// A fixer applies fixes in memory, and keeps only those that hold up when the files are checked again.
type fixer struct {
	judge   *judge.Judge
	source  workspace.Source
	changes *manifest.Changes
	// current is the result for changes.
	current *judge.Result
	// rejected says why the fix for a finding was not kept.
	rejected map[findingID]string
	fixed    *report.Fixed
	// otherUser returns a kustomization that includes a file and was not checked, or "".
	otherUser func(file string) string
}

// A Run is what --fix did.
type Run struct {
	// Result is that of the files as they now are on the disk.
	Result *judge.Result
	Fixed  *report.Fixed
	Left   Reasons
}

// Files edits the files of a source, whose result is given.
func Files(ctx context.Context, g *judge.Judge, source workspace.Source, original *judge.Result, dryRun bool) (*Run, error) {
	x := &fixer{
		judge: g, source: source, changes: &manifest.Changes{}, current: original, rejected: map[findingID]string{},
		fixed: &report.Fixed{DryRun: dryRun}, otherUser: manifest.OtherUsers(source.Paths, source.Files),
	}
	for range maxFixRounds {
		kept := len(x.fixed.Findings)
		// A default of deny must leave every tool as it is, so it is tried apart from the fixes that may not.
		x.try(ctx, x.candidates(func(rule policy.ID) bool { return rule != policy.VisibilityMissing }))
		x.try(ctx, x.candidates(func(rule policy.ID) bool { return rule == policy.VisibilityMissing }))
		if len(x.fixed.Findings) == kept {
			break
		}
	}
	if err := g.Lists.Err(); err != nil {
		return nil, err
	}
	x.fixed.Files = report.Diffs(x.changes.Files())
	x.fixed.Left = len(x.current.Findings) > 0

	result := x.current
	if dryRun {
		result = original
	} else if err := x.changes.Write(ctx, source.Paths); err != nil {
		return nil, err
	}
	run := &Run{Result: result, Fixed: x.fixed, Left: Reasons{}}
	for _, together := range judge.GroupBy(result.Findings, keyOf) {
		run.Left[keyOf(&together[0])] = x.whyNot(together)
	}
	return run, nil
}

func (x *fixer) whyNot(together []judge.Finding) string {
	if why := x.rejected[idOf(&together[0])]; why != "" {
		return why
	}
	_, why := certainEdits(together)
	return why
}

// candidates returns the groups of findings whose fixes are still to be tried.
func (x *fixer) candidates(ofRule func(policy.ID) bool) [][]judge.Finding {
	return slices.DeleteFunc(judge.GroupBy(x.current.Findings, keyOf), func(together []judge.Finding) bool {
		return !ofRule(together[0].Rule) || x.whyNot(together) != ""
	})
}

// try keeps the candidates that hold up. It tries them all at once, as each try reads the files again.
func (x *fixer) try(ctx context.Context, candidates [][]judge.Finding) {
	kept := x.changes
	trial := kept.Clone()
	for _, together := range candidates {
		x.rejected[idOf(&together[0])] = x.apply(trial, together)
	}
	candidates = x.withoutRejected(candidates)
	if len(candidates) == 0 {
		return
	}

	x.changes = trial
	after, err := x.judge.Check(ctx, x.source.Edited(trial))
	var objections []objection
	if err != nil {
		objections = []objection{{reason: fmt.Sprintf("The files could not be read after the edit: %v.", err)}}
	} else {
		objections = objectionsTo(x.current, after, slices.Concat(candidates...))
	}
	if len(objections) == 0 {
		x.current = after
		for _, together := range candidates {
			described := judge.Describe(together)
			described.Fixable = true
			x.fixed.Findings = append(x.fixed.Findings, described)
		}
		return
	}

	x.changes = kept
	x.blame(candidates, objections)
	if rest := x.withoutRejected(candidates); len(rest) < len(candidates) {
		x.try(ctx, rest)
		return
	}
	half := len(candidates) / 2
	x.try(ctx, candidates[:half])
	x.try(ctx, candidates[half:])
}

func (x *fixer) withoutRejected(candidates [][]judge.Finding) [][]judge.Finding {
	return slices.DeleteFunc(slices.Clone(candidates), func(together []judge.Finding) bool { return x.rejected[idOf(&together[0])] != "" })
}

// blame rejects each candidate that is the only one tried, or the only one for the vMCP of an objection.
func (x *fixer) blame(candidates [][]judge.Finding, objections []objection) {
	for _, o := range slices.Backward(objections) {
		suspects := slices.DeleteFunc(slices.Clone(candidates), func(together []judge.Finding) bool {
			return len(candidates) > 1 && !slices.ContainsFunc(together, func(f judge.Finding) bool { return idOf(&f).server == o.server })
		})
		if len(suspects) == 1 {
			x.rejected[idOf(&suspects[0][0])] = o.reason
		}
	}
}

// apply adds a candidate's edits to some changes, or returns a sentence that says why it cannot.
func (x *fixer) apply(changes *manifest.Changes, together []judge.Finding) string {
	if together[0].Rule == policy.VisibilityMissing && x.hasMisspeltVisibility(idOf(&together[0]).server) {
		return "A key that is probably meant for it is there already. Correct that one."
	}
	edits, _ := certainEdits(together)
	for _, edit := range edits {
		file := edit.File()
		if other := x.otherUser(file); other != "" {
			return fmt.Sprintf("%s is also part of %s, which was not checked. Run --fix on a directory that holds both.", file, other)
		}
	}
	if err := changes.Apply(edits...); err != nil {
		return text.Sentence(err.Error())
	}
	return ""
}

// hasMisspeltVisibility reports whether the author seems to have chosen a default, under a wrong key.
func (x *fixer) hasMisspeltVisibility(server serverID) bool {
	movesThere := func(fix finding.Fix) bool {
		return len(fix.Edits) > 0 && fix.Edits[0].To.Equal(toolhive.VisibilityPath)
	}
	return slices.ContainsFunc(x.current.Findings, func(f judge.Finding) bool {
		return idOf(&f).server == server && slices.ContainsFunc(f.Fixes, movesThere)
	})
}

// An objection is a sentence that says what an edit would do wrong to one vMCP.
type objection struct {
	server serverID
	reason string
}

// objectionsTo returns what is wrong with the result of fixing some findings.
func objectionsTo(before, after *judge.Result, targets []judge.Finding) []objection {
	var objections []objection
	remaining := map[findingID]int{}
	levels := map[findingID]policy.Level{}
	for _, f := range before.Findings {
		remaining[idOf(&f)]++
		levels[idOf(&f)] = f.Level
	}
	// mayChange holds the vMCPs whose tools a fix is meant to change.
	mayChange := map[serverID]bool{}
	for _, f := range targets {
		remaining[idOf(&f)]--
		server := idOf(&f).server
		for _, name := range append([]string{f.Root.Name}, f.MoreRoots...) {
			server.root.Name = name
			mayChange[server] = f.Rule != policy.VisibilityMissing
		}
	}
	for _, f := range after.Findings {
		level, existed := levels[idOf(&f)]
		remaining[idOf(&f)]--
		switch {
		case !existed || f.Level == policy.Deny && level != policy.Deny:
			reason := fmt.Sprintf("The edit would bring a finding of %s: %s%s", f.Rule, f.Message, foundIn(&f))
			objections = append(objections, objection{idOf(&f).server, reason})
		case remaining[idOf(&f)] < 0:
			objections = append(objections, objection{idOf(&f).server, "The edit would not end it, as a patch or another overlay has the last word."})
		}
	}
	servedBefore := servedByServer(before)
	for server, served := range servedByServer(after) {
		if !mayChange[server] && served != servedBefore[server] {
			objections = append(objections, objection{server, "The edit would change the tools of an overlay that shares the file."})
		}
	}
	return objections
}

func servedByServer(result *judge.Result) map[serverID]string {
	served := map[serverID]string{}
	for _, j := range result.Judgements {
		if j.IsServer() {
			served[serverID{j.View.Variant.Key, j.View.Name, j.Config.Root}] = summarize(j.Surface)
		}
	}
	return served
}

// summarize returns text that differs if clients could get other tools, even from backends whose tools are unknown.
func summarize(s *surface.Surface) string {
	var summary strings.Builder
	for _, tool := range s.Reachable() {
		fmt.Fprintln(&summary, tool.Name, tool.Hints)
	}
	for _, b := range s.Backends {
		hidden := s.Config.ExcludeAll || b.Entry == nil && s.Config.Visibility == toolhive.Deny
		var filter []string
		if b.Entry != nil {
			hidden = hidden || b.Entry.ExcludeAll
			filter = b.Entry.Filter
		}
		fmt.Fprintln(&summary, b.Name, hidden, filter)
	}
	for _, composite := range s.Composites {
		for _, call := range composite.Calls {
			fmt.Fprintln(&summary, composite.Name, call.Tool)
		}
	}
	return summary.String()
}
