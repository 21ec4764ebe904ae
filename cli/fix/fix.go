// Package fix edits files to end the findings that have one right answer.
//
// It makes the edits in memory, and checks the files again. One such trial serves all
// vMCPs at once, so the number of trials does not grow with the number of vMCPs.
package fix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxRounds bounds how often one fix may make way for another.
const maxRounds = 10

// A Run is what --fix did.
type Run struct {
	// Result is that of the files as they now are on the disk.
	Result *judge.Result
	Fixed  *report.Fixed
	Left   Reasons
}

type fixer struct {
	judge  *judge.Judge
	source workspace.Source
	// changes are those that were kept, current is the result for them, and ended are their findings.
	changes *manifest.Changes
	current *judge.Result
	ended   []report.Finding
	// rejected says why the fix for a finding was not kept.
	rejected map[findingID]string
	// otherUser returns a kustomization that includes a file and was not checked, or "".
	otherUser func(file string) string
	members   *memberSearch
}

// Files edits the files of a source, whose result is given.
func Files(ctx context.Context, g *judge.Judge, source workspace.Source, original *judge.Result, dryRun bool) (*Run, error) {
	x := &fixer{
		judge: g, source: source, changes: &manifest.Changes{}, current: original, rejected: map[findingID]string{},
		otherUser: manifest.OtherUsers(source.Paths, source.Files), members: newMemberSearch(source, original.Workspace),
	}
	for range maxRounds {
		// A fix that hides newcomers must leave every tool as it is, so it waits for those that need not.
		batch := x.candidates(false)
		if len(batch) == 0 {
			batch = x.candidates(true)
		}
		if len(batch) == 0 {
			break
		}
		x.try(ctx, batch)
	}
	if err := g.Lists.Err(); err != nil {
		return nil, err
	}

	run := &Run{Result: original, Left: Reasons{}, Fixed: &report.Fixed{
		DryRun: dryRun, Findings: x.ended, Files: report.Diffs(x.changes.Files()), Left: len(x.current.Findings) > 0,
	}}
	if !dryRun {
		if err := x.changes.Write(ctx, source.Paths); err != nil {
			return nil, err
		}
		run.Result = x.current
	}
	for _, together := range judge.GroupBy(run.Result.Findings, keyOf) {
		_, whyNot := certainEdits(together)
		run.Left[keyOf(&together[0])] = cmp.Or(x.rejected[idOf(&together[0])], whyNot)
	}
	return run, nil
}

// candidates returns the fixes that are still to be tried: those that hide newcomers, or the others.
func (x *fixer) candidates(hiding bool) []*candidate {
	var batch []*candidate
	for _, together := range judge.GroupBy(x.current.Findings, keyOf) {
		edits, whyNot := certainEdits(together)
		c := &candidate{together, edits}
		if whyNot != "" || hidesNewcomers(&together[0]) != hiding || x.isRejected(c) {
			continue
		}
		x.rejected[c.id()] = x.harmElsewhere(c)
		if !x.isRejected(c) {
			batch = append(batch, c)
		}
	}
	return batch
}

func (x *fixer) isRejected(c *candidate) bool { return x.rejected[c.id()] != "" }

// harmElsewhere returns a sentence that says what a candidate could do to files that no trial reads, or "".
func (x *fixer) harmElsewhere(c *candidate) string {
	for _, edit := range c.edits {
		file := edit.File()
		if other := x.otherUser(file); other != "" {
			return fmt.Sprintf("%s is also part of %s, which was not checked. Run --fix on a directory that holds both.", file, other)
		}
	}
	for _, f := range c.findings {
		if hidesNewcomers(&f) {
			if why := x.members.unseen(&f); why != "" {
				return why
			}
		}
	}
	return ""
}

// try keeps the candidates to which nothing objects. Each of the others is rejected, or is left for the next round.
func (x *fixer) try(ctx context.Context, batch []*candidate) {
	var blamed []blame
	for {
		trial := x.changes.Clone()
		batch = x.edit(trial, batch)
		if len(batch) == 0 {
			return
		}
		after, err := x.judge.Check(ctx, x.source.Edited(trial))
		if err != nil {
			x.bisect(ctx, batch, fmt.Sprintf("The files could not be read after the edit: %v.", err))
			return
		}
		objections := objectionsTo(x.current, after, batch)
		if len(objections) == 0 {
			x.keep(trial, after, batch)
			return
		}
		// A candidate whose objection has outlasted it was blamed wrongly.
		for _, b := range blamed {
			if _, lasts := objections[b.objection]; lasts {
				delete(x.rejected, b.candidate.id())
			}
		}
		blamed = blameFor(objections, suspectsOf(x.current, batch))
		if len(blamed) == 0 {
			x.bisect(ctx, batch, slices.MinFunc(slices.Collect(maps.Keys(objections)), compareObjections).reason)
			return
		}
		for _, b := range blamed {
			x.rejected[b.candidate.id()] = b.reason
		}
		batch = slices.DeleteFunc(batch, x.isRejected)
	}
}

// bisect is for a failure that points to no candidate.
func (x *fixer) bisect(ctx context.Context, batch []*candidate, reason string) {
	if len(batch) == 1 {
		x.rejected[batch[0].id()] = reason
		return
	}
	half := len(batch) / 2
	x.try(ctx, batch[:half])
	x.try(ctx, batch[half:])
}

// edit adds the candidates' edits to some changes. It rejects those whose edits cannot be made, and returns the rest.
func (x *fixer) edit(changes *manifest.Changes, batch []*candidate) []*candidate {
	var edits []manifest.DocumentEdit
	for _, c := range batch {
		edits = append(edits, c.edits...)
	}
	// To make them all at once reads each document once.
	if changes.Apply(edits...) == nil {
		return slices.Clone(batch)
	}
	for _, c := range batch {
		if err := changes.Apply(c.edits...); err != nil {
			x.rejected[c.id()] = text.Sentence(err.Error())
		}
	}
	return slices.DeleteFunc(slices.Clone(batch), x.isRejected)
}

func (x *fixer) keep(changes *manifest.Changes, result *judge.Result, batch []*candidate) {
	x.changes = changes
	x.current = result
	for _, c := range batch {
		described := judge.Describe(c.findings)
		described.Fixable = true
		x.ended = append(x.ended, described)
	}
}
