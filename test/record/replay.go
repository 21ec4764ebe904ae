package main

import (
	"context"
	"errors"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// replay compares the CLI with recorded cases, each on its own release. It runs
// nothing of ToolHive's.
func replay(ctx context.Context, cli string, cases []*recording.Case) ([]result, error) {
	byRelease := map[string][]*recording.Case{}
	var releases []string
	for _, c := range cases {
		if c.Runtime == nil {
			return nil, fmt.Errorf("%s has not been recorded", c.Name)
		}
		if byRelease[c.Release] == nil {
			releases = append(releases, c.Release)
		}
		byRelease[c.Release] = append(byRelease[c.Release], c)
	}
	var results []result
	for _, release := range releases {
		verdicts, err := guard.CLI{Path: cli, Release: release}.Judge(ctx, byRelease[release])
		if err != nil {
			return nil, err
		}
		for i, c := range byRelease[release] {
			r := result{Case: c}
			r.add(verdicts[i])
			results = append(results, r)
		}
	}
	return results, nil
}

func runReplay(ctx context.Context, o options) error {
	if o.cli == "" {
		return errors.New("--replay needs --cli")
	}
	cases, err := loadCases(o)
	if err != nil {
		return err
	}
	results, err := replay(ctx, o.cli, cases)
	if err != nil {
		return err
	}
	for _, r := range results {
		if o.verbose || len(r.disagreements) > 0 {
			r.print(o.verbose)
		}
		if err := r.save(o); err != nil {
			return err
		}
	}
	return summarize(results)
}
