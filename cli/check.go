package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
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
		return in.run(paths, func(s *session) error { return s.runCheck(cmd.Context(), paths, flags) })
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

func (s *session) runCheck(ctx context.Context, paths []string, flags *checkFlags) error {
	if err := s.readCRDs(flags.crds); err != nil {
		return err
	}
	result, err := s.check(ctx, paths)
	if err != nil {
		return err
	}
	if flags.fix {
		result, err = s.fix(ctx, paths, result, flags.dryRun)
		if err != nil {
			return err
		}
	}
	check := s.describe(result, flags.output.value == "sarif")
	if err := s.printCheck(check, flags.output.value); err != nil {
		return err
	}
	if check.Summary.Deny > 0 || flags.failOn.value == string(policy.Warn) && check.Summary.Warn > 0 {
		return errFound
	}
	return s.requireServers(len(result.judgements), paths)
}

func (s *session) printCheck(check *report.Check, format string) error {
	if check.Fixed != nil {
		// In the formats for programs, standard output holds nothing else.
		out := s.Err
		if format == "text" {
			out = s.Out
		}
		if err := s.print(out, check.Fixed.Text); err != nil {
			return err
		}
	}
	return s.print(s.Out, func(p *report.Page) error {
		switch format {
		case "json":
			return report.JSON(p, check)
		case "sarif":
			return check.SARIF(p, s.version)
		case "github":
			check.GitHub(p)
		default:
			check.Text(p)
		}
		return nil
	})
}

// A checkResult is the judgement of all that some paths hold.
type checkResult struct {
	judgements []judgement
	// findings has each fault once for every variant and namespace that has it.
	findings []finding
	notes    []string
	// fixed is set once --fix has run.
	fixed *report.Fixed
	// whyNotFixed says, by fixKey, why a fix was tried and not kept.
	whyNotFixed map[fixKey]string
}

// A finding is one of the engine's, with the view in which it was made.
type finding struct {
	policy.Finding
	view *view
	// position is the zero Position for an object of the cluster.
	position manifest.Position
}

func (f *finding) document() *manifest.Document { return f.view.documents[f.Place.Object] }

func (s *session) check(ctx context.Context, paths []string) (*checkResult, error) {
	views, notes, err := s.load(ctx, paths)
	if err != nil {
		return nil, err
	}
	validator, err := s.newCRDValidator()
	if err != nil {
		return nil, err
	}
	refusals, err := validator.validateAll(ctx, views)
	if err != nil {
		return nil, err
	}
	result := &checkResult{judgements: s.judge(ctx, views), notes: notes}
	if len(paths) == 0 {
		s.compareWithRunning(ctx, result.judgements)
	}
	members := membersByServer(result.judgements)
	found := map[*view][]policy.Finding{}
	// inNamespace holds the findings of all variants, since these share documents.
	inNamespace := map[string][]policy.Finding{}
	for i := range result.judgements {
		j := &result.judgements[i]
		findings := j.withoutEntriesOfOtherVariants(members)
		found[j.view] = append(found[j.view], findings...)
		inNamespace[j.view.Name] = append(inNamespace[j.view.Name], findings...)
	}
	for _, v := range views {
		// No waiver can sway the API server, so these are weighed without any.
		refused := policy.Weigh(notYetDenied(refusals[v], inNamespace[v.Name]), policy.Context{}, &s.settings)
		for _, f := range policy.Merge(slices.Concat(found[v], refused, s.exposures(ctx, v))) {
			placed := finding{Finding: f, view: v}
			if d := placed.document(); d != nil {
				placed.position = d.Locate(f.Place.Path)
			}
			result.findings = append(result.findings, placed)
		}
	}
	return result, s.lister.err()
}
