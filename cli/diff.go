package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

func diffCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff {OLD NEW | --against GIT_REF PATH... | --cluster PATH...}",
		Short: "Show how a change alters the tools, who gets them, and the configuration",
		Long: `Show how a change alters the tools that clients see, who gets them, and the configuration behind them.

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
	all := cmd.Flags().Bool("all", false, "give each change a line, the compatible ones too, and shorten no list")
	in.addClaimsFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		failing, err := parseFailOn(*failOn)
		if err := cmp.Or(err, old.validate(paths, in.usesCluster())); err != nil {
			return err
		}
		if *all {
			defer text.ListInFull()()
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			before, after, err := in.bothSides(cmd.Context(), source, g, old)
			if err != nil {
				return err
			}
			diff := report.Compare(before, after, in.caller.claims)
			err = in.print(in.Out, func(p *report.Page) error {
				switch output.value {
				case "json":
					return report.JSON(p, diff)
				case "markdown":
					diff.Markdown(p, *all)
				default:
					diff.Text(p, *all)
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
