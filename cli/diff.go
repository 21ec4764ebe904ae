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
	"vmcp-guard.dev/vmcp-guard/served"
)

func diffCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff {OLD NEW | --cluster PATH...}",
		Short: "Show how a change alters the tools that clients see",
		Long: `Show how a change alters the tools that clients see.

Like kubectl diff, it exits with 0 if nothing changes, 1 if something does, and 2 if it could not run.
Each change has a grade, and --fail-on picks the grades that exit with 1.`,
		Example: `  vmcp-guard diff ../main/deploy deploy -o markdown
  vmcp-guard diff --cluster deploy/ --fail-on breaking,less-safe`,
		Args: func(_ *cobra.Command, paths []string) error {
			switch {
			case in.usesCluster() && len(paths) > 0:
				return nil
			case len(paths) != 2:
				return errors.New("diff takes two paths, OLD and NEW, or --cluster and the paths to lay over it")
			case paths[0] == manifest.Stdin && paths[1] == manifest.Stdin:
				return errors.New("only one side can be standard input")
			default:
				return nil
			}
		},
	}
	output := choose(cmd, "output", "o", "the format", "text", "json", "markdown")
	oldSnapshot := cmd.Flags().String("old-snapshot", "", "use this `file` in place of --snapshot for the old side")
	failOn := cmd.Flags().StringSlice("fail-on", []string{anyGrade}, "exit with 1 only on changes of these `grades`: "+strings.Join(failOnOptions(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failOnOptions(), cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		failing, err := parseFailOn(*failOn)
		if err != nil {
			return err
		}
		return in.run(paths, func(s *session) error {
			before, after, err := s.bothSides(cmd.Context(), paths, *oldSnapshot)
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
			return cmp.Or(err, s.requireServers(len(after.Servers), paths))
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

func parseFailOn(values []string) ([]served.Grade, error) {
	if len(values) == 0 {
		return nil, fmt.Errorf("--fail-on needs a value: choose from %s", strings.Join(failOnOptions(), ", "))
	}
	var grades []served.Grade
	for _, value := range values {
		switch {
		case value == anyGrade:
			grades = append(grades, report.Grades...)
		case slices.Contains(report.Grades, served.Grade(value)):
			grades = append(grades, served.Grade(value))
		case value != noGrade:
			return nil, fmt.Errorf("--fail-on does not take %q: choose from %s", value, strings.Join(failOnOptions(), ", "))
		}
	}
	return grades, nil
}

func (s *session) bothSides(ctx context.Context, paths []string, oldSnapshot string) (before, after *report.Tools, err error) {
	var oldScenes []*scene
	var oldNotes []string
	if s.kube == nil {
		if oldScenes, oldNotes, err = s.load(ctx, paths[:1]); err != nil {
			return nil, nil, err
		}
		paths = paths[1:]
	}
	scenes, notes, err := s.load(ctx, paths)
	if err != nil {
		return nil, nil, err
	}
	for _, sc := range scenes {
		if sc.stored != nil { // the same vMCPs, without the files
			oldScenes = append(oldScenes, &scene{Namespace: sc.stored, variant: sc.variant, only: sc.only})
		}
	}
	after = s.tools(ctx, scenes, notes, false)
	if oldSnapshot != "" {
		if s.source.saved, err = readSnapshot(oldSnapshot); err != nil {
			return nil, nil, err
		}
	}
	return s.tools(ctx, oldScenes, oldNotes, false), after, s.source.unusedAddress()
}
