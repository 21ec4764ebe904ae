package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// audienceCount counts the caller who is in no group too.
const audienceCount = 20

// audiences times diff and access on the large shape, beside check on the same files.
func audiences(ctx context.Context, l *lab) ([]figure, error) {
	program, err := cluster.Build(ctx, "./cmd/vmcp-guard")
	if err != nil {
		return nil, err
	}
	before, after, err := l.twoVersions(largeShape, l.configWithTeams)
	if err != nil {
		return nil, err
	}

	var figures []figure
	for _, command := range []struct {
		name     string
		args     []string
		exitCode int
	}{
		{"`vmcp-guard diff` of two versions", []string{"diff", before, after}, 1},
		{"`vmcp-guard access`", []string{"access", after}, 0},
		{"`vmcp-guard access -o json`", []string{"access", after, "-o", "json"}, 0},
	} {
		measured, base, err := interleave(l.share(200), func() (_, _ func() (time.Duration, error)) {
			return func() (time.Duration, error) { return timeCommand(ctx, command.exitCode, program, command.args...) },
				func() (time.Duration, error) { return timeCommand(ctx, 0, program, "check", after) }
		})
		if err != nil {
			return figures, err
		}
		work := fmt.Sprintf("%s, %s, %d audiences, beside `check`", command.name, largeShape, audienceCount)
		figures = append(figures, compare(work, median(measured), median(base), 3))
	}
	return figures, nil
}

// configWithTeams lets anyone with a token read. Each team also gets all the tools of one random
// backend and one composite, and is forbidden a tool of another backend.
func (g generator) configWithTeams(s shape, backends []backend) config {
	c := g.config(s, backends)
	c.needsToken = true
	c.policies = slices.Delete(c.policies, 1, 2)
	unfiltered := slices.DeleteFunc(slices.Clone(backends), func(b backend) bool { return b.name == c.Aggregation.Tools[0].Workload })
	for team := range audienceCount - 1 {
		scope := fmt.Sprintf(`(principal in THVGroup::"team-%d", action == Action::"call_tool", resource`, team)
		other := pick(g, unfiltered)
		c.policies = append(c.policies,
			fmt.Sprintf(`permit%s) when { resource.name like "%s_*" || resource.name == %q };`, scope, pick(g, unfiltered).name, pick(g, c.CompositeTools).Name),
			fmt.Sprintf(`forbid%s == Tool::"%s_%s");`, scope, other.name, pick(g, other.tools).Name),
		)
	}
	return c
}
