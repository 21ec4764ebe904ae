package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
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

func (f *finding) fixKey() fixKey {
	if d := f.document(); d != nil && f.Rule == policy.VisibilityMissing {
		return fixKey{f.Rule, d.Locate(nil)}
	}
	return fixKey{f.Rule, f.position}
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

func (f *finding) id() findingID {
	return findingID{serverID{f.view.variant.Key, f.view.Name, f.Root}, f.Place.Object, f.Rule, f.Key}
}

// inDocuments ties each edit of a fix to its document. It returns nil if one is for an object of the cluster.
func (f *finding) inDocuments(fix policy.Fix) []manifest.DocumentEdit {
	var edits []manifest.DocumentEdit
	for _, edit := range fix.Edits {
		d := f.view.documents[edit.Place.Object]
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
func certainEdits(findings []finding) (edits []manifest.DocumentEdit, whyNot string) {
	for _, f := range findings {
		i := slices.IndexFunc(f.Fixes, func(fix policy.Fix) bool { return fix.Certain })
		switch {
		case i < 0 && f.WhyNoFix != "":
			return nil, f.WhyNoFix + f.foundIn()
		case i < 0 && len(f.Fixes) > 0:
			return nil, noCertainFix
		case i < 0:
			return nil, noFix
		case f.Doubt != nil && f.Doubt.NoEvidence, f.inDocuments(f.Fixes[i]) == nil:
			return nil, "What it rests on is not among the files."
		}
		edits = append(edits, f.inDocuments(f.Fixes[i])...)
	}
	return edits, ""
}

func (f *finding) foundIn() string {
	if f.view.variant.Name == "" {
		return ""
	}
	return " That is so in " + text.Quote(f.view.variant.Name) + "."
}

func (r *checkResult) explainNotFixed(f *finding) string {
	why := r.whyNotFixed[f.fixKey()]
	if why == "" || why == noFix {
		return ""
	}
	return "Not fixed: " + why
}

// A fixer applies fixes in memory, and keeps only those that hold up when the files are checked again.
type fixer struct {
	*session
	paths []string
	// current is the result for session.changes.
	current *checkResult
	// rejected says why the fix for a finding was not kept.
	rejected map[findingID]string
	fixed    *report.Fixed
	// otherUser returns a kustomization that includes a file and was not checked, or "".
	otherUser func(file string) string
}

// fix edits the files, and returns the result for them as they then are on the disk.
func (s *session) fix(ctx context.Context, paths []string, original *checkResult, dryRun bool) (*checkResult, error) {
	s.changes = &manifest.Changes{}
	x := &fixer{
		session: s, paths: paths, current: original, rejected: map[findingID]string{},
		fixed: &report.Fixed{DryRun: dryRun}, otherUser: manifest.OtherUsers(paths, s.readOptions()),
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
	if err := s.lister.err(); err != nil {
		return nil, err
	}
	x.fixed.Files = report.Diffs(s.changes.Files())
	x.fixed.Left = len(x.current.findings) > 0

	result := x.current
	if dryRun {
		result = original
	} else if err := s.changes.Write(); err != nil {
		return nil, err
	}
	result.fixed = x.fixed
	result.whyNotFixed = map[fixKey]string{}
	for _, together := range groupBy(result.findings, (*finding).fixKey) {
		result.whyNotFixed[together[0].fixKey()] = x.whyNot(together)
	}
	return result, nil
}

func (x *fixer) whyNot(together []finding) string {
	if why := x.rejected[together[0].id()]; why != "" {
		return why
	}
	_, why := certainEdits(together)
	return why
}

// candidates returns the groups of findings whose fixes are still to be tried.
func (x *fixer) candidates(ofRule func(policy.ID) bool) [][]finding {
	return slices.DeleteFunc(groupBy(x.current.findings, (*finding).fixKey), func(together []finding) bool {
		return !ofRule(together[0].Rule) || x.whyNot(together) != ""
	})
}

// try keeps the candidates that hold up. It tries them all at once, as each try reads the files again.
func (x *fixer) try(ctx context.Context, candidates [][]finding) {
	kept := x.changes
	trial := kept.Clone()
	for _, together := range candidates {
		x.rejected[together[0].id()] = x.apply(trial, together)
	}
	candidates = x.withoutRejected(candidates)
	if len(candidates) == 0 {
		return
	}

	x.changes = trial
	after, err := x.check(ctx, x.paths)
	var objections []objection
	if err != nil {
		objections = []objection{{reason: fmt.Sprintf("The files could not be read after the edit: %v.", err)}}
	} else {
		objections = objectionsTo(x.current, after, slices.Concat(candidates...))
	}
	if len(objections) == 0 {
		x.current = after
		for _, together := range candidates {
			x.fixed.Findings = append(x.fixed.Findings, describeFault(together))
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

func (x *fixer) withoutRejected(candidates [][]finding) [][]finding {
	return slices.DeleteFunc(slices.Clone(candidates), func(together []finding) bool { return x.rejected[together[0].id()] != "" })
}

// blame rejects each candidate that is the only one tried, or the only one for the vMCP of an objection.
func (x *fixer) blame(candidates [][]finding, objections []objection) {
	for _, o := range slices.Backward(objections) {
		suspects := slices.DeleteFunc(slices.Clone(candidates), func(together []finding) bool {
			return len(candidates) > 1 && !slices.ContainsFunc(together, func(f finding) bool { return f.id().server == o.server })
		})
		if len(suspects) == 1 {
			x.rejected[suspects[0][0].id()] = o.reason
		}
	}
}

// apply adds a candidate's edits to some changes, or returns a sentence that says why it cannot.
func (x *fixer) apply(changes *manifest.Changes, together []finding) string {
	if together[0].Rule == policy.VisibilityMissing && x.hasMisspeltVisibility(together[0].id().server) {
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
	movesThere := func(fix policy.Fix) bool { return len(fix.Edits) > 0 && fix.Edits[0].To.Equal(toolhive.VisibilityPath) }
	return slices.ContainsFunc(x.current.findings, func(f finding) bool {
		return f.id().server == server && slices.ContainsFunc(f.Fixes, movesThere)
	})
}

// An objection is a sentence that says what an edit would do wrong to one vMCP.
type objection struct {
	server serverID
	reason string
}

// objectionsTo returns what is wrong with the outcome of fixing some findings.
func objectionsTo(before, after *checkResult, targets []finding) []objection {
	var objections []objection
	remaining := map[findingID]int{}
	levels := map[findingID]policy.Level{}
	for _, f := range before.findings {
		remaining[f.id()]++
		levels[f.id()] = f.Level
	}
	// mayChange holds the vMCPs whose tools a fix is meant to change.
	mayChange := map[serverID]bool{}
	for _, f := range targets {
		remaining[f.id()]--
		server := f.id().server
		for _, name := range append([]string{f.Root.Name}, f.MoreRoots...) {
			server.root.Name = name
			mayChange[server] = f.Rule != policy.VisibilityMissing
		}
	}
	for _, f := range after.findings {
		level, existed := levels[f.id()]
		remaining[f.id()]--
		switch {
		case !existed || f.Level == policy.Deny && level != policy.Deny:
			reason := fmt.Sprintf("The edit would bring a finding of %s: %s%s", f.Rule, f.Message, f.foundIn())
			objections = append(objections, objection{f.id().server, reason})
		case remaining[f.id()] < 0:
			objections = append(objections, objection{f.id().server, "The edit would not end it, as a patch or another overlay has the last word."})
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

func servedByServer(result *checkResult) map[serverID]string {
	served := map[serverID]string{}
	for _, j := range result.judgements {
		if isServer(j.config) {
			served[serverID{j.view.variant.Key, j.view.Name, j.config.Root}] = summarize(j.Surface)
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
