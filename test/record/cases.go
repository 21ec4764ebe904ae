package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/lab"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A result is one case, with all that was said of it.
type result struct {
	*recording.Case
	verdicts []guard.Verdict
	// disagreements are lines for the report.
	disagreements []string
}

// runCases records each case, and reports as it goes.
func runCases(ctx context.Context, l *lab.Lab, o options) error {
	cases, err := loadCases(o)
	if err != nil {
		return err
	}
	var offline []guard.Verdict
	if o.cli != "" {
		if offline, err = (guard.CLI{Path: o.cli, Release: o.Release}).Judge(ctx, cases); err != nil {
			return err
		}
	}
	var results []result
	var failures []error
	for i, c := range cases {
		r := result{Case: c}
		if offline != nil {
			r.verdicts = append(r.verdicts, offline[i])
		}
		if err := r.record(ctx, l, o); err != nil {
			failures = append(failures, fmt.Errorf("%s was not recorded: %w", c.Name, err))
			if len(results) == 0 || ctx.Err() != nil {
				break
			}
			continue
		}
		r.print(o.verbose)
		results = append(results, r)
		if o.save != "" {
			failures = append(failures, recording.Append(o.save, []*recording.Case{c}))
		}
	}
	disagreeing := printSummary(results)
	if err := errors.Join(failures...); err != nil || disagreeing == 0 {
		return err
	}
	return errDisagrees
}

func loadCases(o options) ([]*recording.Case, error) {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return nil, err
	}
	var cases []*recording.Case
	for _, path := range o.files {
		read, err := recording.Read(path)
		if err != nil {
			return nil, err
		}
		cases = append(cases, read...)
	}
	cases = slices.DeleteFunc(cases, func(c *recording.Case) bool { return !only.MatchString(c.Name) })
	if len(cases) == 0 {
		return nil, errors.New("there is no vMCP to run")
	}
	return cases, nil
}

// record runs the case, and compares each verdict with what happened.
func (r *result) record(ctx context.Context, l *lab.Lab, o options) error {
	var admission *guard.Verdict
	var err error
	if o.standalone || r.Standalone {
		r.Runtime, err = l.RunStandalone(ctx, r.Case)
	} else {
		r.Runtime, admission, err = l.Run(ctx, r.Case)
	}
	if err != nil {
		return err
	}
	r.Release = o.Release
	if admission != nil {
		r.verdicts = append(r.verdicts, *admission)
	}
	for _, verdict := range r.verdicts {
		for _, d := range guard.Compare(r.Case, verdict) {
			r.disagreements = append(r.disagreements, fmt.Sprintf("%s (%s): %s", d.Kind, verdict.Source, d.Detail))
		}
	}
	return nil
}
