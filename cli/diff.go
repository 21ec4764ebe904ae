package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

func diffCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff {OLD NEW | --against GIT_REF PATH... | --cluster PATH...}",
		Short: "Show how a change alters the tools that clients see",
		Long: `Show how a change alters the tools that clients see.

Like kubectl diff, it exits with 0 if nothing changes, 1 if something does, and 2 if it could not run.
Each change has a grade, and --fail-on picks the grades that exit with 1.`,
		Example: `  vmcp-guard diff --against origin/main . -o markdown
  vmcp-guard diff old.yaml new.yaml
  vmcp-guard diff --cluster deploy/ --fail-on breaking,less-safe`,
	}
	output := choose(cmd, "output", "o", "the format", "text", "json", "markdown")
	var old oldSide
	cmd.Flags().StringVar(&old.against, "against", "", "compare the paths with what they held at this Git `ref`")
	cmd.Flags().StringVar(&old.snapshot, "old-snapshot", "", "take the old side's tools from this `file`, even for backends that can be listed")
	failOn := cmd.Flags().StringSlice("fail-on", []string{anyGrade}, "exit with 1 only on changes of these `grades`: "+strings.Join(failOnOptions(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failOnOptions(), cobra.ShellCompDirectiveNoFileComp))
	in.addClaimsFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		failing, err := parseFailOn(*failOn)
		if err := cmp.Or(err, old.validate(paths, in.usesCluster())); err != nil {
			return err
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			before, after, err := in.bothSides(cmd.Context(), source, g, old)
			if err != nil {
				return err
			}
			diff := report.Compare(before, after)
			err = in.print(in.Out, func(p *report.Page) error {
				switch output.value {
				case "json":
					return report.JSON(p, diff)
				case "markdown":
					diff.Markdown(p)
				default:
					diff.Text(p)
				}
				return nil
			})
			if err == nil && diff.Has(failing) {
				return errFound
			}
			return cmp.Or(err, in.requireServers(len(before.Servers)+len(after.Servers), source))
		})
	}
	return cmd
}

// The values of --fail-on that are not grades.
const (
	anyGrade = "any"
	noGrade  = "none"
)

func failOnOptions() []string {
	options := []string{anyGrade}
	for _, grade := range report.Grades {
		options = append(options, string(grade))
	}
	return append(options, noGrade)
}

func parseFailOn(values []string) ([]tooldiff.Grade, error) {
	if len(values) == 0 {
		return nil, fmt.Errorf("--fail-on needs a value: choose from %s", strings.Join(failOnOptions(), ", "))
	}
	var grades []tooldiff.Grade
	for _, value := range values {
		switch {
		case value == anyGrade:
			grades = append(grades, report.Grades...)
		case slices.Contains(report.Grades, tooldiff.Grade(value)):
			grades = append(grades, tooldiff.Grade(value))
		case value != noGrade:
			return nil, fmt.Errorf("--fail-on does not take %q: choose from %s", value, strings.Join(failOnOptions(), ", "))
		}
	}
	return grades, nil
}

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

func (in *input) bothSides(ctx context.Context, source workspace.Source, g *judge.Judge, old oldSide) (before, after *report.Tools, err error) {
	oldSource := source
	if old.against == "" && source.Cluster == nil {
		oldSource.Paths, source.Paths = source.Paths[:1], source.Paths[1:]
	}
	now, err := source.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	after = g.Tools(ctx, now, in.caller.claims, false)

	var then *workspace.Workspace
	switch {
	case old.against != "":
		then, err = in.loadAt(ctx, old.against, oldSource, g.Lists)
	case source.Cluster == nil:
		then, err = oldSource.Load(ctx)
	default:
		then = now.WithoutFiles()
	}
	if err == nil && old.snapshot != "" {
		err = g.Lists.UseSnapshot(old.snapshot, true)
	}
	if err != nil {
		return nil, nil, err
	}
	before = g.Tools(ctx, then, in.caller.claims, false)
	return before, after, g.Lists.Err()
}

// loadAt loads what a source held at a Git ref, and switches to the snapshot of that commit, if it has one.
func (in *input) loadAt(ctx context.Context, ref string, source workspace.Source, lists *toolsource.Lister) (*workspace.Workspace, error) {
	// A signal must not end the program before the copy is removed.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	checkout, err := workspace.CheckOut(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	defer checkout.Close()
	source, err = checkout.Source(source)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	if path := checkout.File(in.snapshot); path != "" {
		err = lists.UseSnapshot(path, false)
	}
	w := &workspace.Workspace{}
	if err == nil && len(source.Paths) > 0 {
		w, err = source.Load(ctx)
	}
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, fmt.Errorf("at %s: %w", ref, err)
	}
	return w, nil
}
