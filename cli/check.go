package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/fix"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/policy"
)

// checkFlags are those of the check command alone.
type checkFlags struct {
	output, failOn *choice
	crds           []string
	fix, dryRun    bool
}

func checkCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Report what is wrong with vMCPs, by the webhook's rules",
		Long: `Report what is wrong with vMCPs, by the webhook's rules.

It exits with 0 if nothing would be denied, 1 if something would, and 2 if it could not run or found nothing to check.`,
		Example: `  vmcp-guard check .                           # a repository, offline
  vmcp-guard check . --fix                     # and fix what has one right answer
  helm template ./chart | vmcp-guard check -
  vmcp-guard check -A                          # the cluster
  vmcp-guard check --cluster deploy/           # what if this were merged?`,
	}
	flags := &checkFlags{
		output: choose(cmd, "output", "o", "the format", "text", "json", "sarif", "github"),
		failOn: choose(cmd, "fail-on", "", "the lowest level that exits with 1", string(policy.Deny), string(policy.Warn)),
	}
	cmd.Flags().BoolVar(&flags.fix, "fix", false, "edit the files, where a finding has one right answer")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "with --fix, show the edits and write nothing")
	cmd.Flags().StringArrayVar(&flags.crds, "crds", nil, "validate the files against ToolHive's CRDs in this `path` (repeatable)")
	cmd.Flags().Var(&in.settings.Levels, "rule", "set a rule to deny, warn or off, as the webhook's flag does (repeatable)")
	cmd.Flags().Var(&in.guardrails, "guardrails", "hold the vMCPs to the guardrails in this file, as the webhook's flag does")
	cmd.Flags().StringSliceVar((*[]string)(&in.settings.WaiverNamespaces), "waiver-namespaces", nil, "where waivers are honoured, as the webhook's flag says; * for all")
	_ = cmd.RegisterFlagCompletionFunc("rule", completeRules("=", cobra.ShellCompDirectiveNoSpace))

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := flags.validate(paths); err != nil {
			return err
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error { return in.check(cmd.Context(), source, g, flags) })
	}
	return cmd
}

func (f *checkFlags) validate(paths []string) error {
	switch {
	case f.dryRun && !f.fix:
		return errors.New("--dry-run needs --fix")
	case f.fix && (len(paths) == 0 || slices.Contains(paths, manifest.Stdin)):
		return errors.New("--fix edits files, so it needs a PATH, and cannot take standard input")
	case len(f.crds) > 0 && len(paths) == 0:
		return errors.New("--crds is for files, so it needs a PATH")
	default:
		return nil
	}
}

func completeRules(suffix string, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	var ids []string
	for _, rule := range policy.Rules() {
		ids = append(ids, cobra.CompletionWithDesc(string(rule.ID)+suffix, rule.Summary))
	}
	return cobra.FixedCompletions(ids, directive|cobra.ShellCompDirectiveNoFileComp)
}

func (in *input) check(ctx context.Context, source workspace.Source, g *judge.Judge, flags *checkFlags) (err error) {
	source.CRDs, err = in.readCRDs(flags.crds)
	if err != nil {
		return err
	}
	source.Notes = append(source.Notes, settingsPassedOver(source)...)
	result, err := g.Check(ctx, source)
	if err != nil {
		return err
	}
	advisor := &fix.Advisor{WithEdits: flags.output.value == "sarif"}
	var fixed *report.Fixed
	if flags.fix {
		run, err := fix.Files(ctx, g, source, result, flags.dryRun)
		if err != nil {
			return err
		}
		result, fixed, advisor.Left = run.Result, run.Fixed, run.Left
	}
	check := g.Report(result, advisor.Annotate)
	check.Fixed = fixed
	if err := in.printCheck(check, flags.output.value); err != nil {
		return err
	}
	if check.Summary.Deny > 0 || flags.failOn.value == string(policy.Warn) && check.Summary.Warn > 0 {
		return errFound
	}
	return in.requireServers(len(result.Judgements), source)
}

// readCRDs reads the paths of --crds.
func (a *app) readCRDs(paths []string) ([][]byte, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	set, err := manifest.Read(paths, manifest.Options{Stdin: a.In})
	if err != nil {
		return nil, err
	}
	if len(set.CRDs) == 0 {
		return nil, fmt.Errorf("--crds: found none of ToolHive's CRDs in %s", strings.Join(paths, ", "))
	}
	return set.CRDs, nil
}

func (a *app) printCheck(check *report.Check, format string) error {
	if check.Fixed != nil {
		// In the formats for programs, standard output holds nothing else.
		out := a.Err
		if format == "text" {
			out = a.Out
		}
		if err := a.print(out, check.Fixed.Text); err != nil {
			return err
		}
	}
	return a.print(a.Out, func(p *report.Page) error {
		switch format {
		case "json":
			return report.JSON(p, check)
		case "sarif":
			return check.SARIF(p, a.version)
		case "github":
			check.GitHub(p)
		default:
			check.Text(p)
		}
		return nil
	})
}
