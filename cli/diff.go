package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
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
		return in.run(paths, func(s *session) error {
			before, after, err := s.bothSides(cmd.Context(), paths, old)
			if err != nil {
				return err
			}
			diff := report.Compare(before, after)
			err = s.print(s.Out, func(p *report.Page) error {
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
			return cmp.Or(err, s.requireServers(len(before.Servers)+len(after.Servers), paths))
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

func (s *session) bothSides(ctx context.Context, paths []string, old oldSide) (before, after *report.Tools, err error) {
	oldPaths, newPaths := paths, paths
	if old.against == "" && s.kube == nil {
		oldPaths, newPaths = paths[:1], paths[1:]
	}
	views, notes, err := s.load(ctx, newPaths)
	if err != nil {
		return nil, nil, err
	}
	after = s.tools(ctx, views, notes, false)

	var oldViews []*view
	var oldNotes []string
	switch {
	case old.against != "":
		oldViews, oldNotes, err = s.loadAt(ctx, old.against, oldPaths)
	case s.kube == nil:
		oldViews, oldNotes, err = s.load(ctx, oldPaths)
	default:
		oldViews = withoutFiles(views)
	}
	if err != nil {
		return nil, nil, err
	}
	if old.snapshot != "" {
		s.lister.preferSaved = true
		s.lister.saved, err = readSnapshot(old.snapshot)
		if err != nil {
			return nil, nil, err
		}
	}
	return s.tools(ctx, oldViews, oldNotes, false), after, s.lister.err()
}

// withoutFiles returns views of the same vMCPs as the cluster has them.
func withoutFiles(views []*view) []*view {
	var stored []*view
	for _, v := range views {
		if v.stored != nil {
			stored = append(stored, &view{Namespace: v.stored, variant: v.variant, only: v.only})
		}
	}
	return stored
}
