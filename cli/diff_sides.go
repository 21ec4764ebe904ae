package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
)

// oldSide is the flags that say what a diff compares with.
type oldSide struct{ against, snapshot string }

func (o oldSide) validate(paths []string, usesCluster bool) error {
	switch {
	case o.against != "" && usesCluster:
		return errors.New("give --against or --cluster, not both: each says what to compare with")
	case o.against != "" && (len(paths) == 0 || slices.Contains(paths, manifest.Stdin)):
		return errors.New("--against needs a PATH in a Git checkout, such as a dot for all of it")
	case o.against != "", usesCluster && len(paths) > 0:
		return nil
	case len(paths) != 2:
		return errors.New("diff takes two paths, OLD and NEW, or --against or --cluster and the paths to compare")
	case paths[0] == manifest.Stdin && paths[1] == manifest.Stdin:
		return errors.New("only one side can be standard input")
	default:
		return nil
	}
}

// A side is how one side of a diff is read and judged. Both sides' judges share one lister.
type side struct {
	source workspace.Source
	judge  judge.Judge
}

func (in *input) bothSides(ctx context.Context, source workspace.Source, g *judge.Judge, flags oldSide) (before, after *report.Side, err error) {
	old, now := side{source, *g}, side{source, *g}
	hasTwoPaths := flags.against == "" && source.Cluster == nil
	if hasTwoPaths {
		old.source.Paths = source.Paths[:1]
		now.source.Paths = source.Paths[1:]
		if err := in.useSettingsBeside(&now); err != nil {
			return nil, nil, err
		}
	}
	current, err := now.source.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	after = now.judge.Side(ctx, current)

	var former *workspace.Workspace
	switch {
	case hasTwoPaths:
		if err = in.useSettingsBeside(&old); err == nil {
			former, err = old.source.Load(ctx)
		}
	case flags.against != "":
		former, err = in.loadAt(ctx, flags.against, &old)
	default:
		former = current.WithoutFiles()
	}
	if err == nil && flags.snapshot != "" {
		err = g.Lists.UseSnapshot(flags.snapshot, true)
	}
	if err != nil {
		return nil, nil, err
	}
	return old.judge.Side(ctx, former), after, g.Lists.Err()
}

// useSettingsBeside gives a side the settings that hold where its one path is, or else those of the working directory.
func (in *input) useSettingsBeside(s *side) error {
	file, err := settings.Beside(s.source.Paths[0])
	if err != nil {
		return err
	}
	snapshot, err := in.configure(file, &s.source, &s.judge)
	if err != nil {
		return err
	}
	return s.judge.Lists.UseSnapshot(snapshot, false)
}

// loadAt loads what a side held at a Git ref, and gives it the settings and the snapshot of that commit.
func (in *input) loadAt(ctx context.Context, ref string, s *side) (*workspace.Workspace, error) {
	// A signal must not end the program before the copy is removed.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	checkout, err := workspace.CheckOut(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	defer checkout.Close()
	snapshot, settingsErr := in.useSettingsAt(checkout, s)
	s.source, err = checkout.Source(s.source)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	// A commit with no snapshot can use the present one, whose entries say which image they are of.
	if snapshot != "" {
		err = s.judge.Lists.UseSnapshot(snapshot, false)
	}
	w := &workspace.Workspace{}
	if err == nil && len(s.source.Paths) > 0 {
		w, err = s.source.Load(ctx)
	}
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, fmt.Errorf("at %s: %w", ref, err)
	}
	if settingsErr != nil {
		// The change that repairs the file must still be able to pass.
		w.Unread = append(w.Unread, manifest.Unread{
			Position: manifest.Position{File: settings.Name}, Message: fmt.Sprintf("the present settings stand in for these, which cannot be used: %v.", settingsErr),
		})
	}
	return w, nil
}

// useSettingsAt returns the snapshot of a commit, or "". If it fails, the side keeps the settings that it has.
func (in *input) useSettingsAt(checkout *workspace.Checkout, s *side) (snapshot string, err error) {
	configured := *s
	file, err := settings.Find(checkout.Dir())
	if err == nil {
		snapshot, err = in.configure(file, &configured.source, &configured.judge)
	}
	if err == nil {
		// The present side's notes name the settings. These would name the temporary copy.
		configured.source.Notes = nil
		*s = configured
	}
	if in.snapshot != "" {
		snapshot = checkout.File(in.snapshot)
	}
	return snapshot, err
}
