package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/test/record/generate"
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
		admission, err := record(ctx, l, c, o)
		if err != nil {
			fmt.Println(c.Name)
			printLine("error", err)
			failures = append(failures, fmt.Errorf("%s was not recorded", c.Name))
			// If even the first case cannot run, the lab is at fault.
			if len(results) == 0 || ctx.Err() != nil {
				break
			}
			continue
		}
		r := result{Case: c}
		if offline != nil {
			r.add(offline[i])
		}
		if admission != nil {
			r.add(*admission)
		}
		r.print(o.verbose)
		results = append(results, r)
		failures = append(failures, r.save(o))
	}
	disagreement := summarize(results)
	return cmp.Or(errors.Join(failures...), disagreement)
}

func loadCases(o options) ([]*recording.Case, error) {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return nil, err
	}
	var cases []*recording.Case
	if len(o.files) == 0 {
		if cases, err = generate.Cases(o.generated); err != nil {
			return nil, err
		}
	}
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

// record runs a case and fills in its recording. It returns the webhook's verdict, if there is one.
func record(ctx context.Context, l *lab.Lab, c *recording.Case, o options) (admission *guard.Verdict, err error) {
	c.Release = o.Release
	if o.standalone || (c.Standalone && !o.operator) {
		c.Runtime, err = l.RunStandalone(ctx, c)
	} else {
		c.Runtime, admission, err = l.Run(ctx, c)
	}
	return admission, err
}

// add compares a verdict with the recording.
func (r *result) add(verdict guard.Verdict) {
	r.verdicts = append(r.verdicts, verdict)
	for _, d := range guard.Compare(r.Case, verdict) {
		r.disagreements = append(r.disagreements, fmt.Sprintf("%s (%s): %s", d.Kind, verdict.Source, d.Detail))
	}
}

// save writes the files that the options ask for.
func (r *result) save(o options) error {
	disagrees := len(r.disagreements) > 0
	if o.manifests != "" && disagrees {
		if err := r.WriteManifests(filepath.Join(o.manifests, r.Name+".yaml")); err != nil {
			return err
		}
	}
	if o.save == "" || (o.agreeing && disagrees) {
		return nil
	}
	return recording.Append(o.save, r.Case)
}
